"""The three brushes, and a tip in the forms that the kernels read."""

import io
from dataclasses import dataclass, field
from functools import cache, cached_property
from os import PathLike
from typing import IO

import numpy as np
from PIL import Image

from ..errors import UsageError
from .bristles import bristle_tip

BRUSH_NAMES = ("round", "tip", "gaussian")  # in the order of the kernels' constants
MAX_TIP_SIDE = 2048  # the CPU kernels index a tip in float32; larger files are scaled down
MAX_TIP_PIXELS = 64_000_000


@dataclass(frozen=True, eq=False)
class Brush:
    name: str
    tip: np.ndarray | None = field(default=None, repr=False)  # uint8 [h,w], 255 paints; only for "tip"

    def __post_init__(self) -> None:
        if self.name not in BRUSH_NAMES:
            raise UsageError(f"unknown brush {self.name!r}: choose from {', '.join(BRUSH_NAMES)}")
        if self.name != "tip":
            if self.tip is not None:
                raise UsageError(f"the {self.name} brush takes no tip")
        elif self.tip is None:
            object.__setattr__(self, "tip", bristle_tip())
        elif self.tip.dtype != np.uint8 or self.tip.ndim != 2 or max(self.tip.shape) > MAX_TIP_SIDE:
            raise UsageError(f"a tip is a 2D uint8 array of at most {MAX_TIP_SIDE} pixels a side")
        elif not self.tip.any():
            raise UsageError("the tip is all black, so it would paint nothing: white paints")

    @staticmethod
    def of(brush: "Brush | str") -> "Brush":
        return brush if isinstance(brush, Brush) else _named(brush)

    @staticmethod
    def from_png(file: str | PathLike[str] | IO[bytes]) -> "Brush":
        """A tip from an image file. White paints; black and transparent pixels do not."""
        try:
            with Image.open(file) as image:
                if image.width * image.height > MAX_TIP_PIXELS:
                    raise ValueError(f"it has more than {MAX_TIP_PIXELS:,} pixels")
                tip = Image.fromarray(np.rint(_paint(image)).astype(np.uint8))
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
            raise UsageError(f"cannot read the tip {getattr(file, 'name', file)}: {error}") from error
        tip.thumbnail((MAX_TIP_SIDE, MAX_TIP_SIDE), Image.Resampling.BOX)
        return Brush("tip", np.array(tip))

    def tip_png(self) -> bytes:
        if self.tip is None:
            raise UsageError(f"the {self.name} brush has no tip")
        file = io.BytesIO()
        Image.fromarray(self.tip).save(file, "PNG")
        return file.getvalue()

    def blurred(self, side: int) -> "Brush":
        """This brush with a tip of at most `side` pixels, which does not alias on a small canvas."""
        if self.tip is None:
            return self
        height, width = self.tip.shape
        shape = (min(width, side), min(height, side))
        tip = np.array(Image.fromarray(self.tip).resize(shape, Image.Resampling.BOX))
        return Brush("tip", tip) if tip.any() else self

    @cached_property
    def kind(self) -> int:
        return BRUSH_NAMES.index(self.name)

    @cached_property
    def corners(self) -> np.ndarray:
        """int32 [h+3,w+3]: each cell's four corner texels as bytes, so that bilinear sampling is one load."""
        if self.tip is None:
            return np.zeros((1, 1), np.int32)
        t = np.pad(self.tip, 2).astype(np.uint32)
        cells = t[:-1, :-1] | t[:-1, 1:] << 8 | t[1:, :-1] << 16 | t[1:, 1:] << 24
        return np.ascontiguousarray(cells).view(np.int32)

    @cached_property
    def reach(self) -> tuple[float, float]:
        """Half-axes of an ellipse around all that the tip paints, in units of r."""
        if self.tip is None:
            return 1.0, 1.0
        (height, width), (rows, columns) = self.tip.shape, np.nonzero(self.tip)
        u = (np.abs(2 * columns + 1 - width) + 2) / width  # a texel spreads one texel each way
        v = (np.abs(2 * rows + 1 - height) + 2) / height
        scale = np.hypot(u / u.max(), v / v.max()).max()
        return float(scale * u.max()), float(scale * v.max())


@cache
def _named(name: str) -> Brush:
    return Brush(name)


def _paint(image: Image.Image) -> np.ndarray:
    """How much each pixel paints, from 0 to 255."""
    if image.mode.startswith("I"):
        return np.asarray(image, np.float32).clip(0, 65535) / 257
    grey, alpha = np.moveaxis(np.asarray(image.convert("RGBA").convert("LA"), np.float32), -1, 0)
    # Paint programs save a mark as black on transparent: its shape is the alpha alone.
    if alpha.min() < 255 and not grey[alpha > 0].any():
        return alpha
    return grey * alpha / 255
