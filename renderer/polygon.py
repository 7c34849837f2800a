"""A closed polygon in canvas units: a lasso, and the clip that a stroke keeps from one."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from ..errors import UsageError
from .stylus import REACH

MAX_CORNERS = 4096


@dataclass(frozen=True, eq=False)
class Polygon:
    corners: np.ndarray  # float32 [V,2]

    @staticmethod
    def of(corners: Any) -> "Polygon":
        """From a polygon, pairs, a flat list, or the text "x,y,x,y,..."."""
        if isinstance(corners, Polygon):
            return corners
        wanted = UsageError(f"a lasso or clip is x,y,x,y,... with 3 to {MAX_CORNERS:,} corners")
        try:
            points = np.array(corners.split(",") if isinstance(corners, str) else corners, np.float32)
        except (ValueError, TypeError):
            raise wanted from None
        if points.shape[1:] not in ((), (2,)) or points.size % 2 or not 3 <= points.size // 2 <= MAX_CORNERS:
            raise wanted
        if not ((points >= REACH[0]) & (points <= REACH[1])).all():
            raise UsageError("a lasso or clip is in canvas units, where the longer side is 1, not in pixels")
        return Polygon(points.reshape(-1, 2))

    def mask(self, shape: tuple[int, int]) -> np.ndarray:
        """Read-only bool [H,W]: the pixels whose centres lie inside, by the even-odd rule."""
        return _mask(self, shape)


@lru_cache(maxsize=8)
def _mask(polygon: Polygon, shape: tuple[int, int]) -> np.ndarray:
    height, width = shape
    start = polygon.corners.astype(np.float64) * max(shape) - 0.5  # pixel centres are now whole numbers
    end = np.roll(start, -1, 0)
    first, last = np.ceil(np.sort([start[:, 1], end[:, 1]], 0)).clip(0, height).astype(int)
    crossings = np.zeros((height, width + 1), np.uint8)
    for edge in np.flatnonzero(last > first):
        (x0, y0), (x1, y1), rows = start[edge], end[edge], np.arange(first[edge], last[edge])
        crossings[rows, np.ceil(x0 + (rows - y0) * (x1 - x0) / (y1 - y0)).clip(0, width).astype(int)] ^= 1
    mask = np.bitwise_xor.accumulate(crossings[:, :width], 1).view(bool)
    mask.flags.writeable = False
    return mask
