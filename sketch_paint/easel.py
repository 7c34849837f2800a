"""The canvas after any number of strokes.

Every stroke keeps its depth, whenever it is drawn, so the last canvas does not depend on the order.
A paint stroke that is still to come shows the sketch in its place. Paint thus lands only where it
will be seen in the end, and the sketch stays until then.
"""

import math
from collections.abc import Iterable, Iterator

import numpy as np
from scipy.spatial import KDTree

from ..errors import UsageError
from .jit import compiled
from .outlines import flatten
from .raster import ABOVE, COVER, OPAQUE, PIXEL, STROKE, rasterise
from .strokes import DEPTH, MAX_SIDE, PAINT, RGB, STAGE, WIDTH, Artwork

Box = tuple[int, int, int, int]  # top, left, bottom, right

_MAX_LAYERS = 24  # fragments a pixel, on average; a traced painting has about two


class Easel:
    def __init__(self, artwork: Artwork) -> None:
        strokes, shape = artwork.strokes, (artwork.height, artwork.width)
        if not strokes.is_sound():
            raise UsageError("the strokes' paths and segments are out of range, or do not fit each other")
        top_down = np.lexsort((strokes.paths[:, DEPTH], strokes.paths[:, STAGE]))[::-1].copy()
        limit = _MAX_LAYERS * max(math.prod(shape), 512**2)
        self._fragments, self._lowest, self._runs = rasterise(
            strokes.paths, strokes.segments, strokes.offsets, top_down, shape, limit
        )
        if len(self._fragments) > limit:
            raise UsageError(f"the strokes show through each other more than {_MAX_LAYERS} deep")
        self._strokes = strokes
        self._colors = np.ascontiguousarray(strokes.paths[:, RGB]) * np.float32(255)
        self._is_paint = strokes.paths[:, STAGE] == PAINT
        self._background = np.array(artwork.background, np.float32) * np.float32(255)
        self._image = np.empty((*shape, 3), np.uint8)
        self.clear()

    def clear(self) -> None:
        self._shown = np.zeros(len(self._fragments), bool)
        self._image[:] = (self._background + 0.5).astype(np.uint8)
        self.painted = 0.0

    def image_after(self, step: float) -> np.ndarray:
        """The easel's one uint8 [H,W,3] buffer. At step 7.5, stroke eight is half drawn if it is a line."""
        self._advance(step)
        return self._image

    def frames(self, steps: Iterable[int]) -> Iterator[tuple[np.ndarray, Box]]:
        """That buffer at each step, with a box that is never empty and holds what has changed."""
        self.clear()
        for step in steps:
            box = self._advance(step)
            yield self._image, box if box[2] else (0, 0, 1, 1)

    def weights(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """(stroke, pixel, share): what each stroke gives each pixel when its stage is finished."""
        shares = _shares(self._fragments, self._is_paint, len(self._lowest))
        return self._fragments[:, STROKE], self._fragments[:, PIXEL], shares

    def _advance(self, step: float) -> Box:
        if not 0 <= step <= len(self._runs):
            raise IndexError(f"there are steps 0 to {len(self._runs)}, not {step}")
        if step < self.painted:
            self.clear()
        whole, new = int(step), self._runs[int(self.painted) : math.ceil(step)]
        _show(self._runs[int(self.painted) : whole], self._shown)
        if step > whole and self._strokes.paths[whole, WIDTH]:
            self._shown[slice(*self._runs[whole])] = self._reached(whole) <= step - whole
        self.painted = step
        layers = (self._fragments, self._lowest, self._shown, self._colors, self._is_paint)
        return _develop(new, *layers, self._background, self._image)

    def _reached(self, stroke: int) -> np.ndarray:
        """For each fragment of a line, the share of its length at which the pen passes."""
        points = flatten(self._strokes.segments[slice(*self._strokes.offsets[stroke : stroke + 2])])
        moves = np.hypot(*np.diff(points[:, :2], axis=0, prepend=points[:1, :2]).T)
        along = np.cumsum(np.where(points[:, 2], 1e-6, moves))
        marks = np.linspace(0, along[-1], 2 + int(min(along[-1], 4 * MAX_SIDE)))
        track = np.stack([np.interp(marks, along, points[:, axis]) for axis in (1, 0)], axis=1)
        pixels = np.divmod(self._fragments[slice(*self._runs[stroke]), PIXEL], self._image.shape[1])
        return marks[KDTree(track).query(np.stack(pixels, axis=1) + 0.5)[1]] / along[-1]


@compiled
def _show(runs: np.ndarray, shown: np.ndarray) -> None:
    for begin, end in runs:
        shown[begin:end] = True


@compiled
def _develop(
    runs: np.ndarray,
    fragments: np.ndarray,
    lowest: np.ndarray,
    shown: np.ndarray,
    colors: np.ndarray,
    is_paint: np.ndarray,
    background: np.ndarray,
    image: np.ndarray,
) -> Box:
    """Blends anew each pixel that the runs of fragments touch."""
    height, width, _ = image.shape
    top, left, bottom, right = height, width, 0, 0
    for begin, end in runs:
        for pixel in fragments[begin:end, PIXEL]:
            red, green, blue = sketch = (background[0], background[1], background[2])
            fragment = lowest[pixel]
            while fragment >= 0:
                stroke, alpha = fragments[fragment, STROKE], np.float32(fragments[fragment, COVER] / OPAQUE)
                own = (colors[stroke, 0], colors[stroke, 1], colors[stroke, 2])
                r, g, b = own if shown[fragment] else sketch
                red, green, blue = (
                    red + alpha * (r - red),
                    green + alpha * (g - green),
                    blue + alpha * (b - blue),
                )
                if not is_paint[stroke]:
                    sketch = (red, green, blue)
                fragment = fragments[fragment, ABOVE]
            y, x = divmod(pixel, width)
            image[y, x, 0], image[y, x, 1], image[y, x, 2] = red + 0.5, green + 0.5, blue + 0.5
            top, left, bottom, right = min(top, y), min(left, x), max(bottom, y + 1), max(right, x + 1)
    return top, left, bottom, right


@compiled
def _shares(fragments: np.ndarray, is_paint: np.ndarray, pixels: int) -> np.ndarray:
    through, shares = np.ones((2, pixels), np.float32), np.empty(len(fragments), np.float32)
    for i in range(len(fragments)):
        stage, pixel = int(is_paint[fragments[i, STROKE]]), fragments[i, PIXEL]
        shares[i] = through[stage, pixel] * fragments[i, COVER] / OPAQUE
        through[stage, pixel] -= shares[i]
    return shares
