"""Roll-outs: what a model makes of a few portraits, a row for each."""

from dataclasses import replace

import numpy as np
import torch

from ..shards import Dataset
from ..shards.boxes import from_box
from ..shards.squares import to_square
from ..shards.tasks import RegionTask
from .inference import continue_painting, predict_target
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
    """The portrait's boxes filled twice from the prior, its regions encoded and decoded, and the painting."""
    network, painting = model.network, dataset.painting(key)
    regions = RegionTask(dataset, network.config.max_strokes).regions(key)
    labels, lengths, boxes = (regions[name] for name in ("label", "length", "box"))
    generator = torch.Generator().manual_seed(seed)
    draws = [network.sample(int(k), 2, int(n), generator) for k, n in zip(labels, lengths, strict=True)]
    real = (torch.from_numpy(regions[name]).to(model.device) for name in ("strokes", "label", "length"))
    tiles = []
    for sequences in (*zip(*draws, strict=True), network.reconstruct(*real)):
        strokes = [
            from_box(local[:length].cpu().numpy(), box, model.card.brush)
            for local, length, box in zip(sequences, lengths, boxes, strict=True)
        ]
        tiles.append(replace(painting, strokes=np.vstack(strokes), labels=None).image())
    return [*tiles, painting.image()]
