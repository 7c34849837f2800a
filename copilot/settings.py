"""What a user may say about the workflows. Imports nothing heavy, since the flags come from here."""

from dataclasses import dataclass, fields
from typing import Any

from ..pipeline.options import convert, option

MAX_SIDE = 4096  # of a canvas that the copilot works on
MAX_COUNT, MAX_SEED = 10_000, 2**31 - 1


@dataclass(frozen=True, kw_only=True)
class AssistSettings:
    strength: float = option(0.3, "how far the artist's strokes may change, from 0 to 1", limits=(0, 1))
    count: int | None = option(
        None, "strokes to add (default: 50 to complete, the label's usual to inpaint)", limits=(1, MAX_COUNT)
    )
    refresh: int = option(
        12, "strokes between looks at the canvas; 1 looks at every stroke", limits=(1, MAX_COUNT)
    )
    temperature: float = option(1.0, "below 1, strokes are more typical and less varied", limits=(0, 2))
    seed: int = option(0, "seed of everything random", limits=(0, MAX_SEED))
    device: str = option("auto", "where the models run", choices=("auto", "cpu", "cuda"))


def _sides(text: str) -> tuple[int, int]:
    sides = text.lower().split("x")
    if len(sides) > 2 or not all(side.isdecimal() and 16 <= int(side) <= MAX_SIDE for side in sides):
        raise ValueError(f"N or WIDTHxHEIGHT, from 16 to {MAX_SIDE} pixels")
    return int(sides[0]), int(sides[-1])


@dataclass(frozen=True, kw_only=True)
class CanvasSettings:
    size: tuple[int, int] = option(
        (512, 512), "pixels of a new canvas", parse=_sides, show="{0[0]}x{0[1]}".format, metavar="N|WxH"
    )


DEFAULTS = AssistSettings()
COUNT = 50


def check(**values: Any) -> None:
    """Holds the Python API's arguments to the flags' limits."""
    for declared in fields(AssistSettings):
        if declared.name in values:
            convert(declared, values[declared.name])
