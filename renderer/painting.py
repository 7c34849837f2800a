"""A painting: strokes with all that is needed to paint them, and the JSON file that holds one."""

import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import UsageError
from .brush import Brush
from .color import COLOR_SPACES
from .frames import Easel
from .mark_json import MarkReader, MarkWriter, tip_brush, tip_text
from .marks import Mark, politely
from .surface import MarkEasel, Surface

FORMAT_VERSION = 1
MAX_SIDE = 16384  # a canvas this large takes 4 GB to paint
MAX_STROKES, MAX_SAMPLES, MAX_STAMPS = 500_000, 4_000_000, 30_000_000  # of a whole painting
MAX_BYTES = 512 << 20  # more than a painting within those limits takes
_TOO_MUCH = (
    f"a painting holds at most {MAX_STROKES:,} strokes, {MAX_SAMPLES:,} samples and {MAX_STAMPS:,} stamps"
)


@dataclass(frozen=True, kw_only=True, eq=False)
class Painting:
    """`strokes` has a row for each mark of `history`. For a path, that is only its middle stamp."""

    strokes: np.ndarray  # float32 [N,8]
    brush: Brush
    width: int
    height: int
    background: Sequence[float] = (1.0, 1.0, 1.0)
    color_space: str = "srgb"
    labels: np.ndarray | None = None  # uint8 [N], each stroke's region
    marks: tuple[Mark, ...] | None = None  # set by `with_history`

    def __post_init__(self) -> None:
        if self.strokes.ndim != 2 or self.strokes.shape[1] != 8:
            raise UsageError("strokes must be a list of eight numbers each")
        if len(outside := np.flatnonzero(~((self.strokes >= 0) & (self.strokes <= 1)).all(axis=1))):
            raise UsageError(f"stroke {outside[0] + 1} has a number outside 0 to 1")
        if not all(type(side) is int and 1 <= side <= MAX_SIDE for side in (self.width, self.height)):
            raise UsageError(f"width and height must be whole numbers from 1 to {MAX_SIDE}")
        if len(self.background) != 3 or not all(0 <= channel <= 1 for channel in self.background):
            raise UsageError("background must be three numbers from 0 to 1")
        if self.color_space not in COLOR_SPACES:
            raise UsageError(f"color_space must be {' or '.join(COLOR_SPACES)}")
        if self.labels is not None and self.labels.shape != (len(self.strokes),):
            raise UsageError("labels must have one entry for each stroke")
        if self.marks is not None and len(self.marks) != len(self.strokes):
            raise UsageError("this painting's strokes come from its history: change them with `with_history`")

    @staticmethod
    def blank(width: int = 512, height: int = 512, brush: Brush | str = "tip", **ground: Any) -> "Painting":
        """`ground` is `background` and `color_space`."""
        nothing = np.empty((0, 8), np.float32)
        return Painting(strokes=nothing, brush=Brush.of(brush), width=width, height=height, **ground)

    @cached_property
    def history(self) -> tuple[Mark, ...]:
        if self.marks is not None:
            return self.marks
        labels = [None] * len(self.strokes) if self.labels is None else self.labels.tolist()
        return tuple(Mark(row, self.brush, label=x) for row, x in zip(self.strokes, labels, strict=True))

    def with_history(self, history: Iterable[Mark]) -> "Painting":
        """This canvas with other marks on it."""
        marks, samples, stamps = [], 0, 0
        for mark in history:  # which may be reading a file, and is stopped as soon as it is too much
            marks.append(mark)
            if path := mark.path:
                samples, stamps = samples + len(path.samples), stamps + len(path.trace)
            if len(marks) > MAX_STROKES or samples > MAX_SAMPLES or stamps > MAX_STAMPS:
                raise UsageError(_TOO_MUCH)
        labels = [mark.label for mark in marks]
        plain = all(mark.is_plain and mark.brush is self.brush for mark in marks)
        painting = replace(
            self,
            strokes=np.array([mark.row for mark in politely(marks)], np.float32).reshape(-1, 8),
            labels=None if None in labels or not labels else np.array(labels, np.uint8),
            marks=None if plain else tuple(marks),
        )
        vars(painting)["history"] = tuple(marks)  # the very same marks, even if plain
        return painting

    def until(self, step: int) -> "Painting":
        """This painting as it was after `step` strokes."""
        if self.marks is not None:
            return self.with_history(self.marks[:step])
        return replace(
            self, strokes=self.strokes[:step], labels=None if self.labels is None else self.labels[:step]
        )

    def shape(self, size: int | None = None) -> tuple[int, int]:
        """(height, width), scaled to have `size` as the longer side."""
        if size is not None and not 1 <= size <= MAX_SIDE:
            raise UsageError(f"the size must be from 1 to {MAX_SIDE} pixels, not {size}")
        scale = size / max(self.width, self.height) if size else 1
        return max(1, round(self.height * scale)), max(1, round(self.width * scale))

    def ground(self, size: int | None = None) -> Surface:
        """The canvas before the first stroke."""
        return Surface(self.shape(size), self.background, self.color_space)

    def easel(self, size: int | None = None) -> Easel | MarkEasel:
        if self.marks is not None:
            return MarkEasel(self.marks, self.ground(size))
        return Easel(self.strokes, self.brush, self.shape(size), self.background, self.color_space)

    def image(self, size: int | None = None) -> np.ndarray:
        """The finished canvas as uint8 [H,W,3] sRGB."""
        return self.easel(size).image_after(len(self.strokes))

    def to_json(self, **notes: Any) -> str:
        """`notes` are further top-level fields, which readers ignore."""
        writer = MarkWriter(self.brush)
        entries = ",\n".join(f"    {writer.entry(mark)}" for mark in politely(self.history))
        labels = [mark.label for mark in self.history]
        head = {
            "format_version": FORMAT_VERSION,
            "brush": self.brush.name,
            "width": self.width,
            "height": self.height,
            "background": [float(channel) for channel in self.background],
            "color_space": self.color_space,
            "tip": tip_text(self.brush),
            "labels": labels if any(label is not None for label in labels) else None,
        }
        lines = [f'  "{name}": {json.dumps(value)},\n' for name, value in (head | notes).items()]
        return f'{{\n{"".join(lines + writer.tables())}  "strokes": [\n{entries}\n  ]\n}}\n'

    @staticmethod
    def from_json(text: str | bytes, name: str = "the painting") -> "Painting":
        try:
            # Counted first, since an empty list takes twenty times its text's memory.
            lists = sum(text.count(c) if isinstance(text, str) else text.count(c.encode()) for c in "[{")
            if lists > 2 * MAX_SAMPLES:
                raise UsageError(_TOO_MUCH)
            with np.errstate(over="ignore"):  # a number too large for float32 is refused as infinite
                return _parse(json.loads(text))
        except KeyError as error:
            raise UsageError(f"cannot open {name}: it has no {error}") from error
        except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
            raise UsageError(f"cannot open {name}: it is not JSON ({error})") from error
        except (ValueError, TypeError, OverflowError) as error:
            raise UsageError(f"cannot open {name}: {error}") from error

    @staticmethod
    def load(path: str | PathLike[str]) -> "Painting":
        try:
            with Path(path).expanduser().open("rb") as file:
                too_large = os.fstat(file.fileno()).st_size > MAX_BYTES
                if too_large or len(text := file.read(MAX_BYTES + 1)) > MAX_BYTES:
                    raise UsageError(f"cannot open {path}: a painting file is at most {MAX_BYTES >> 20} MB")
        except OSError as error:
            raise UsageError(f"cannot open {path}: {error.strerror}") from error
        return Painting.from_json(text, str(path))


