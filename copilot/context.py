"""A painting's marks in a model's terms, and a model's strokes as marks."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from ..renderer import Brush
from ..renderer.color import to_linear, to_srgb
from ..renderer.marks import Mark
from ..renderer.strokes import canonical, stroke_sizes
from ..renderer.stylus import SIGMAS

SIGMA = (SIGMAS[0] * SIGMAS[1]) ** 0.5  # of a Gaussian that stands for a stamp of radius 1


def recoloured(colours: np.ndarray | Sequence[float], source: str, wanted: str) -> np.ndarray:
    """[...,3] from one colour space to another."""
    values = torch.tensor(colours, dtype=torch.float32)
    if source != wanted:
        values = (to_linear if wanted == "linear" else to_srgb)(values)
    return values.clamp(0, 1).numpy()


def model_history(marks: Sequence[Mark], length: int, brush: Brush, spaces: tuple[str, str]) -> Tensor:
    """The last `length` stamps, [T,8], for a model that knows `brush`. Paths are thinned to a radius apart.

    `spaces` are the painting's colour space and the model's.
    """
    parts = [np.empty((0, 8), np.float32)]
    for mark in marks[-length:]:
        stamps = mark.path.thinned(mark.brush) if mark.path else mark.stamps.copy()
        if (mark.brush.name == "gaussian") != (brush.name == "gaussian"):
            size = stroke_sizes(stamps, mark.brush)[:, None]
            stamps[:, 2:4] = size * SIGMAS if brush.name == "gaussian" else size * (0, 1 / SIGMA) + (1, 0)
        parts.append(stamps[-length:])
    stamps = np.concatenate(parts)[-length:].clip(0, 1)
    stamps[:, 5:] = recoloured(stamps[:, 5:], *spaces)
    return canonical(torch.from_numpy(stamps), brush)
