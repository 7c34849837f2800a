"""Strokes to 8-bit sRGB pictures: the finished canvas, or the canvas after every stroke."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from ..errors import UsageError
from .brush import Brush
from .canvas import check_call, padded
from .color import COLOR_SPACES, to_srgb
from .cpu_spans import coverage, footprint, place_all, strip_rows
from .geometry import CX, CY, OPACITY, REACH_U, RED, UX, UY, VX, VY
from .jit import compiled, inlined
from .simd import WIDTH, clamp, load, ramp, splat, store

Box = tuple[int, int, int, int]  # top, left, bottom, right
STEPS = 255 * 256  # entries in the table from canvas values to bytes; half levels fall on entries


class Frame(NamedTuple):
    image: np.ndarray  # uint8 [H,W,3]: one buffer, which the next frame overwrites
    box: Box  # never empty; holds every pixel that differs from the frame before


class Easel:
    """A canvas on the CPU that takes a painting's strokes a few at a time, at the cost of their area."""

    def __init__(
        self,
        strokes: np.ndarray,  # [N,8]
        brush: Brush | str,
        size: tuple[int, int],
        background: Sequence[float] = (1.0, 1.0, 1.0),
        color_space: str = "srgb",
    ) -> None:
        strokes = np.array(strokes, np.float32, order="C")
        check_call(strokes.shape, size, (2,))
        self._brush, self._bytes = Brush.of(brush), byte_table(color_space)
        order = np.arange(len(strokes))
        self._placed = place_all(self._brush.kind, strokes, order, float(max(size)), self._brush.reach)
        self._canvas = np.empty((padded(size[1]) // WIDTH, size[0], 3, WIDTH), np.float32)
        self._canvas[:] = np.asarray(background, np.float32)[:, None]
        self._image = np.empty((*size, 3), np.uint8)
        self.painted = 0

    def image_after(self, count: int) -> np.ndarray:
        """Paints on up to stroke `count`. Returns the easel's one uint8 [H,W,3] buffer."""
        self._advance(count, develop=False)
        develop_all(self._canvas, self._bytes, self._image)
        return self._image

    def frames(self) -> Iterator[Frame]:
        """The canvas as it is, then after each remaining stroke."""
        yield Frame(self.image_after(self.painted), (0, 0, *self._image.shape[:2]))
        while self.painted < len(self._placed):
            box = self._advance(self.painted + 1, develop=True)
            yield Frame(self._image, box if box[2] else (0, 0, 1, 1))

    def _advance(self, count: int, develop: bool) -> Box:
        if not self.painted <= count <= len(self._placed):
            raise ValueError(f"cannot go from {self.painted} to {count} of {len(self._placed)} strokes")
        placed, self.painted = self._placed[self.painted : count], count
        brush = self._brush
        return stamp(brush.kind, brush.corners, placed, self._canvas, self._bytes, self._image, develop)


def render_image(
    strokes: np.ndarray,
    brush: Brush | str,
    size: tuple[int, int],
    background: Sequence[float] = (1.0, 1.0, 1.0),
    color_space: str = "srgb",
) -> np.ndarray:
    """The finished canvas as uint8 [H,W,3] sRGB; exactly the last frame of `replay`."""
    return Easel(strokes, brush, size, background, color_space).image_after(len(strokes))


def replay(
    strokes: np.ndarray,
    brush: Brush | str,
    size: tuple[int, int],
    background: Sequence[float] = (1.0, 1.0, 1.0),
    color_space: str = "srgb",
) -> Iterator[Frame]:
    """N+1 frames: frame k is the canvas after k strokes."""
    return Easel(strokes, brush, size, background, color_space).frames()


@cache
def byte_table(color_space: str) -> np.ndarray:
    if color_space not in COLOR_SPACES:
        raise UsageError(f"unknown colour space {color_space!r}: choose from {', '.join(COLOR_SPACES)}")
    values = (np.arange(STEPS + 1) + 0.5) / STEPS
    return (255 * (to_srgb(values) if color_space == "linear" else values)).round().astype(np.uint8)


@inlined
def _develop(
    canvas: np.ndarray, strip: int, rows: tuple[int, int], table: np.ndarray, image: np.ndarray
) -> None:
    height, width, _ = image.shape
    pixels, steps = image.reshape(-1), np.empty(3 * WIDTH, np.float32)
    count = min(WIDTH, width - strip * WIDTH)
    for row in range(rows[0], rows[1]):
        for channel in range(3):
            value = load(canvas, ((strip * height + row) * 3 + channel) * WIDTH)
            store(steps, channel * WIDTH, clamp(value, 0.0, 1.0) * STEPS)
        at = (row * width + strip * WIDTH) * 3
        for lane in range(count):
            for channel in range(3):
                step = steps[np.uint64(channel * WIDTH + lane)]
                pixels[np.uint64(at + 3 * lane + channel)] = table[np.uint32(step)]


@compiled
def develop_all(canvas: np.ndarray, table: np.ndarray, image: np.ndarray) -> None:
    for strip in range(len(canvas)):
        _develop(canvas, strip, (0, len(image)), table, image)


@compiled
def stamp(
    kind: int,
    tip: np.ndarray,
    placed: np.ndarray,
    canvas: np.ndarray,  # [strips,H,3,16]
    table: np.ndarray,
    image: np.ndarray,
    develop: bool,
) -> Box:
    """Blends strokes into the canvas, and into `image` if asked. Returns the last one's box."""
    height, width, _ = image.shape
    box = (0, 0, 0, 0)
    for k in range(len(placed)):
        box = footprint(placed, k, height, width)
        for strip in range(box[1] // WIDTH, (box[3] + WIDTH - 1) // WIDTH):
            first, last = strip_rows(placed, k, strip, height)
            first, last = max(first, box[0]), min(last, box[2])
            dx = ramp(strip * WIDTH + 0.5) - placed[k, CX]
            for row in range(first, last):
                dy = splat(row + 0.5) - placed[k, CY]
                u, v = dx * placed[k, UX] + dy * placed[k, UY], dx * placed[k, VX] + dy * placed[k, VY]
                alpha = coverage(kind, u, v, splat(placed[k, REACH_U]), tip)[0] * placed[k, OPACITY]
                for channel in range(3):
                    at = ((strip * height + row) * 3 + channel) * WIDTH
                    under = load(canvas, at)
                    store(canvas, at, under + alpha * (placed[k, RED + channel] - under))
            if develop:
                _develop(canvas, strip, (first, last), table, image)
    return box
