"""What a run will be, from its settings and its data, and whether an earlier run may be resumed as it."""

import hashlib
import math
from dataclasses import asdict, fields, replace
from pathlib import Path

from ..errors import UsageError
from ..shards import Dataset
from ..shards.tasks import RegionTask
from .checkpoint import Card, model_path, read_checkpoint
from .presets import PRESETS, Preset
from .settings import MODELS, TrainSettings
from .trained import NETWORKS
from .vae import Vae

SIZE_STEP = 16  # pixels in a patch of the Target Predictor


def choose_preset(model: str, settings: TrainSettings) -> Preset:
    """The named preset, with the values that the user gave in place of its own."""
    if model not in MODELS or settings.preset not in PRESETS:
        raise UsageError(f"the models are {', '.join(MODELS)}, and the presets {', '.join(PRESETS)}")
    given = {field.name: getattr(settings, field.name, None) for field in fields(Preset)}
    return replace(PRESETS[settings.preset](model), **{k: v for k, v in given.items() if v is not None})


def plan(model: str, dataset: Dataset, settings: TrainSettings, preset: Preset, vae: Vae | None) -> Card:
    size = _size(dataset, settings, preset) if vae else None
    labels = dataset.description["labels"]
    from_data = {
        "target": {"size": size},
        "stroke": {"brush": dataset.brush.name},
        "region": {"brush": dataset.brush.name, "labels": len(labels)},
    }
    content = hashlib.sha256()
    for key in dataset.keys:
        content.update(f"{key} {dataset.checksum(key, 'strokes.npy', 'labels.npy', 'target.png')}\n".encode())
    return Card(
        model=model,
        config=asdict(NETWORKS[model][1](**preset.network, **from_data[model])),
        brush=dataset.brush.name,
        tip=dataset.tip_digest,
        color_space=dataset[0].info["color_space"],
        labels=labels,
        size=size,
        canvases=preset.canvases if vae else None,
        vae=vae.name if vae else None,
        vae_digest=vae.digest if vae else None,
        dataset=content.hexdigest()[:16],
        portraits=len(dataset),
        preset=settings.preset,
        seed=settings.seed,
        batch_size=preset.batch_size,
        learning_rate=preset.learning_rate,
        weight_decay=preset.weight_decay,
        steps=preset.steps
        or math.ceil(preset.epochs * _examples(model, dataset, preset) / preset.batch_size),
    )


def resumed(card: Card, folder: Path, dataset: Dataset, settings: TrainSettings) -> Card:
    """`card` at the step that the folder's model has reached. Refuses to mix or overwrite unlike models."""
    for other in MODELS:
        if other != card.model and (path := model_path(folder, other)).is_file():
            try:
                read_checkpoint(path)[0].check_brush(dataset, str(path))
            except UsageError as error:
                raise UsageError(f"{error}; choose another folder with -o") from None
    if settings.restart or not (path := model_path(folder, card.model)).is_file():
        return card
    advice = "pass --restart to replace it, or choose another folder with -o"
    try:
        earlier, _ = read_checkpoint(path)
        earlier.check_brush(dataset, str(path))
    except UsageError as error:
        raise UsageError(f"{error}; {advice}") from None
    for name, what in _FIXED.items():
        if getattr(earlier, name) != getattr(card, name):
            difference = what.format(getattr(earlier, name), getattr(card, name))
            raise UsageError(f"{path} was trained {difference}; {advice}")
    return replace(card, step=earlier.step)


_FIXED = {
    name: f"with --{name.replace('_', '-')} {{}}, not {{}}"
    for name in ("preset", "size", "canvases", "seed", "batch_size", "learning_rate")
} | {"vae_digest": "with another VAE", "dataset": "on other samples", "config": "as another network"}


def _size(dataset: Dataset, settings: TrainSettings, preset: Preset) -> int:
    if settings.size is None:
        return max(SIZE_STEP, min(preset.size, dataset.side) // SIZE_STEP * SIZE_STEP)
    if settings.size % SIZE_STEP:
        raise UsageError(f"--size must be a multiple of {SIZE_STEP}, not {settings.size}")
    if settings.size > dataset.side:
        raise UsageError(f"--size {settings.size} is larger than the dataset's size, {dataset.side} px")
    return settings.size


def _examples(model: str, dataset: Dataset, preset: Preset) -> int:
    if model == "region":
        return sum(RegionTask(dataset).counts())
    strokes = dataset.column("num_strokes")
    return sum(strokes) if model == "stroke" else sum(preset.canvases or count + 1 for count in strokes)
