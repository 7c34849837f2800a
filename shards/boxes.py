"""A region's strokes in its box's coordinates, which do not depend on where the region is or how large.

A box is (left, top, right, bottom) in the units of strokes. Positions become shares of its width and
height, and sizes shares of its longer side.
"""

import numpy as np

_THINNEST = 1e-3  # keeps a box of one point invertible


def size_columns(brush: str) -> slice:
    return slice(2, 4) if brush == "gaussian" else slice(3, 4)


def region_box(strokes: np.ndarray, pixels: tuple[slice, slice] | None, side: int, brush: str) -> np.ndarray:
    """The box of a region's rows and columns, grown until its strokes' local numbers all lie in [0, 1]."""
    corners = strokes[:, :2].astype(np.float64)
    if pixels is not None:
        rows, columns = pixels
        corners = np.vstack(
            [corners, np.divide([[columns.start, rows.start], [columns.stop, rows.stop]], side)]
        )
    low, high = corners.min(0), corners.max(0)
    extent = np.maximum(high - low, _THINNEST)
    half = extent * max(1.0, strokes[:, size_columns(brush)].max() / extent.max()) / 2
    return np.concatenate([(low + high) / 2 - half, (low + high) / 2 + half]).astype(np.float32)


def to_box(strokes: np.ndarray, box: np.ndarray, brush: str) -> np.ndarray:
    """[N,8] on the canvas -> [N,8] in the box."""
    local, extent = strokes.astype(np.float32), box[2:] - box[:2]
    local[:, :2] = (local[:, :2] - box[:2]) / extent
    local[:, size_columns(brush)] /= extent.max()
    return local.clip(0, 1)


def from_box(local: np.ndarray, box: np.ndarray, brush: str) -> np.ndarray:
    """[N,8] in the box -> [N,8] on the canvas."""
    strokes, extent = local.astype(np.float32), box[2:] - box[:2]
    strokes[:, :2] = box[:2] + strokes[:, :2] * extent
    strokes[:, size_columns(brush)] *= extent.max()
    return strokes.clip(0, 1)
