"""`render`: strokes to canvases, differentiably, on the strokes' device."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.autograd.function import once_differentiable

from ..errors import UsageError
from . import geometry, kernels
from .brush import Brush
from .canvas import check_call, padded


def render(
    strokes: Tensor,
    brush: Brush | str,
    size: tuple[int, int],
    background: float | Sequence[float] | Tensor = 1.0,
) -> Tensor:
    """Paints [N,8] or [B,N,8] strokes in order, giving [3,H,W] or [B,3,H,W] float32 canvases.

    `size` is (height, width). `background` is a grey level, an RGB colour ([3] or [B,3]) or a canvas
    to paint on ([3,H,W] or [B,3,H,W]). Gradients flow to the strokes and to the background.
    """
    strokes = torch.as_tensor(strokes)
    check_call(strokes.shape, size, (2, 3))
    if strokes.device.type not in ("cpu", "cuda"):
        raise UsageError(f"strokes must be on the CPU or a CUDA device, not on {strokes.device}")
    batch = (strokes if strokes.ndim == 3 else strokes[None]).float().contiguous()
    height, width = size
    shape = (len(batch), 3, padded(height), padded(width))
    ground = torch.as_tensor(background, dtype=torch.float32, device=batch.device)
    if ground.shape in ((), (3,), (len(batch), 3)):
        ground = kernels.flat_ground(ground.expand(shape[:2]))
    elif ground.shape in ((3, height, width), (len(batch), 3, height, width)):
        ground = F.pad(ground, (0, shape[3] - width, 0, shape[2] - height)).expand(shape).contiguous()
    else:
        raise UsageError(f"a background of shape {list(ground.shape)} is neither a colour nor this canvas")
    canvas: Any = _Render.apply(batch, ground, Brush.of(brush), float(max(size)), shape)
    if shape[2:] != (height, width):
        canvas = canvas[..., :height, :width].contiguous()
    return canvas if strokes.ndim == 3 else canvas.squeeze(0)


class _Render(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, strokes: Tensor, ground: Tensor, brush: Brush, unit: float, shape: Any) -> Tensor:
        batch, count, _ = strokes.shape
        order = torch.arange(count, device=strokes.device).repeat(batch, 1)
        canvas = strokes.new_empty(shape)
        no_plane = strokes.new_empty(batch, 0, 0)
        kernels.launch(
            geometry.RENDER, brush, unit, strokes.detach(), order, ground.detach(), canvas, no_plane
        )
        ctx.save_for_backward(strokes, order, ground)
        ctx.brush, ctx.unit = brush, unit
        return canvas

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, *upstream: Tensor) -> Any:  # pyright: ignore[reportIncompatibleMethodOverride]
        strokes, order, ground = (tensor.detach() for tensor in ctx.saved_tensors)
        image = upstream[0].detach().contiguous()
        to_ground = ctx.needs_input_grad[1]
        share = image.new_empty(len(image), *(image.shape[2:] if to_ground else (0, 0)))
        d_strokes = kernels.launch(
            geometry.PULL_BACK, ctx.brush, ctx.unit, strokes, order, ground, image, share
        )
        d_ground = None
        if to_ground:
            d_ground = image * share[:, None]
            if ground.shape[2] == 1:  # one colour, repeated along a row
                d_ground = d_ground.sum((2, 3), keepdim=True).expand_as(ground) / ground.shape[3]
        return d_strokes, d_ground, None, None, None
