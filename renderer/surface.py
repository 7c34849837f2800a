"""A canvas that takes stamps of any brush as they come, inside a clip if asked."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .brush import Brush
from .canvas import padded
from .cpu_spans import place_all
from .frames import Box, Frame, byte_table, develop_all, stamp
from .geometry import CX, CY, GAUSSIAN_CUTOFF, HALF_H, HALF_W
from .marks import Mark, runs
from .polygon import Polygon
from .simd import WIDTH

NOWHERE: Box = (0, 0, 0, 0)
_MARKS_AT_ONCE = 64  # bounds the memory that their stamps take


class Patch(NamedTuple):
    """A piece of a surface as it was."""

    box: Box
    values: np.ndarray


class Surface:
    """Gives the very pixels that `Easel` gives, since it runs the same kernel."""

    def __init__(self, shape: tuple[int, int], background: Sequence[float], color_space: str) -> None:
        self.shape, self._bytes = shape, byte_table(color_space)
        self._canvas = np.empty((padded(shape[1]) // WIDTH, shape[0], 3, WIDTH), np.float32)
        self._canvas[:] = np.asarray(background, np.float32)[:, None]
        self._unused = np.empty((*shape, 3), np.uint8)  # tells the kernel the shape; never written

    @property
    def whole(self) -> Box:
        return (0, 0, *self.shape)

    def copy(self) -> "Surface":
        other = copy.copy(self)
        other._canvas = self._canvas.copy()
        return other

    def box(self, stamps: np.ndarray, brush: Brush) -> Box:
        """Holds every pixel that `stamps` [M,8] can touch; `NOWHERE` if there is none."""
        return self._box(self._place(stamps, brush))

    def lay(self, stamps: np.ndarray, brush: Brush, clip: Polygon | None = None) -> Box:
        """Paints [M,8] stamps, and returns their box."""
        placed = self._place(stamps, brush)
        box = self._box(placed)
        before = None if clip is None else self.patch(box)
        stamp(brush.kind, brush.corners, placed, self._canvas, self._bytes, self._unused, False)
        if clip is not None and before is not None and box != NOWHERE:
            strips, rows = _window(box)
            inside = clip.mask(self.shape)[rows, strips.start * WIDTH : strips.stop * WIDTH]
            outside = ~np.pad(inside, ((0, 0), (0, -inside.shape[1] % WIDTH)))
            outside = outside.reshape(len(outside), -1, 1, WIDTH).swapaxes(0, 1)
            np.copyto(self._canvas[strips, rows], before.values, where=outside)
        return box

    def paint(self, marks: Iterable[Mark]) -> Box:
        box = NOWHERE
        for brush, clip, run in runs(marks):
            for at in range(0, len(run), _MARKS_AT_ONCE):
                stamps = np.concatenate([mark.stamps for mark in run[at : at + _MARKS_AT_ONCE]])
                box = union(box, self.lay(stamps, brush, clip))
        return box

    def patch(self, box: Box) -> Patch:
        return Patch(box, self._canvas[_window(box)].copy())

    def restore(self, patch: Patch) -> None:
        self._canvas[_window(patch.box)] = patch.values

    def image(self, box: Box | None = None) -> np.ndarray:
        """New uint8 [h,w,3] sRGB pixels."""
        top, left, bottom, right = box = box or self.whole
        image = np.empty((bottom - top, right - left + left % WIDTH, 3), np.uint8)
        develop_all(np.ascontiguousarray(self._canvas[_window(box)]), self._bytes, image)
        return image[:, left % WIDTH :]

    def values(self, box: Box) -> np.ndarray:
        """New float32 [3,h,w] values in the painting's colour space, as `render` takes a background."""
        top, left, bottom, right = box
        planes = self._canvas[_window(box)].transpose(2, 1, 0, 3).reshape(3, bottom - top, -1)
        return planes[..., left % WIDTH :][..., : right - left].copy()

    def _place(self, stamps: np.ndarray, brush: Brush) -> np.ndarray:
        stamps, order = np.array(stamps, np.float32, order="C"), np.arange(len(stamps))
        return place_all(brush.kind, stamps, order, float(max(self.shape)), brush.reach)

    def _box(self, placed: np.ndarray) -> Box:
        placed = placed[placed[:, HALF_W] > 0]
        if not len(placed):
            return NOWHERE
        centres, halves = placed[:, [CY, CX]], placed[:, [HALF_H, HALF_W]] + 1
        top, left = (max(int(value), 0) for value in (centres - halves).min(0))
        bottom, right = map(min, (int(value) + 1 for value in (centres + halves).max(0)), self.shape)
        return (top, left, bottom, right) if top < bottom and left < right else NOWHERE


class MarkEasel:
    """`Easel` for a painting that has paths, clips or several brushes."""

    def __init__(self, marks: Sequence[Mark], surface: Surface) -> None:
        self._marks, self._surface = marks, surface
        self.painted = 0

    def image_after(self, count: int) -> np.ndarray:
        if not self.painted <= count <= len(self._marks):
            raise ValueError(f"cannot go from {self.painted} to {count} of {len(self._marks)} strokes")
        self._surface.paint(self._marks[self.painted : count])
        self.painted = count
        return self._surface.image()

    def frames(self) -> Iterator[Frame]:
        image = self.image_after(self.painted)
        yield Frame(image, self._surface.whole)
        for mark in self._marks[self.painted :]:
            box, self.painted = self._surface.paint([mark]), self.painted + 1
            box = (0, 0, 1, 1) if box == NOWHERE else box
            image[area(box)] = self._surface.image(box)
            yield Frame(image, box)


def outer_radii(stamps: np.ndarray, brush: Brush) -> np.ndarray:
    """[M]: how far from its centre each stamp can paint, but for a round one's half pixel of soft edge."""
    if brush.name == "gaussian":
        return stamps[:, 2:4].max(1) * GAUSSIAN_CUTOFF**0.5
    return stamps[:, 3] * max(brush.reach)


def area(box: Box) -> tuple[slice, slice]:
    return slice(box[0], box[2]), slice(box[1], box[3])


def union(a: Box, b: Box) -> Box:
    if NOWHERE in (a, b):
        return b if a == NOWHERE else a
    return min(a[0], b[0]), min(a[1], b[1]), max(a[2], b[2]), max(a[3], b[3])


def _window(box: Box) -> tuple[slice, slice]:
    """The strips and rows that hold a box."""
    return slice(box[1] // WIDTH, padded(box[3]) // WIDTH), slice(box[0], box[2])
