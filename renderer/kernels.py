"""One way into the kernels of either device."""

from concurrent.futures import ThreadPoolExecutor

import torch
from torch import Tensor

from . import cpu_kernels
from .brush import Brush
from .simd import WIDTH


def flat_ground(colours: Tensor) -> Tensor:
    """[B,3] colours in the form in which the kernels take a plain background."""
    return colours[:, :, None, None].expand(-1, 3, 1, WIDTH).contiguous()


def uses_triton(strokes: Tensor) -> bool:
    return strokes.is_cuda


def launch(
    mode: int,
    brush: Brush,
    unit: float,
    strokes: Tensor,  # [B,M,8]
    order: Tensor,  # [B,M] int64: a permutation, bottom stroke first
    ground: Tensor,  # [B,3,H,W], or from flat_ground
    image: Tensor,  # [B,3 or 4,H,W]
    plane: Tensor,  # [B,H,W]
    painted: int | None = None,
) -> Tensor:
    """Runs a kernel on contiguous float32 tensors, and returns [B,M,8] numbers, a row per stroke.

    mode            image               plane receives        rows
    RENDER          receives the canvas
    PULL_BACK       ∂L/∂canvas          the ground's share    ∂L/∂stroke
    DESCEND         target and weight   weighted error        ∂(Σ plane)/∂stroke
    DESCEND_SUMMED  the same, with weighted-sum blending
    APPRAISE        target and weight   weighted error        see `Objective.appraise`

    `unit` is S in pixels. Strokes from index `painted` on are appraised but leave no paint. RENDER
    and PULL_BACK accept an empty `plane`.
    """
    painted = strokes.shape[1] if painted is None else painted
    if uses_triton(strokes):
        from . import cuda_launch

        return cuda_launch.run(mode, brush, unit, painted, strokes, order, ground, image, plane)
    result = torch.empty_like(strokes)
    arrays = [tensor.numpy() for tensor in (strokes, order, ground, image, plane, result)]

    def run(item: int) -> None:
        own = [array[item] for array in arrays]
        cpu_kernels.run(mode, brush.kind, brush.corners, brush.reach, float(unit), painted, *own)

    items = range(len(arrays[0]))
    if len(items) > 1 and torch.get_num_threads() > 1:
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            list(pool.map(run, items))
    else:
        for item in items:
            run(item)
    return result
