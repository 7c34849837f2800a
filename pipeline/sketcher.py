"""One picture's way through Sketch & Paint: load, construct, sequence, measure, record."""

import dataclasses
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ..shards import Record
from ..shards.artworks import encode_artwork
from ..sketch_paint.contours import find_contours
from ..sketch_paint.easel import Easel
from ..sketch_paint.evolution import construct, sequence
from ..sketch_paint.metrics import METRIC_NAMES, measure
from ..sketch_paint.strokes import Artwork
from .portrait import Portrait, load_portrait
from .records import Input, Task
from .sketch_settings import SketchSettings
from .stopwatch import timed

_CHECK_SIDE = 64


@dataclass(frozen=True)
class Sketched:
    portrait: Portrait
    artwork: Artwork
    timings: dict[str, float]  # seconds by step


class Sketcher:
    """Loads PyTorch and the guides only for the settings that use them."""

    metrics: Sequence[str] = METRIC_NAMES
    steps: Sequence[str] = ("guides", "trace", "order", "measure", "encode")

    def __init__(self, settings: SketchSettings, device: str) -> None:
        cv2.setNumThreads(1)  # the job's parallelism is its workers
        self._settings, self._models, self._draw = settings, None, find_contours
        if settings.needs_guides or settings.sketch_weights:
            import torch

            torch.set_num_threads(1)
        if settings.needs_guides:
            from .guides import GuideModels

            self._models = GuideModels(settings, device)
        if settings.sketch_weights:
            from ..sketch_paint.network import LineNetwork

            self._draw = LineNetwork(settings.sketch_weights, device)

    def load(self, item: Input) -> Portrait:
        return load_portrait(item, self._settings, self._models)

    def make(self, batch: Sequence[tuple[Portrait, int]]) -> list[Sketched]:
        return [self._sketch(portrait, variant) for portrait, variant in batch]

    def _sketch(self, portrait: Portrait, variant: int) -> Sketched:
        settings, target, timings = self._settings, portrait.target, {}
        with timed(timings, "guides"):
            if self._models and settings.group == "regions" and portrait.maps is None:
                [portrait.maps] = self._models.estimate([target], [portrait.faces], [portrait.own_maps])
        with timed(timings, "trace"):
            artwork = construct(
                target,
                shapes=portrait.vectors and portrait.vectors.strokes(portrait.crop, target),
                treat_as=settings.treat_as,
                lines=settings.lines,
                sketcher=self._draw,
                background=settings.background,
            )
        with timed(timings, "order"):
            random = np.random.default_rng([zlib.crc32(target.data), variant, settings.seed])
            artwork = sequence(
                artwork,
                order=settings.order,
                proximity=settings.proximity,
                regions=portrait.maps and portrait.maps.regions,
                random=random if variant or settings.seed else None,
            )
        return Sketched(portrait, artwork, timings)

    def record(self, task: Task, made: Sketched) -> Record:
        with timed(made.timings, "measure"):
            easel = Easel(made.artwork)
            metrics = measure(made.artwork, easel, made.portrait.target)
        with timed(made.timings, "encode"):
            record = encode_artwork(
                key=task.key,
                source=task.input.source,
                split=task.split,
                variant=task.variant,
                metadata=task.input.metadata,
                crop=made.portrait.crop,
                target=made.portrait.target,
                artwork=made.artwork,
                easel=easel,
                metrics=metrics,
            )
        return dataclasses.replace(record, timings=made.timings)

    def check(self) -> None:
        blocks = np.random.default_rng(0).integers(256, size=(4, 4, 3), dtype=np.uint8)
        target = blocks.repeat(_CHECK_SIDE // 4, axis=0).repeat(_CHECK_SIDE // 4, axis=1)
        made = self._sketch(Portrait(target, [], (0, 0, _CHECK_SIDE, _CHECK_SIDE)), 0)
        self.record(Task(shard=0, index=0, split="train", key="k", variant=0, input=Input(location="")), made)
