"""From a dataset to a model's examples: the splits, the latents and the task."""

import sys
from collections.abc import Iterator
from pathlib import Path

import torch
from tqdm import tqdm

from ..errors import UsageError
from ..shards import Dataset, open_dataset
from ..shards.latents import LatentCache
from ..shards.tasks import RegionTask, StrokeTask, TargetTask, Task
from .trained import Trained


def choose_device(name: str) -> str:
    if name == "cuda" and not torch.cuda.is_available():
        raise UsageError("--device cuda needs a GPU, and PyTorch sees none")
    return name if name != "auto" else "cuda" if torch.cuda.is_available() else "cpu"


def open_strokes(path: str | Path, exclude: str | None) -> Dataset:
    """Every split of a dataset that the models can learn from."""
    dataset = open_dataset(path, exclude=exclude)
    dataset.require_strokes()
    if not dataset:
        raise UsageError(
            f"{dataset.store.url} has no painted samples" + " that are not excluded" * bool(exclude)
        )
    return dataset


def of_split(dataset: Dataset, split: str) -> Dataset:
    pairs = zip(dataset.keys, dataset.column("split"), strict=True)
    return dataset.only(key for key, own in pairs if own == split)


def encoded(
    model: Trained, dataset: Dataset, canvases: int | None, root: str | None, rank: int = 0, ranks: int = 1
) -> LatentCache:
    """The dataset's latents for this model, after encoding this rank's share of those missing."""
    assert model.card.size is not None
    cache = LatentCache(dataset, model.vae, model.card.size, canvases, root)
    if missing := cache.missing(dataset.keys[rank::ranks]):
        cache.fill(missing if rank else _reported(missing, cache))
    return cache


def _reported(keys: list[str], cache: LatentCache) -> Iterator[str]:
    """Says what encoding will take before it starts, since every canvas at 512 px takes a CPU days."""
    count = sum(TargetTask(cache.dataset.only(keys), latents=cache).counts())
    print(f"Encoding {count:,} canvases at {cache.size} px into {cache.folder}", file=sys.stderr)
    # The bar's last state gives the time that encoding took. A log gets it once a minute.
    yield from tqdm(keys, "encoding", unit="portrait", mininterval=0.1 if sys.stderr.isatty() else 60)


def task_for(model: Trained, dataset: Dataset, root: str | None, rank: int = 0, ranks: int = 1) -> Task:
    config = model.network.config
    if model.card.model == "region":
        return RegionTask(dataset, config.max_strokes)
    latents = encoded(model, dataset, model.card.canvases, root, rank, ranks)
    if model.card.model == "target":
        return TargetTask(dataset, latents=latents)
    return StrokeTask(dataset, latents=latents, history=config.history)
