"""The weighted squared error of strokes against a target, fused with the renderer.

An optimiser needs the error's gradient, not the canvas. One launch gives it with no autograd graph,
and no canvas is ever written to memory.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from . import geometry, kernels
from .brush import Brush
from .canvas import padded


class Appraisal(NamedTuple):
    """What each stroke is worth where it lies in the order. With m = α·T, its share of a pixel:"""

    gain: Tensor  # [B,M] the error without the stroke, less the error with it
    seen: Tensor  # [B,M] Σ m, in pixels, where the weight is not zero
    stiffness: Tensor  # [B,M] Σ weight·m²: half the error's second derivative in each colour
    slope: Tensor  # [B,M,3] half its first derivative, so the best colour is -slope/stiffness away


class Objective:
    """Σ weight · |canvas - target|² for a batch of targets."""

    def __init__(
        self,
        target: Tensor,  # [B,3,H,W]
        weight: Tensor,  # [B,H,W]
        background: Tensor,  # [B,3]
        brush: Brush,
        unit: float,  # S in this target's pixels
        summed: bool = False,  # descend with weighted-sum blending, the α-weighted mean of colours and ground
    ) -> None:
        height, width = target.shape[2:]
        margin = (0, padded(width) - width, 0, padded(height) - height)
        self.brush, self.unit = brush, unit
        self._image = F.pad(torch.cat([target, weight[:, None]], 1), margin).contiguous()
        self._ground = kernels.flat_ground(background)
        self._plane = torch.zeros_like(self._image[:, 0]).contiguous()
        self._descend = geometry.DESCEND_SUMMED if summed else geometry.DESCEND
        self.error = self._plane[:, :height, :width]  # [B,H,W], as of the latest call

    def gradient(self, strokes: Tensor, order: Tensor) -> Tensor:
        """[B,M,8] strokes, painted in `order` [B,M] -> the error's gradient [B,M,8]."""
        return self._launch(self._descend, strokes, order, None)

    def appraise(self, strokes: Tensor, order: Tensor, painted: int) -> Appraisal:
        """Strokes from index `painted` on are candidates: each is tried alone, at its place in `order`."""
        sums = self._launch(geometry.APPRAISE, strokes, order, painted)
        return Appraisal(sums[..., 0], sums[..., 1], sums[..., 2], sums[..., 3:6])

    def _launch(self, mode: int, strokes: Tensor, order: Tensor, painted: int | None) -> Tensor:
        tensors = strokes.contiguous(), order.contiguous(), self._ground, self._image, self._plane
        return kernels.launch(mode, self.brush, self.unit, *tensors, painted)
