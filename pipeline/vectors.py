"""An SVG file as a picture that can be cropped and resized like any other."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO

import numpy as np

from ..errors import UsageError
from ..sketch_paint.strokes import Strokes
from ..sketch_paint.svg_reader import MAX_BYTES, Document, is_svg
from .images import Box, canvas_size
from .outcomes import Failed

_SIDE = 4096  # the longer one that it counts as having, since its own units may be of any size
_HEADER_BYTES = 1024


class VectorPicture:
    """Raises `Failed`."""

    def __init__(self, data: bytes, background: Sequence[float]) -> None:
        with _reading():
            self._document, self._background = Document(data), background
        scale = _SIDE / max(self._document.size)
        width, height = (max(1, round(side * scale)) for side in self._document.size)
        self.size, self.whole = (width, height), (0, 0, width, height)

    def overview(self, side: int) -> np.ndarray:
        return self.resized(self.whole, canvas_size(self.whole, side))

    def resized(self, box: Box, size: tuple[int, int]) -> np.ndarray:
        with _reading():
            return self._document.picture(self._in_units(box), size, self._background)

    def strokes(self, box: Box, target: np.ndarray) -> Strokes | None:
        """The file's own curves on the canvas, or None if `target` shows more than they can carry."""
        return self._document.strokes(self._in_units(box), target, self._background)

    def _in_units(self, box: Box) -> list[float]:
        return [edge * self._document.size[i % 2] / self.size[i % 2] for i, edge in enumerate(box)]


def open_vectors(file: IO[bytes], background: Sequence[float] = (1.0, 1.0, 1.0)) -> VectorPicture | None:
    """None if the file is no SVG."""
    file.seek(0)
    header = file.read(_HEADER_BYTES)
    return VectorPicture(header + file.read(MAX_BYTES), background) if is_svg(header) else None


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise Failed(f"unreadable: not a sound SVG file: {error}") from None
