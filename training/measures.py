"""Section 5's measures of each model, beside its baselines. Every result is plain JSON."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from ..renderer.painting import Painting
from ..sbr_optimizer.fidelity import psnr, ssim
from ..shards import Dataset
from ..shards.latents import LatentCache, stages
from ..shards.squares import to_square
from ..shards.tasks import Task
from .inference import blended
from .perceptual import Lpips
from .trained import Trained

STAGES = 10
DRAWS = 16  # of the next stroke, for their mean
COOL = 0.5  # a temperature
PROGRESS_BINS = 10
DIVERSITY_DRAWS = 10
_STROKES_AT_ONCE = 256
PAPER = {
    "target": {"psnr": 17.43, "ssim": 0.36, "lpips": 0.47},
    "stroke": {"l1": 0.100},
    "region": {"l1": 0.179, "diversity": [0.108, 0.132]},
}


def measure_target(model: Trained, latents: LatentCache, lpips: Lpips | None) -> dict[str, Any]:
    """Predictions are compared with the portrait's own pixels at the model's size, without the padding."""
    dataset, size, scores = latents.dataset, latents.size, defaultdict(list)
    for key in _progress(dataset, "target"):
        painting = dataset.painting(key)
        canvas_latents, target_latent = latents.read(key, range(STAGES))
        predicted = model.network.predict(torch.from_numpy(canvas_latents).to(model.device)).cpu().numpy()
        height, width = painting.shape(size)
        pictures = {
            "decoded": model.vae.decode(predicted),
            "canvas": _canvases(painting, size),
            "mean_portrait": model.network.mean_portrait.cpu().numpy()[None],
            "vae_round_trip": model.vae.decode(target_latent[None]),
        }
        pictures = {name: images[:, :height, :width] for name, images in pictures.items()}
        pictures["model"] = np.stack(list(map(blended, pictures["canvas"], pictures["decoded"])))
        target = to_square(dataset[key].target, size)[:height, :width]
        for name, images in pictures.items():
            rows = _image_scores(images, target, lpips)
            scores[name].append(np.broadcast_to(rows, (STAGES, 3)))

    def summary(name: str) -> dict[str, Any]:
        values = np.ma.masked_invalid(scores[name])  # [portraits,stages,metrics]
        by_stage, by_portrait = values.mean(0), values.mean(1)
        return {
            **dict(zip(PAPER["target"], by_stage.mean(0).tolist(), strict=True)),
            "by_stage": dict(zip(PAPER["target"], by_stage.T.tolist(), strict=True)),
            "psnr_by_portrait": by_portrait[:, 0].tolist(),
        }

    return {
        **summary("model"),
        "size": size,
        "stages": np.linspace(0, 1, STAGES).tolist(),
        "baselines": {name: summary(name) for name in ("canvas", "mean_portrait")},
        "decoded": summary("decoded"),
        "vae_round_trip": summary("vae_round_trip"),
    }


def measure_stroke(model: Trained, task: Task, seed: int) -> dict[str, Any]:
    """Every stroke but the first, which has no last stroke to repeat."""
    network, generator = model.network, torch.Generator().manual_seed(seed)
    errors, bins, owners = defaultdict(list), [], []
    for owner, (key, count) in enumerate(zip(_progress(task.dataset, "stroke"), task.counts(), strict=True)):
        for start in range(min(1, count - 1), count, _STROKES_AT_ONCE):
            steps = np.arange(start, min(start + _STROKES_AT_ONCE, count))
            batch = _tensors(task.read(key, steps), model)
            history, lengths = batch["history"], batch["length"]
            draws = network.sample(batch["canvas"], history, lengths, DRAWS, generator=generator)
            cool = network.sample(batch["canvas"], history, lengths, 1, COOL, generator)
            guesses = {
                "cool_sample": cool[:, 0],
                "mean_of_samples": draws.mean(1),
                "one_sample": draws[:, 0],
                "mean_stroke": network.mean_stroke,
                "repeat_last": history[torch.arange(len(steps)), lengths - 1],
            }
            for name, guess in guesses.items():
                errors[name].append((guess - batch["next"]).abs().cpu().numpy())
            bins.append(steps * PROGRESS_BINS // count)
            owners += [owner] * len(steps)
    bins = np.concatenate(bins)
    columns = [
        "x",
        "y",
        *(("sigma_x", "sigma_y") if model.card.brush == "gaussian" else ("p", "r")),
        "theta",
        *"RGB",
    ]

    def summary(name: str) -> dict[str, Any]:
        error = np.concatenate(errors[name], dtype=np.float64)  # [strokes,8]
        return {
            "l1": error.mean().item(),
            "by_dimension": dict(zip(columns, error.mean(0).tolist(), strict=True)),
            "by_progress": [
                error[bins == i].mean().item() if i in bins else None for i in range(PROGRESS_BINS)
            ],
            "l1_by_portrait": (np.bincount(owners, error.mean(1)) / np.bincount(owners)).tolist(),
        }

    return {
        **summary("one_sample"),
        "strokes": len(bins),
        "progress": ((np.arange(PROGRESS_BINS) + 0.5) / PROGRESS_BINS).tolist(),
        "cool_sample": {"temperature": COOL, **summary("cool_sample")},
        "mean_of_samples": {"samples": DRAWS, **summary("mean_of_samples")},
        "baselines": {name: summary(name) for name in ("mean_stroke", "repeat_last")},
    }


def measure_region(model: Trained, task: Task, seed: int) -> dict[str, Any]:
    """Each sequence counts once, whatever its length. Reconstruction decodes the posterior's mean."""
    network, generator = model.network, torch.Generator().manual_seed(seed)
    errors, real = defaultdict(list), defaultdict(list)  # by label
    by_portrait = []
    for key, count in zip(_progress(task.dataset, "region"), task.counts(), strict=True):
        batch = _tensors(task.read(key, np.arange(count)), model)
        labels, lengths = batch["label"], batch["length"]
        x = batch["strokes"][:, : int(lengths.max())]
        present = torch.arange(x.shape[1], device=x.device) < lengths[:, None]
        guesses = torch.stack(
            [network.reconstruct(x, labels, lengths), network.mean_sequences[labels, : x.shape[1]]]
        )
        both = (((guesses - x).abs().mean(-1) * present).sum(-1) / lengths).T  # [B,2]
        by_portrait.append(both.mean(0).tolist())
        for label, length, strokes, pair in zip(
            labels.tolist(), lengths.tolist(), x, both.tolist(), strict=True
        ):
            errors[label].append(pair)
            if len(real[label]) < DIVERSITY_DRAWS:
                real[label].append(strokes[:length])

    by_label = {}
    for label in sorted(errors):
        l1, baseline = np.mean(errors[label], 0).tolist()
        length = int(network.typical_lengths[label])  # 0 if the model never met the label
        by_label[model.card.labels[label]] = {
            "sequences": len(errors[label]),
            "l1": l1,
            "mean_sequence": baseline,
            "diversity": _pairwise(network.sample(label, DIVERSITY_DRAWS, None, generator))
            if length
            else None,
            "data_diversity": _pairwise(_stretched(real[label], length)) if length else None,
        }
    l1, baseline = np.concatenate(list(errors.values())).mean(0).tolist()
    ours, theirs = np.transpose(by_portrait).tolist()
    diversities = [row["diversity"] for row in by_label.values() if row["diversity"] is not None]
    return {
        "l1": l1,
        "l1_by_portrait": ours,
        "diversity": float(np.mean(diversities)) if diversities else None,
        "by_label": by_label,
        "baselines": {"mean_sequence": {"l1": baseline, "l1_by_portrait": theirs}},
    }


