"""The loss that the refined recipe descends, at full and reduced resolutions."""

from collections.abc import Collection
from dataclasses import dataclass

import torch
from torch import Tensor

from ..renderer.objective import Objective
from .batch import Batch, halve

# How much a pixel's error counts, by label: the face more than the rest, eyes and mouth most.
FACE, FEATURE = 1.5, 3.0
LABEL_WEIGHTS = (1, 1, 1, 1, 1, FACE, 1, 1, FACE, FEATURE, FACE, FEATURE, FEATURE, FEATURE, FEATURE)
ATTENTION_WEIGHT = 0.2  # and by this share more where the attention peaks
TIP_DETAIL = 0.2  # a reduced level's tip has this many texels for each pixel of the canvas's side


@dataclass(frozen=True)
class Level:
    halvings: int
    target: Tensor  # [B,3,h,w]
    inside: Tensor  # [B,h,w] bool
    attention: Tensor  # [B,h,w]
    objective: Objective


def pyramid(batch: Batch, background: Tensor, halvings: Collection[int]) -> dict[int, Level]:
    weights = batch.tensor(LABEL_WEIGHTS).take(batch.regions.long())
    weights *= (1 + ATTENTION_WEIGHT * batch.attention) * batch.inside
    maps, levels = torch.cat([batch.target, weights[:, None], batch.attention[:, None]], 1), {}
    for count in range(max(halvings) + 1):
        maps = halve(maps) if count else maps
        if count in halvings:
            unit = batch.unit / 2**count
            brush = batch.brush.blurred(max(int(unit * TIP_DETAIL), 8)) if count else batch.brush
            # Error per unit of canvas area, so that its gradients agree between levels.
            objective = Objective(maps[:, :3], maps[:, 3] / unit**2, background, brush, unit)
            levels[count] = Level(count, maps[:, :3], maps[:, 3] > 0, maps[:, 4], objective)
    return levels
