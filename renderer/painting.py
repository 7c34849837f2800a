"""A painting: strokes with all that is needed to paint them, and the JSON file that holds one."""

import base64
import io
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import UsageError
from .brush import Brush
from .color import COLOR_SPACES
from .frames import Easel

FORMAT_VERSION = 1
MAX_SIDE = 16384  # a canvas this large takes 4 GB to paint


@dataclass(frozen=True, kw_only=True, eq=False)
class Painting:
    strokes: np.ndarray  # float32 [N,8]
    brush: Brush
    width: int
    height: int
    background: Sequence[float] = (1.0, 1.0, 1.0)
    color_space: str = "srgb"
    labels: np.ndarray | None = None  # uint8 [N], each stroke's region

    def __post_init__(self) -> None:
        if self.strokes.ndim != 2 or self.strokes.shape[1] != 8:
            raise UsageError("strokes must be a list of eight numbers each")
        if len(outside := np.flatnonzero(~((self.strokes >= 0) & (self.strokes <= 1)).all(axis=1))):
            raise UsageError(f"stroke {outside[0] + 1} has a number outside 0 to 1")
        if not all(isinstance(side, int) and 1 <= side <= MAX_SIDE for side in (self.width, self.height)):
            raise UsageError(f"width and height must be whole numbers from 1 to {MAX_SIDE}")
        if len(self.background) != 3 or not all(0 <= channel <= 1 for channel in self.background):
            raise UsageError("background must be three numbers from 0 to 1")
        if self.color_space not in COLOR_SPACES:
            raise UsageError(f"color_space must be {' or '.join(COLOR_SPACES)}")
        if self.labels is not None and self.labels.shape != (len(self.strokes),):
            raise UsageError("labels must have one entry for each stroke")

    def until(self, step: int) -> "Painting":
        """This painting as it was after `step` strokes."""
        return replace(
            self, strokes=self.strokes[:step], labels=None if self.labels is None else self.labels[:step]
        )

    def shape(self, size: int | None = None) -> tuple[int, int]:
        """(height, width), scaled to have `size` as the longer side."""
        if size is not None and not 1 <= size <= MAX_SIDE:
            raise UsageError(f"the size must be from 1 to {MAX_SIDE} pixels, not {size}")
        scale = size / max(self.width, self.height) if size else 1
        return max(1, round(self.height * scale)), max(1, round(self.width * scale))

    def easel(self, size: int | None = None) -> Easel:
        return Easel(self.strokes, self.brush, self.shape(size), self.background, self.color_space)

    def image(self, size: int | None = None) -> np.ndarray:
        """The finished canvas as uint8 [H,W,3] sRGB."""
        return self.easel(size).image_after(len(self.strokes))

    def to_json(self) -> str:
        head = {
            "format_version": FORMAT_VERSION,
            "brush": self.brush.name,
            "width": self.width,
            "height": self.height,
            "background": [float(channel) for channel in self.background],
            "color_space": self.color_space,
            "tip": None if self.brush.tip is None else base64.b64encode(self.brush.tip_png()).decode(),
            "labels": None if self.labels is None else self.labels.tolist(),
        }
        fields = "".join(f'  "{name}": {json.dumps(value)},\n' for name, value in head.items())
        # One stroke a line, each number in the fewest digits that give the same float32 back.
        strokes = ",\n".join(f"    [{', '.join(map(str, row))}]" for row in self.strokes.astype(np.float32))
        return f'{{\n{fields}  "strokes": [\n{strokes}\n  ]\n}}\n'

    @staticmethod
    def from_json(text: str | bytes, name: str = "the painting") -> "Painting":
        try:
            return _parse(json.loads(text))
        except KeyError as error:
            raise UsageError(f"cannot open {name}: it has no {error}") from error
        except (ValueError, TypeError, OverflowError) as error:
            raise UsageError(f"cannot open {name}: {error}") from error

    @staticmethod
    def load(path: str | PathLike[str]) -> "Painting":
        try:
            return Painting.from_json(Path(path).read_bytes(), str(path))
        except OSError as error:
            raise UsageError(f"cannot open {path}: {error.strerror}") from error


def _parse(fields: Any) -> Painting:
    if not isinstance(fields, dict):
        raise UsageError("it is not a painting file")
    if (version := fields["format_version"]) != FORMAT_VERSION:
        raise UsageError(f"it has format version {version}, and this Impasto reads version {FORMAT_VERSION}")
    strokes, labels = fields["strokes"], fields.get("labels")
    for number, stroke in enumerate(strokes, 1):
        if not isinstance(stroke, list) or len(stroke) != 8:
            raise UsageError(f"stroke {number} is not a list of eight numbers")
    if fields["brush"] == "tip" and fields.get("tip"):
        brush = Brush.from_png(io.BytesIO(base64.b64decode(fields["tip"])))
    else:
        brush = Brush.of(fields["brush"])
    return Painting(
        strokes=np.array(strokes, np.float32).reshape(-1, 8),
        labels=None if labels is None else np.array(labels, np.uint8),
        brush=brush,
        **{name: fields[name] for name in ("width", "height")},
        **{name: fields[name] for name in ("background", "color_space") if name in fields},
    )
