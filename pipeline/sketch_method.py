"""Sketch & Paint as a job's `Method`: the driver's side."""

import math
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ..errors import UsageError
from ..shards.kinds import SKETCH_PAINT
from ..sketch_paint.strokes import STAGES
from .method import Maker
from .options import describe
from .sketch_settings import SketchSettings
from .stroke_method import WORKER_BYTES, anchored
from .system import require_opencv

_TIMEOUT = 120  # seconds at 512 x 512 pixels, or for an SVG file's curves
_BYTES, _NETWORK_BYTES, _PIXEL_BYTES = 4e8, 1.5e9, 250


class SketchMethod:
    kind = SKETCH_PAINT
    labels: Sequence[str] = STAGES
    files: Mapping[str, bytes] = {}

    def __init__(self, settings: SketchSettings) -> None:
        self._own = own = anchored(settings)
        self.settings: Mapping[str, Any] = describe(settings) | {
            "sketch_weights": bool(own.sketch_weights),
            "maps": bool(own.maps),
        }
        if own.proximity == math.inf:  # which JSON cannot hold
            self.settings = {**self.settings, "proximity": "inf"}
        if own.sketch_weights and not Path(own.sketch_weights).is_file():
            raise UsageError(f"--sketch-weights: no such file: {settings.sketch_weights}")
        self.locations: Sequence[str] = [path for path in (own.maps, own.sketch_weights) if path]
        self.max_megapixels = own.max_megapixels
        self.timeout = _TIMEOUT * max(1, own.size / 512) ** 2
        self.memory = WORKER_BYTES[own.guides] if own.needs_guides else _BYTES
        self.memory += _PIXEL_BYTES * own.size**2 + _NETWORK_BYTES * bool(own.sketch_weights)

    def prepare(self) -> Mapping[str, Any]:
        require_opencv()
        models: dict[str, Any] = {
            "tracer": {"name": "vtracer", "revision": version("vtracer"), "license": "MIT"}
        }
        if self._own.sketch_weights:
            from ..hub import Source
            from ..sketch_paint.network import LineNetwork

            LineNetwork(self._own.sketch_weights)  # a wrong file stops the job before it starts
            models["sketch"] = Source(Path(self._own.sketch_weights), "Chan et al. 2022").describe()
        if self._own.needs_guides:
            from .guides import prepare_models

            models |= prepare_models(self._own)
        return models

    def start(self, device: str) -> Maker:
        from .sketcher import Sketcher

        return Sketcher(self._own, device)
