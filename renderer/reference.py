"""The definition of the brushes, in plain PyTorch. It holds strokes × pixels, so it is for checking."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from .brush import Brush
from .geometry import TINY


def alphas(strokes: Tensor, brush: Brush | str, size: tuple[int, int]) -> Tensor:
    """[N,8] -> each stroke's α, [N,H,W]."""
    brush, unit = Brush.of(brush), max(size)
    x, y, third, fourth, turns = (column[:, None, None] for column in strokes.T[:5])
    dx = torch.arange(size[1]).to(strokes) + 0.5 - x * unit
    dy = torch.arange(size[0]).to(strokes)[:, None] + 0.5 - y * unit
    # Not `clamp`, which would give no gradient at full pressure.
    opacity = torch.where(third > 1, 1, third.relu()) ** 2.5 * (fourth > 0)
    if brush.name == "round":
        distance = (dx**2 + dy**2 + 1e-24).sqrt()  # the constant keeps the gradient finite at the centre
        return (fourth * unit - distance + 0.5).clamp(0, 1) * opacity
    cos, sin = torch.cos(2 * math.pi * turns), torch.sin(2 * math.pi * turns)
    u, v = dx * cos + dy * sin, (dy * cos - dx * sin) / (fourth * unit).clamp(min=TINY)
    if brush.tip is None:
        alpha = torch.exp(-0.5 * ((u / (third * unit).clamp(min=TINY)) ** 2 + v**2))
        return alpha * (alpha >= 1 / 255) * (third > 0) * (fourth > 0)
    grid = torch.stack([u / (fourth * unit).clamp(min=TINY), v], -1)
    tip = (torch.tensor(brush.tip).to(strokes) / 255).expand(len(strokes), 1, -1, -1)
    return F.grid_sample(tip, grid, align_corners=False)[:, 0] * opacity


def render_reference(
    strokes: Tensor, brush: Brush | str, size: tuple[int, int], background: float | Tensor = 1.0
) -> Tensor:
    """[N,8] -> [3,H,W]. `background` is anything that broadcasts to the canvas."""
    canvas = strokes.new_zeros(3, *size) + background
    for alpha, colour in zip(alphas(strokes, brush, size), strokes[:, 5:, None, None], strict=True):
        canvas = alpha * colour + (1 - alpha) * canvas
    return canvas
