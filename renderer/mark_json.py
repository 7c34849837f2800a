"""Marks as the entries of a painting file's `strokes`. Clips and further tips are stored once, in tables."""

import base64
import io
import json
import struct
from functools import lru_cache
from typing import Any

import numpy as np

from ..errors import UsageError
from .brush import MAX_TIP_SIDE, Brush
from .marks import Mark
from .polygon import Polygon
from .stylus import Pen, PenPath, numbers_json

MAX_TIPS = 64
_PNG_START = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"  # its width and height follow


@lru_cache(maxsize=MAX_TIPS)
def tip_text(brush: Brush) -> str | None:
    return None if brush.tip is None else base64.b64encode(brush.tip_png()).decode()


def tip_brush(text: str) -> Brush:
    png = base64.b64decode(text)
    if (
        not png.startswith(_PNG_START)
        or len(png) < 24
        or max(struct.unpack(">II", png[16:24])) > MAX_TIP_SIDE
    ):
        raise UsageError(f"cannot read the tip: it must be a PNG of at most {MAX_TIP_SIDE} pixels a side")
    file: Any = io.BytesIO(png)
    file.name = "in it"
    return Brush.from_png(file)


class MarkWriter:
    """Call `entry` for each mark, then `tables`."""

    def __init__(self, brush: Brush) -> None:
        self._brush = brush
        self._tips: dict[str | None, int] = {}
        self._clips: dict[Polygon, int] = {}

    def entry(self, mark: Mark) -> str:
        fields: dict[str, Any] = {"author": mark.author, "tool": mark.brush.name}
        if (tip := tip_text(mark.brush)) not in (None, tip_text(self._brush)):
            fields["tip"] = self._tips.setdefault(tip, len(self._tips))
        if mark.clip is not None:
            fields["clip"] = self._clips.setdefault(mark.clip, len(self._clips))
        if mark.refined:
            fields["refined"] = True
        if mark.path:
            pen = mark.path.pen
            fields |= {name: float(getattr(pen, name)) for name in ("size", "taper", "smoothing")}
            fields["color"] = [float(channel) for channel in pen.color]
            return f'{json.dumps(fields)[:-1]}, "samples": {mark.path.samples_json}}}'
        if fields == {"author": None, "tool": self._brush.name}:
            return numbers_json(mark.row)
        return f'{json.dumps(fields)[:-1]}, "stamp": {numbers_json(mark.row)}}}'

    def tables(self) -> list[str]:
        """Lines of the file's head."""
        clips = [numbers_json(clip.corners.ravel()) for clip in self._clips]
        tables = {"tips": [json.dumps(tip) for tip in self._tips], "clips": clips}
        return [f'  "{name}": [{", ".join(items)}],\n' for name, items in tables.items() if items]


class MarkReader:
    def __init__(self, brush: Brush, tips: list[str], clips: list[Any]) -> None:
        if len(tips) > MAX_TIPS:
            raise UsageError(f"it has more than {MAX_TIPS} tips")
        self._brush = brush
        self._tables = {"tip": [tip_brush(text) for text in tips], "clip": [Polygon.of(c) for c in clips]}

    def mark(self, number: int, entry: Any, label: int | None) -> Mark:
        if not isinstance(entry, dict) and not (isinstance(entry, list) and len(entry) == 8):
            raise UsageError(f"stroke {number} is not a list of eight numbers")
        try:
            return self._mark(entry if isinstance(entry, dict) else {"stamp": entry}, label)
        except KeyError as error:
            raise UsageError(f"stroke {number} has no {error}") from error
        except UsageError as error:
            raise UsageError(f"stroke {number}: {error}") from error
        except (ValueError, TypeError, OverflowError) as error:
            raise UsageError(f"stroke {number} has something else where numbers belong") from error

    def _mark(self, entry: dict[str, Any], label: int | None) -> Mark:
        tool = str(entry.get("tool", self._brush.name))
        brush = self._brush if tool == self._brush.name else Brush.of(tool)
        if tool == "tip":
            brush = self._look_up("tip", entry) or brush
        if "samples" in entry:
            optional = {name: entry[name] for name in ("taper", "smoothing") if name in entry}
            pen = Pen(size=entry["size"], color=tuple(entry["color"]), **optional)
            shape = PenPath(pen, entry["samples"])
            shape.trace  # noqa: B018 (a path that is too long fails here, with its number)
        else:
            shape = np.array(entry["stamp"], np.float32)
        author = entry.get("author", "artist" if "samples" in entry else None)
        clip, refined = self._look_up("clip", entry), bool(entry.get("refined"))
        return Mark(shape, brush, author=author, clip=clip, label=label, refined=refined)

    def _look_up(self, name: str, entry: dict[str, Any]) -> Any:
        if (index := entry.get(name)) is None:
            return None
        if not isinstance(index, int) or not 0 <= index < len(self._tables[name]):
            raise UsageError(f"{name} must be an index into the file's {name}s")
        return self._tables[name][index]
