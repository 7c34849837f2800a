"""Roll-outs: what a model makes of a few portraits, a row for each."""

from dataclasses import replace

import numpy as np

from ..shards import Dataset
from ..shards.squares import to_square
from ..shards.tasks import RegionTask
from .inference import continue_painting, fill_region, predict_target
from .trained import Trained

TILE = 128


def roll_outs(model: Trained, dataset: Dataset, keys: list[str], seed: int = 0) -> np.ndarray:
    """uint8 [rows·TILE, columns·TILE, 3]."""
    row = {"target": _target_row, "stroke": _stroke_row, "region": _region_row}[model.card.model]
    rows = [row(model, dataset, key, seed + index) for index, key in enumerate(keys)]
    return np.vstack([np.hstack([to_square(tile, TILE) for tile in tiles]) for tiles in rows])


def _target_row(model: Trained, dataset: Dataset, key: str, seed: int) -> list[np.ndarray]:
    """The canvas at 11% and its prediction, the same at 56%, and the target."""
    painting = dataset.painting(key)
    early, late = (painting.until(round(ninths / 9 * len(painting.strokes))).image() for ninths in (1, 5))
    return [early, predict_target(model, early), late, predict_target(model, late), dataset[key].target]


def _stroke_row(model: Trained, dataset: Dataset, key: str, seed: int) -> list[np.ndarray]:
    """The canvas half done, the model's way to the end, and the real end."""
    painting = dataset.painting(key)
    half = painting.until(len(painting.strokes) // 2)
    finished = continue_painting(model, half, len(painting.strokes) - len(half.strokes), seed)
    return [half.image(), finished.image(), painting.image()]


def _region_row(model: Trained, dataset: Dataset, key: str, seed: int) -> list[np.ndarray]:
    """The portrait's boxes filled twice from the prior, and the real painting."""
    painting = dataset.painting(key)
    regions = RegionTask(dataset).regions(key)
    tiles = []
    for draw in range(2):
        strokes = [
            fill_region(model, model.card.labels[label], box, seed=1000 * (2 * seed + draw) + int(label))
            for label, box in zip(regions["label"], regions["box"], strict=True)
            if model.network.typical_lengths[label]
        ]
        tiles.append(
            replace(painting, strokes=np.vstack([painting.strokes[:0], *strokes]), labels=None).image()
        )
    return [*tiles, painting.image()]
