"""Facts about a stroke's eight numbers that hold whatever renders it."""

from typing import TYPE_CHECKING, TypeVar

import numpy as np

from .brush import Brush

if TYPE_CHECKING:
    from torch import Tensor

Strokes = TypeVar("Strokes", "Tensor", np.ndarray)


def stroke_sizes(strokes: Strokes, brush: Brush | str) -> Strokes:
    """[...,8] -> r, or √(σx·σy) for Gaussians."""
    if (brush if isinstance(brush, str) else brush.name) == "gaussian":
        return (strokes[..., 2] * strokes[..., 3]) ** 0.5
    return strokes[..., 3]


def canonical(strokes: "Tensor", brush: Brush) -> "Tensor":
    """The one encoding of each shape: θ in [0, 1); θ = 0 if round; σx ≥ σy and θ < 0.5 if Gaussian."""
    strokes = strokes.clone()
    turns, period = strokes[..., 4], 0.5 if brush.name == "gaussian" else 1.0
    if brush.name == "round":
        turns.zero_()
    if brush.name == "gaussian":
        turns += 0.25 * (strokes[..., 2] < strokes[..., 3])
        strokes[..., 2:4] = strokes[..., 2:4].sort(descending=True).values
    turns %= period
    strokes[..., 4] = turns.where(turns < period, 0)  # a tiny negative angle rounds up to the period
    return strokes
