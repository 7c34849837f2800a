"""Canvases of recent histories, so that a change costs the strokes after it and not the whole painting."""

import threading
from typing import NamedTuple

from ..errors import UsageError
from ..renderer.marks import Mark
from ..renderer.painting import Painting
from ..renderer.surface import Surface
from .settings import MAX_SIDE

MILESTONE = 64  # strokes between the canvases that are kept along a history
MEMORY, FEWEST, MOST = 200_000_000, 3, 64  # bytes for them all, and their number whatever their size


class _Kept(NamedTuple):
    ground: tuple[object, ...]
    history: tuple[Mark, ...]
    surface: Surface  # never painted on again


def ground_of(painting: Painting) -> tuple[object, ...]:
    """Equal for paintings that differ only in their strokes."""
    return painting.width, painting.height, *painting.background, painting.color_space


def check_size(painting: Painting) -> None:
    if max(painting.shape()) > MAX_SIDE:
        raise UsageError(f"the copilot works on canvases of up to {MAX_SIDE:,} pixels a side")


def _room(painting: Painting) -> int:
    return min(max(MEMORY // (12 * painting.width * painting.height), FEWEST), MOST)


class Canvases:
    """May be shared between threads."""

    def __init__(self) -> None:
        self._kept: list[_Kept] = []  # the newest last
        self._lock = threading.Lock()

    def surface(self, painting: Painting, count: int | None = None) -> Surface:
        """The caller's own canvas after `count` strokes, or after all."""
        check_size(painting)
        history, ground = painting.history[:count], ground_of(painting)
        with self._lock:
            starts = [k for k in self._kept if k.ground == ground and k.history == history[: len(k.history)]]
        start = max(starts, key=lambda kept: len(kept.history), default=None)
        surface, done = (start.surface.copy(), len(start.history)) if start else (painting.ground(), 0)
        early = len(history) - _room(painting) // 2 * MILESTONE  # milestones before this would not stay
        while done < len(history):
            until = min((max(done, early) // MILESTONE + 1) * MILESTONE, len(history))
            surface.paint(history[done:until])
            self.keep(painting, surface, done := until)
        return surface

    def keep(self, painting: Painting, surface: Surface, count: int | None = None) -> None:
        """Remembers a copy of `surface`, which shows `painting` after `count` strokes."""
        new = _Kept(ground_of(painting), painting.history[:count], surface.copy())
        with self._lock:
            self._kept = [kept for kept in self._kept if kept[:2] != new[:2]] + [new]
            while len(self._kept) > _room(painting):
                # Milestones and recent canvases share the room, so that neither crowds the other out.
                milestones = [kept for kept in self._kept if len(kept.history) % MILESTONE == 0]
                others = [kept for kept in self._kept if len(kept.history) % MILESTONE]
                self._kept.remove(max(milestones, others, key=len)[0])
