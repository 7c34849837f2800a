"""A lasso on one canvas: which marks it may change, and where in it a new stroke may go."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import ndimage

from ..errors import UsageError
from ..renderer.frames import Box
from ..renderer.marks import Mark
from ..renderer.polygon import Polygon
from ..renderer.surface import outer_radii

MARGIN = 2  # pixels: a round stamp's soft edge, and a centre's place within its pixel


class Lasso:
    def __init__(self, corners: Any, shape: tuple[int, int]) -> None:
        self.polygon, self._unit = Polygon.of(corners), max(shape)
        self.mask = self.polygon.mask(shape)
        rows, columns = (np.flatnonzero(self.mask.any(axis)) for axis in (1, 0))
        if not len(rows):
            raise UsageError("the lasso holds no pixel of the canvas")
        self.box: Box = (int(rows[0]), int(columns[0]), int(rows[-1]) + 1, int(columns[-1]) + 1)
        self._clips: dict[Polygon, bool] = {self.polygon: True}

    @property
    def bounds(self) -> np.ndarray:
        """Left, top, right and bottom in canvas units."""
        return np.array(self.box, np.float32)[[1, 0, 3, 2]] / self._unit

    def holds(self, points: np.ndarray) -> np.ndarray:
        """bool [M] for [M,2 or more] rows that begin with x and y."""
        return self.mask[self._pixels(points)]

    def encloses(self, mark: Mark) -> bool:
        """Whether all of the mark's paint lies inside, so that it can change while the outside does not."""
        if mark.clip is not None:
            if mark.clip not in self._clips:
                self._clips[mark.clip] = not (mark.clip.mask(self.mask.shape) & ~self.mask).any()
            return self._clips[mark.clip]
        reach = outer_radii(mark.stamps, mark.brush) * self._unit + MARGIN
        return bool((self._depth[self._pixels(mark.stamps)] >= reach).all())

    def anywhere(self, random: np.random.Generator) -> np.ndarray:
        """x and y of one of its pixels."""
        row, column = divmod(int(random.choice(self._inside)), self.mask.shape[1])
        return np.array([column + 0.5, row + 0.5]) / self._unit

    def _pixels(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        at = (points[:, 1::-1] * self._unit).astype(int).clip(0, np.subtract(self.mask.shape, 1))
        return at[:, 0], at[:, 1]

    @cached_property
    def _inside(self) -> np.ndarray:
        return np.flatnonzero(self.mask)

    @cached_property
    def _depth(self) -> np.ndarray:
        """Pixels to the nearest pixel of the canvas that lies outside."""
        if self.mask.all():
            return np.broadcast_to(np.inf, self.mask.shape)
        return np.asarray(ndimage.distance_transform_edt(self.mask))
