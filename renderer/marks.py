"""A mark: one stroke of a painting with all that its eight numbers cannot say."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from itertools import groupby

import numpy as np

from ..errors import UsageError
from .brush import Brush
from .polygon import Polygon
from .stylus import PenPath

AUTHORS = ("artist", "model")
_TURN = 0.002  # seconds


@dataclass(frozen=True, eq=False)
class Mark:
    """Marks never change and compare by identity, so two histories show at once what they share."""

    shape: np.ndarray | PenPath  # one stamp's eight numbers, or a path
    brush: Brush
    _: KW_ONLY
    author: str | None = None  # None for a stroke from a dataset
    clip: Polygon | None = None  # it paints only inside this
    label: int | None = None
    refined: bool = False  # no longer as its author made it

    def __post_init__(self) -> None:
        if not isinstance(self.shape, PenPath) and np.shape(self.shape) != (8,):
            raise UsageError("a stamp is a list of eight numbers")
        if self.author is not None and self.author not in AUTHORS:
            raise UsageError(f"the author must be {' or '.join(AUTHORS)}")

    @property
    def stamps(self) -> np.ndarray:
        """float32 [M,8]: what it paints."""
        if isinstance(self.shape, PenPath):
            return self.shape.stamps(self.brush)
        return np.asarray(self.shape, np.float32)[None]

    @cached_property
    def row(self) -> np.ndarray:
        """Its row in `Painting.strokes`: the stamp, or a path's middle one, kept on the canvas."""
        return self.stamps[len(self.stamps) // 2].clip(0, 1) if self.path else self.stamps[0]

    @property
    def is_plain(self) -> bool:
        """Whether it is as a dataset holds it: a stamp, and nothing more."""
        return not (self.author or self.clip or self.refined or self.path)

    @cached_property
    def path(self) -> PenPath | None:
        return self.shape if isinstance(self.shape, PenPath) else None


def politely(marks: Iterable[Mark]) -> Iterator[Mark]:
    """For a long loop on a background thread, which would otherwise hold up a studio's ink.

    NumPy lets go of Python's lock often, but too briefly for a waiting thread to take it or to demand it.
    """
    worked = time.perf_counter()
    for mark in marks:
        yield mark
        if time.perf_counter() - worked > _TURN:
            time.sleep(_TURN / 20)
            worked = time.perf_counter()


def runs(marks: Iterable[Mark]) -> Iterator[tuple[Brush, Polygon | None, list[Mark]]]:
    """Neighbours that share a brush and a clip, and so can be painted in one call."""
    for (brush, clip), run in groupby(marks, lambda mark: (mark.brush, mark.clip)):
        yield brush, clip, list(run)
