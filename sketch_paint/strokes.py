"""Vector strokes as two arrays. docs/format.md describes their columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..errors import UsageError

MAX_SIDE = 8192  # of a canvas; one this large takes about 3 GB to paint

STAGES = ("sketch", "paint")
SKETCH, PAINT = 0, 1

# Columns of `paths`. A stroke of width zero is a filled shape, and any other a pen line.
STAGE, CLUSTER, REGION, DEPTH, COUNT, RED, GREEN, BLUE, ALPHA, WIDTH, EVEN_ODD, CAP, JOIN, MITER = range(14)
PATH_COLUMNS = 14
RGB = slice(RED, ALPHA)
CAPS, JOINS = ("round", "butt", "square"), ("round", "bevel", "miter")

# Columns of `segments`. An arc is p1 + (p0 - p1) cos t + (p2 - p1) sin t, for t from 0 to its sweep.
KIND, OPENS, CLOSES, X0, Y0, X1, Y1, X2, Y2, X3, Y3, SWEEP = range(12)
SEGMENT_COLUMNS = 12
POINTS = slice(X0, SWEEP)
KINDS = ("line", "quadratic", "cubic", "circular arc", "elliptical arc")
LINE, QUADRATIC, CUBIC, CIRCULAR, ELLIPTICAL = range(5)

_FAR = 2.0**24  # float32 counts no further
_LEAST, _MOST = np.zeros(PATH_COLUMNS), np.full(PATH_COLUMNS, _FAR)
_LEAST[[REGION, COUNT]] = -1, 1
_MOST[[STAGE, RED, GREEN, BLUE, ALPHA, CAP, JOIN]] = PAINT, 1, 1, 1, 1, len(CAPS) - 1, len(JOINS) - 1


@dataclass(frozen=True, eq=False)
class Strokes:
    paths: np.ndarray  # float32 [N,14], a row for each stroke
    segments: np.ndarray  # float32 [M,12], the first stroke's, then the second's, in pixels

    @staticmethod
    def of(segments: np.ndarray, counts: np.ndarray | Sequence[int]) -> "Strokes":
        """Opaque black shapes, each made of the next `counts` segments, stacked as they come."""
        paths = np.zeros((len(counts), PATH_COLUMNS), np.float32)
        paths[:, COUNT], paths[:, DEPTH] = counts, np.arange(len(counts))
        paths[:, ALPHA], paths[:, REGION] = 1, -1
        return Strokes(paths, np.array(segments, np.float32).reshape(-1, SEGMENT_COLUMNS))

    @staticmethod
    def stack(parts: Sequence["Strokes"]) -> "Strokes":
        """Each part after, and on top of, those before it."""
        paths = np.concatenate([part.paths for part in parts])
        sizes = np.array([len(part) for part in parts])
        paths[:, DEPTH] += np.repeat(np.cumsum(sizes) - sizes, sizes)
        return Strokes(paths, np.concatenate([part.segments for part in parts]))

    def __len__(self) -> int:
        return len(self.paths)

    @cached_property
    def offsets(self) -> np.ndarray:
        """int64 [N+1]: stroke i has the segments from offsets[i] up to offsets[i + 1]."""
        return np.concatenate([[0], np.cumsum(self.paths[:, COUNT], dtype=np.int64)])

    @property
    def starts(self) -> np.ndarray:
        """float64 [N,2]."""
        return self.segments[self.offsets[:-1]][:, [X0, Y0]].astype(float)

    @property
    def ends(self) -> np.ndarray:
        """float64 [N,2], where the pen is lifted."""
        return self.segments[self.offsets[1:] - 1][:, [X3, Y3]].astype(float)

    @cached_property
    def lengths(self) -> np.ndarray:
        """float64 [N], along a line or around a shape."""
        from .outlines import path_lengths

        return path_lengths(self.segments, self.offsets)

    def is_sound(self) -> bool:
        """Whether the arrays fit each other and their limits, which the kernels take for granted."""
        return bool(
            (self.paths.shape[1:], self.segments.shape[1:]) == ((PATH_COLUMNS,), (SEGMENT_COLUMNS,))
            and ((self.paths >= _LEAST) & (self.paths <= _MOST)).all()
            and (np.abs(self.segments) <= _FAR).all()
            and self.offsets[-1] == len(self.segments)
        )

    def take(self, indices: np.ndarray) -> "Strokes":
        counts = np.diff(self.offsets)[indices]
        shift = self.offsets[indices] - (np.cumsum(counts) - counts)
        return Strokes(self.paths[indices], self.segments[np.repeat(shift, counts) + np.arange(counts.sum())])

    def having(self, column: int | slice, values: np.ndarray | Sequence[float] | float) -> "Strokes":
        paths = self.paths.copy()
        paths[:, column] = values
        return replace(self, paths=paths)

    def scaled(self, x: float, y: float) -> "Strokes":
        segments = self.segments.copy()
        segments[:, POINTS] *= np.tile(np.array([x, y], np.float32), 4)
        return Strokes(self.having(WIDTH, self.paths[:, WIDTH] * (x + y) / 2).paths, segments)


def rectangle(width: float, height: float, color: Sequence[float]) -> Strokes:
    corners = np.array([(0, 0), (width, 0), (width, height), (0, height)])
    segments = np.zeros((4, SEGMENT_COLUMNS))
    segments[:, POINTS] = np.hstack([corners] * 2 + [np.roll(corners, -1, axis=0)] * 2)
    segments[0, OPENS] = segments[-1, CLOSES] = 1
    return Strokes.of(segments, [4]).having(RGB, color)


@dataclass(frozen=True, kw_only=True, eq=False)
class Artwork:
    """Strokes in drawing order, the sketch's before the paint's, and the canvas they are on."""

    strokes: Strokes
    width: int
    height: int
    background: Sequence[float] = (1.0, 1.0, 1.0)

    def __len__(self) -> int:
        return len(self.strokes)

    @property
    def sketch_count(self) -> int:
        return int(np.count_nonzero(self.strokes.paths[:, STAGE] == SKETCH))

    def resized(self, size: int | None) -> "Artwork":
        """With `size` as its longer side."""
        if size is None:
            return self
        if not 1 <= size <= MAX_SIDE:
            raise UsageError(f"the size must be from 1 to {MAX_SIDE} pixels, not {size}")
        scale = size / max(self.width, self.height)
        width, height = max(1, round(self.width * scale)), max(1, round(self.height * scale))
        strokes = self.strokes.scaled(width / self.width, height / self.height)
        return replace(self, strokes=strokes, width=width, height=height)
