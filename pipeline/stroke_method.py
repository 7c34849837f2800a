"""Painting portraits with strokes, as a job's `Method`: the driver's side, which loads no model."""

import dataclasses
import hashlib
import os
from collections.abc import Mapping, Sequence
from typing import Any

from ..errors import UsageError
from ..renderer.brush import Brush
from ..segmentation import LABELS
from ..shards.description import TIP
from .locations import absolute, kind_of
from .method import Maker
from .options import describe
from .settings import PaintSettings
from .sketch_settings import Settings

_TIMEOUT = 120  # seconds, at 400 strokes on 512 x 512 pixels; some hundred times what that takes
WORKER_BYTES = {"open": 1.5e9, "paper": 2.2e9}  # by --guides


def brush_of(settings: PaintSettings) -> Brush:
    return Brush.from_png(os.path.expanduser(settings.tip)) if settings.tip else Brush.of(settings.brush)


def anchored(settings: Settings) -> Settings:
    """With absolute paths, since workers on other nodes start in other folders."""
    paths = {
        f.name: getattr(settings, f.name) for f in dataclasses.fields(settings) if f.metadata.get("location")
    }
    paths = {name: absolute(path) for name, path in paths.items() if isinstance(path, str)}
    if (maps := paths.get("maps")) and kind_of(maps) != "directory":
        raise UsageError(f"--maps: no such folder: {settings.maps}")
    return dataclasses.replace(settings, **paths)


class StrokeMethod:
    kind = "strokes"
    labels: Sequence[str] = LABELS

    def __init__(self, settings: PaintSettings) -> None:
        self._paint = anchored(settings)
        maps = self._paint.maps
        self._brush = brush = brush_of(settings)
        tip = (
            None
            if brush.tip is None
            else hashlib.sha256(repr(brush.tip.shape).encode() + brush.tip.tobytes())
        )
        self.settings: Mapping[str, Any] = describe(settings) | {
            "tip": tip and f"sha256:{tip.hexdigest()[:16]}",
            "maps": bool(maps),
        }
        self.files: Mapping[str, bytes] = {TIP: brush.tip_png()} if tip else {}
        self.locations: Sequence[str] = [maps] if maps else []
        self.memory = WORKER_BYTES[settings.guides]
        self.max_megapixels = settings.max_megapixels
        self.timeout = _TIMEOUT * max(1, settings.size / 512) ** 2 * max(1, settings.strokes[1] / 400)

    def prepare(self) -> Mapping[str, Any]:
        from .guides import prepare_models

        return prepare_models(self._paint)

    def start(self, device: str) -> Maker:
        import torch

        from .guides import GuideModels
        from .painter import Painter

        # Sums must not depend on the number of threads, and other workers use the other cores.
        torch.set_num_threads(1)
        return Painter(self._paint, self._brush, GuideModels(self._paint, device), device)
