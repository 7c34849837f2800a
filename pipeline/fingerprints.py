"""A picture's fingerprint, which size, compression, tone and a slight crop barely change."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from .fleet import Fleet
from .keys import base_of
from .outcomes import Rejected
from .progress import Progress
from .reading import open_input
from .records import Task
from .scheduler import Scheduler
from .sharing import Probe

BITS = 256
_SIDE = 64
_FLAT = 0.5  # grey levels; a picture with less variation has no fingerprint
_BATCH = 16


@dataclass(frozen=True, slots=True)
class Fingerprint:
    key: str  # without its variant
    bits: bytes
    pixels: int


def fingerprint(grey: np.ndarray) -> bytes | None:
    """The signs of the lowest spatial frequencies of a float [64,64] picture, lowest first."""
    if grey.std() < _FLAT:
        return None
    index = np.arange(_SIDE)
    cosines = np.cos(np.pi * np.outer(index, index + 0.5) / _SIDE)
    lowest = np.argsort(np.hypot(index[:, None], index), axis=None, kind="stable")[1 : BITS + 1]
    return np.packbits((cosines @ grey @ cosines.T).ravel()[lowest] > 0).tobytes()


class Fingerprinter:
    """The worker that reads every input before any is painted."""

    def __init__(self, probe: Probe, max_megapixels: float, svg: bool = False) -> None:
        self._probe, self._max_megapixels, self._svg = probe, max_megapixels, svg

    def start(self, *_: object) -> None:
        self._probe.check()

    def process(self, tasks: Sequence[Task]) -> list[tuple[bytes, int] | None]:
        return [self._read(task) for task in tasks]

    def _read(self, task: Task) -> tuple[bytes, int] | None:
        from .images import Picture

        try:
            with open_input(task.input) as file:
                vectors = None
                if self._svg:
                    from .vectors import open_vectors

                    vectors = open_vectors(file)
                picture = vectors or Picture(file, max_megapixels=self._max_megapixels)
                bits = fingerprint(picture.resized(picture.whole, (_SIDE, _SIDE)).mean(axis=2))
        except Rejected:
            return None  # painting it will record why
        return (bits, picture.size[0] * picture.size[1]) if bits else None


def read_fingerprints(
    fleet: Fleet, shards: Iterator[list[Task]], timeout: float, progress: Progress, tick: Callable[[], None]
) -> list[Fingerprint]:
    """Has a fleet of `Fingerprinter`s read each input once, whatever its variants."""
    found = []

    def finished(task: Task, result: tuple[bytes, int] | Rejected | None) -> None:
        progress.done += 1
        if isinstance(result, tuple):
            found.append(Fingerprint(base_of(task.key), *result))

    def feed() -> bool:
        tasks = next(shards, [])
        readable = [task for task in tasks if not task.variant and not task.input.problem]
        progress.done += len(tasks) - len(readable)
        scheduler.add(readable)
        return bool(tasks)

    scheduler = Scheduler(fleet, progress.total, timeout, _BATCH, finished)
    scheduler.run(feed, tick)
    return found
