"""How like its target a painting is, and how human its order. docs/method.md defines each metric."""

import numpy as np
import torch

from ..renderer import Brush, Easel
from ..renderer.color import to_srgb
from ..renderer.objective import Objective
from ..renderer.strokes import stroke_sizes
from .fidelity import psnr, ssim
from .subject import FIRST_FACE_LABEL, Fitted, Subject

METRIC_NAMES = (
    *("psnr", "ssim", "face_psnr", "face_ssim"),
    *("in_region", "size_order", "dead", "off_color", "travel"),
    *("psnr_10", "psnr_25", "psnr_50", "face_psnr_25"),
)
COLOUR_BLUR = 2.0  # pixels
RANKED_REGION = 10  # size order counts regions with at least this many strokes


def measure(subject: Subject, fitted: Fitted, brush: Brush | str) -> dict[str, float | None]:
    """Every metric in METRIC_NAMES; None where one is undefined, as on a picture with no face."""
    brush, strokes, face = Brush.of(brush), fitted.strokes, subject.regions >= FIRST_FACE_LABEL
    found: dict[str, float | None] = {}
    easel = Easel(strokes, brush, subject.size, fitted.background, fitted.color_space)
    for percent in (10, 25, 50):
        early = easel.image_after(len(strokes) * percent // 100)
        found[f"psnr_{percent}"], found[f"face_psnr_{percent}"] = psnr(early, subject.target, face)
    final = easel.image_after(len(strokes))
    found["psnr"], found["face_psnr"] = psnr(final, subject.target, face)
    found["ssim"], found["face_ssim"] = ssim(final, subject.target, face)

    centres = (strokes[:, 1::-1] * max(subject.size)).astype(int)
    rows, columns = centres.clip(0, np.array(subject.size) - 1).T
    colours = torch.tensor(strokes[:, 5:])
    colours = to_srgb(colours) if fitted.color_space == "linear" else colours
    steps = np.hypot(*np.diff(strokes[:, :2], axis=0).T)
    found["in_region"] = float(np.mean(subject.regions[rows, columns] == fitted.labels))
    found["size_order"] = _mean_size_order(stroke_sizes(strokes, brush), fitted.labels)
    found["dead"] = float(np.mean(_final_weights(strokes, brush, subject.size) < 1))
    found["off_color"] = float(np.abs(colours.numpy() - _blurred_at(subject.target, rows, columns)).mean())
    found["travel"] = float(steps.mean()) if steps.size else None
    return {name: found[name] for name in METRIC_NAMES}


def size_order(sizes: np.ndarray) -> float:
    """Spearman's correlation of index and size; 0 when all the sizes are equal."""
    ascending = np.sort(sizes)
    ranks = ascending.searchsorted(sizes, "left") + ascending.searchsorted(sizes, "right")  # ties share one
    ranks, index = ranks - float(len(sizes)), np.arange(1.0 - len(sizes), len(sizes), 2)  # both about zero
    return float(ranks @ index / np.sqrt((ranks @ ranks) * (index @ index))) if ranks.any() else 0.0


def _mean_size_order(sizes: np.ndarray, labels: np.ndarray) -> float | None:
    ranked = np.flatnonzero(np.bincount(labels) >= RANKED_REGION)
    return float(np.mean([size_order(sizes[labels == label]) for label in ranked])) if ranked.size else None


def _final_weights(strokes: np.ndarray, brush: Brush, size: tuple[int, int]) -> np.ndarray:
    """[N]: each stroke's total weight in the final canvas, in pixels."""
    blank = torch.zeros(()).expand(1, 3, *size)
    objective = Objective(blank, torch.ones(1, *size), torch.zeros(1, 3), brush, max(size))
    order = torch.arange(len(strokes))[None]
    return objective.appraise(torch.tensor(strokes)[None], order, len(strokes)).seen[0].numpy()


def _blurred_at(target: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """[N,3]: the blurred target at some pixels, without blurring the rest."""
    reach = int(4 * COLOUR_BLUR)
    taps = np.exp(-0.5 * (np.arange(-reach, reach + 1) / COLOUR_BLUR) ** 2)
    mirrored = np.pad(target, ((reach, reach), (reach, reach), (0, 0)), "symmetric")
    patches = np.lib.stride_tricks.sliding_window_view(mirrored, (len(taps), len(taps)), (0, 1))[
        rows, columns
    ]
    return patches @ taps @ taps / (255 * taps.sum() ** 2)