def _parse(fields: Any) -> Painting:
    if not isinstance(fields, dict):
        raise UsageError("it is not a painting file")
    if fields.get("kind") == "sketch-paint":
        raise UsageError("it holds sketch-paint's vector shapes, not brush strokes")
    if (version := fields["format_version"]) != FORMAT_VERSION:
        raise UsageError(f"it has format version {version!r:.20}, and this Impasto reads {FORMAT_VERSION}")
    entries, labels = fields["strokes"], fields.get("labels")
    if not isinstance(entries, list) or len(entries) > MAX_STROKES:
        raise UsageError(f"strokes must be a list of at most {MAX_STROKES:,}")
    labels = [None] * len(entries) if labels is None else labels
    if len(labels) != len(entries) or not all(x is None or type(x) is int and 0 <= x < 256 for x in labels):
        raise UsageError("labels must have a whole number from 0 to 255, or null, for each stroke")
    own_tip = fields["brush"] == "tip" and fields.get("tip")
    blank = Painting.blank(
        brush=tip_brush(own_tip) if own_tip else Brush.of(fields["brush"]),
        **{name: fields[name] for name in ("width", "height")},
        **{name: fields[name] for name in ("background", "color_space") if name in fields},
    )
    reader = MarkReader(blank.brush, fields.get("tips") or [], fields.get("clips") or [])
    return blank.with_history(map(reader.mark, count(1), entries, labels))
