"""The steps with which both recipes propose strokes: sample positions, rank them, make strokes."""

import torch
from torch import Tensor

from ..renderer import Brush


def draw(weights: Tensor, quantiles: Tensor) -> Tensor:
    """Indices [B,K] into `weights` [B,P], at the given quantiles of their distribution."""
    cumulative = weights.cumsum(1, dtype=torch.float64)
    wanted = quantiles.double().clamp(0, 1 - 1e-12) * cumulative[:, -1:]
    return torch.searchsorted(cumulative, wanted, right=True).clamp_(max=weights.shape[1] - 1)


def cell_positions(cells: Tensor, columns: int, jitter: Tensor, unit: float) -> Tensor:
    """Flat indices [B,K] of a grid, and places [B,K,2] within those cells -> x and y, [B,K,2]."""
    rows = cells // columns
    return (torch.stack([cells - rows * columns, rows], -1) + jitter) / unit


def ranks(keys: Tensor) -> Tensor:
    """[B,K] -> each key's place in ascending order."""
    order = keys.argsort(dim=1, stable=True)
    places = torch.arange(keys.shape[1], device=keys.device).expand_as(order)
    return torch.empty_like(order).scatter_(1, order, places)


def make_strokes(
    brush: Brush,
    xy: Tensor,  # [B,K,2]
    size: Tensor,  # [B,K]: r, or √(σx·σy)
    pressure: Tensor,  # [B,K]
    stretch: Tensor,  # [B,K]: √(σx/σy)
    turns: Tensor,  # [B,K]
    colours: Tensor,  # [B,K,3]
) -> Tensor:
    third, fourth = (size * stretch, size / stretch) if brush.name == "gaussian" else (pressure, size)
    return torch.cat([xy, torch.stack([third, fourth, turns], -1), colours], -1)


def size_per_radius(brush: Brush) -> float:
    """The size at which a brush lays as much paint as a disc of radius 1."""
    if brush.tip is not None:
        return float(torch.pi / 4 * 255 / brush.tip.mean()) ** 0.5
    return 0.5**0.5 if brush.name == "gaussian" else 1.0
