"""Arithmetic on fields of normals."""

import numpy as np
from scipy.ndimage import uniform_filter

WINDOW = 8  # canvas pixels, PaintCopilot section 4.2


def fitted_size(shape: tuple[int, ...], side: int) -> tuple[int, int]:
    """The width and height of an image of `shape` once reduced, if need be, to a longer side of `side`."""
    scale = min(1, side / max(shape[:2]))
    return max(1, round(shape[1] * scale)), max(1, round(shape[0] * scale))


def unit(vectors: np.ndarray) -> np.ndarray:
    """Vectors [..., 3] scaled to length one. A zero vector faces the viewer."""
    length = np.sqrt(np.einsum("...i,...i", vectors, vectors))
    normals = (vectors / np.maximum(length, 1e-12)[..., None]).astype(np.float32, copy=False)
    normals[length < 1e-12] = (0, 0, 1)
    return normals


def normals_from_height(height: np.ndarray) -> np.ndarray:
    """The normals of a relief whose height toward the viewer is given in pixels."""
    padded = np.pad(height, 1, mode="edge")
    rightward = (padded[1:-1, 2:] - padded[1:-1, :-2]) / 2
    downward = (padded[2:, 1:-1] - padded[:-2, 1:-1]) / 2
    return unit(np.stack([-rightward, downward, np.ones_like(height)], -1))


def local_variance(normals: np.ndarray, canvas_side: int) -> np.ndarray:
    """The variance of unit normals over 8x8 pixels of a canvas whose longer side is `canvas_side`."""
    window = max(2, round(WINDOW * max(normals.shape[:2]) / canvas_side))
    mean = uniform_filter(normals, window, mode="nearest", axes=(0, 1))
    return np.maximum(1 - np.einsum("...i,...i", mean, mean), 0)  # E|n|² is 1


def encode_normals(normals: np.ndarray) -> np.ndarray:
    """The usual uint8 RGB picture of normals, in which a flat surface is lavender."""
    return np.rint((normals + 1) * 127.5).astype(np.uint8)


def decode_normals(picture: np.ndarray) -> np.ndarray:
    return unit(picture.astype(np.float32) / 127.5 - 1)
