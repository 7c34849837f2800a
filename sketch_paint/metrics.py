"""A result's measures of fidelity and order."""

import numpy as np
from skimage.metrics import structural_similarity

from .agreement import pen_travel
from .easel import Easel
from .strokes import CLUSTER, Artwork

METRIC_NAMES = ("psnr", "ssim", "dead", "travel", "sketch_strokes", "clusters")
_SSIM_WINDOW = 7
_EXACT = 100  # dB, for pictures that are the same


def psnr(first: np.ndarray, second: np.ndarray) -> float:
    error = np.square(first.astype(np.float32) - second).mean(dtype=float)
    return min(_EXACT, float(10 * np.log10(255**2 / error))) if error else float(_EXACT)


def measure(artwork: Artwork, easel: Easel, target: np.ndarray) -> dict[str, float | None]:
    strokes, final = artwork.strokes, easel.image_after(len(artwork))
    stroke, _, share = easel.weights()
    fits = min(target.shape[:2]) >= _SSIM_WINDOW
    moves = (len(artwork) - 1) * max(artwork.width, artwork.height)
    return {
        "psnr": psnr(final, target),
        "ssim": float(np.mean(structural_similarity(final, target, channel_axis=2))) if fits else None,
        "dead": float(np.mean(np.bincount(stroke, share, len(artwork)) < 1)),
        "travel": pen_travel(strokes.starts, strokes.ends) / moves if moves else None,
        "sketch_strokes": float(artwork.sketch_count),
        "clusters": float(strokes.paths[:, CLUSTER].max() + 1),
    }