def _canvases(painting: Painting, size: int) -> np.ndarray:
    easel = painting.easel()
    return np.stack(
        [to_square(easel.image_after(step), size) for step in stages(len(painting.strokes), STAGES)]
    )


def _image_scores(images: np.ndarray, target: np.ndarray, lpips: Lpips | None) -> np.ndarray:
    """[B,3]: PSNR, SSIM and LPIPS; NaN where there is none."""
    nowhere = np.zeros(target.shape[:2], bool)
    distances = lpips(images, target) if lpips else [None] * len(images)
    rows = [
        (psnr(image, target, nowhere)[0], ssim(image, target, nowhere)[0], distance)
        for image, distance in zip(images, distances, strict=True)
    ]
    return np.array(rows, np.float64)


def _stretched(sequences: list[torch.Tensor], length: int) -> torch.Tensor:
    return torch.stack([strokes[torch.arange(length) * len(strokes) // length] for strokes in sequences])


def _pairwise(sequences: torch.Tensor) -> float | None:
    """The mean L1 distance, for each number, between two of [B,T,8]."""
    return (
        torch.pdist(sequences.flatten(1), 1).mean().item() / sequences[0].numel()
        if len(sequences) > 1
        else None
    )


def _tensors(examples: dict[str, np.ndarray], model: Trained) -> dict[str, torch.Tensor]:
    return {name: torch.from_numpy(rows).to(model.device) for name, rows in examples.items()}


def _progress(dataset: Dataset, name: str) -> Iterable[str]:
    return tqdm(dataset.keys, f"evaluating {name}", unit="portrait", disable=None, leave=False)


def compared(model: str, result: dict[str, Any]) -> dict[str, Any]:
    """The target's or the stroke's rows of a table or a plot, by the names that they are shown under."""
    baselines = {name.replace("_", " "): row for name, row in result["baselines"].items()}
    if model == "target":
        ours = {"model": result, "decoded alone": result["decoded"]}
        return ours | baselines | {"VAE round trip": result["vae_round_trip"]}
    ours = {"one sample": result, f"one sample at {COOL}": result["cool_sample"]}
    return ours | {f"mean of {DRAWS}": result["mean_of_samples"]} | baselines
