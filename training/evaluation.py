"""Evaluates a folder's models on portraits that they were not trained on, if there are any."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

from ..errors import UsageError
from ..shards import Dataset, Store
from .checkpoint import model_path
from .feed import choose_device, encoded, of_split, open_strokes, task_for
from .measures import PAPER, STAGES, measure_region, measure_stroke, measure_target
from .perceptual import Lpips
from .pictures import roll_outs
from .plots import figures
from .settings import MODELS, EvaluateSettings
from .trained import Trained, load_model
from .vae import Vae

SHOWN_PORTRAITS = 3


@torch.no_grad()
def evaluate(
    models: str | Path,
    dataset: str | Path,
    settings: EvaluateSettings | None = None,
    output: str | Path | None = None,
) -> dict[str, Any]:
    """A result for each of target, stroke and region; None if not trained. Pictures go into `output`."""
    settings = settings or EvaluateSettings()
    device = choose_device(settings.device)
    names = [settings.only] if settings.only else [n for n in MODELS if model_path(models, n).is_file()]
    if not names:
        raise UsageError(f"{models} holds no models; run `impasto train target {dataset} -o {models}`")
    everything = open_strokes(dataset, settings.exclude)
    vae = Vae(settings.vae, device) if settings.vae else None
    loaded = {name: load_model(models, name, device, vae) for name in names}
    for name, model in loaded.items():
        model.card.check_brush(everything, str(model_path(models, name)))
        if (model.card.size or 0) > everything.side:
            raise UsageError(
                f"{model_path(models, name)} was trained at size {model.card.size}, "
                f"and {everything.store.url} has canvases of only {everything.side} px"
            )

    results: dict[str, Any] = dict.fromkeys(MODELS)
    for name, model in loaded.items():
        data, held_out = _portraits(model, everything, settings)
        results[name] = {
            "held_out": held_out,
            "data": "held-out" if held_out else "training",
            "splits": sorted(set(data.column("split"))),
            "portraits": len(data),
            "keys": data.keys,
            "training": {key: getattr(model.card, key) for key in ("preset", "portraits", "step", "steps")},
            **_measure(model, data, settings),
            "paper": PAPER[name],
        }
        if output is not None:
            pictures = {
                f"{name}-roll-outs.png": roll_outs(model, data, data.keys[:SHOWN_PORTRAITS], settings.seed)
            }
            for file_name, picture in (pictures | figures(name, results[name])).items():
                with Store(output).writing(file_name) as file:
                    Image.fromarray(picture).save(file, "PNG")
    return results


def _portraits(model: Trained, dataset: Dataset, settings: EvaluateSettings) -> tuple[Dataset, bool]:
    """What to evaluate on, and whether it is held out. The model's own record decides, not a split's name."""
    seen = {key for key, known in zip(dataset.keys, model.has_seen(dataset), strict=True) if known}
    if settings.split is None:
        choices = [of_split(dataset, "test").keys, of_split(dataset, "validation").keys, dataset.keys]
    elif settings.split == "all":
        choices = [dataset.keys]
    elif not (choices := [of_split(dataset, settings.split).keys])[0]:
        splits = ", ".join(sorted(set(dataset.column("split"))))
        raise UsageError(f"{dataset.store.url} has no samples in split {settings.split!r}; it has {splits}")
    unseen = next(filter(None, ([key for key in keys if key not in seen] for keys in choices)), None)
    keys = np.random.default_rng(settings.seed).permutation(unseen or choices[-1])[: settings.portraits]
    return dataset.only(keys.tolist()), unseen is not None


def _measure(model: Trained, data: Dataset, settings: EvaluateSettings) -> dict[str, Any]:
    if model.card.model != "target":
        measure = measure_stroke if model.card.model == "stroke" else measure_region
        return measure(model, task_for(model, data, settings.latent_cache), settings.seed)
    try:
        lpips, why_not = (Lpips(model.device), None) if settings.lpips else (None, "it was turned off")
    except UsageError as error:
        lpips, why_not = None, str(error)
    latents = encoded(model, data, STAGES, settings.latent_cache)
    return measure_target(model, latents, lpips) | {"lpips_unavailable": why_not}
