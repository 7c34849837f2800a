"""One portrait's way through the product: load, guide, fit, measure, record."""

import dataclasses
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, cast

import numpy as np

from ..renderer import Brush, render_image
from ..sbr_optimizer import METRIC_NAMES, Fitted, Subject, fit, measure
from ..shards import Record, encode_sample
from .devices import choose_device
from .guide_maps import GuideMaps
from .guide_settings import GuideSettings
from .guides import GuideModels, prepare_models
from .options import build, reject_unknown
from .portrait import ImageLike, Portrait, load_portrait
from .records import Input, Task
from .settings import PaintSettings
from .stopwatch import timed
from .stroke_method import brush_of

_CHECK_SIDE, _CHECK_STROKES = 64, 24


@dataclass(frozen=True)
class Painted:
    """A portrait and the strokes that paint it."""

    portrait: Portrait
    subject: Subject
    fitted: Fitted
    brush: Brush
    timings: dict[str, float]  # seconds by step

    @property
    def strokes(self) -> np.ndarray:
        """float32 [N,8], in painting order."""
        return self.fitted.strokes

    @property
    def labels(self) -> np.ndarray:
        """uint8 [N], each stroke's region."""
        return self.fitted.labels

    @property
    def target(self) -> np.ndarray:
        """uint8 [H,W,3], the cropped portrait."""
        return self.portrait.target

    @property
    def maps(self) -> GuideMaps:
        return cast(GuideMaps, self.portrait.maps)

    @cached_property
    def final(self) -> np.ndarray:
        """uint8 [H,W,3], the finished canvas."""
        fitted, (height, width, _) = self.fitted, self.target.shape
        return render_image(
            fitted.strokes, self.brush, (height, width), fitted.background, fitted.color_space
        )

    @cached_property
    def metrics(self) -> dict[str, float | None]:
        return measure(self.subject, self.fitted, self.brush)


class Painter:
    """The models and the brush, loaded once for any number of portraits."""

    metrics: Sequence[str] = METRIC_NAMES
    steps: Sequence[str] = ("guides", "fit", "measure", "encode")

    def __init__(self, settings: PaintSettings, brush: Brush, models: GuideModels, device: str) -> None:
        self.settings, self.brush, self.models, self.device = settings, brush, models, device

    def load(self, item: Input) -> Portrait:
        return load_portrait(item, self.settings, self.models)

    def make(self, batch: Sequence[tuple[Portrait, int]]) -> list[Painted]:
        """Paints portraits, each as the variant given with it, in one batch."""
        settings, timings = self.settings, {}
        with timed(timings, "guides", shared_by=len(batch)):
            self._guide([portrait for portrait, _ in batch])
        subjects = [self._subject(portrait, variant) for portrait, variant in batch]
        with timed(timings, "fit", shared_by=len(batch)):
            fits = fit(
                subjects,
                self.brush,
                recipe=settings.recipe,
                order=settings.order,
                effort=settings.effort,
                device=self.device,
                background=settings.background,
            )
        return [
            Painted(portrait, subject, fitted, self.brush, dict(timings))
            for (portrait, _), subject, fitted in zip(batch, subjects, fits, strict=True)
        ]

    def record(self, task: Task, made: Painted) -> Record:
        with timed(made.timings, "measure"):
            metrics = made.metrics
        with timed(made.timings, "encode"):
            record = encode_sample(
                key=task.key,
                source=task.input.source,
                split=task.split,
                variant=task.variant,
                metadata=task.input.metadata,
                crop=made.portrait.crop,
                target=made.target,
                maps=made.maps,
                fitted=made.fitted,
                brush=self.brush,
                metrics=metrics,
            )
        return dataclasses.replace(record, timings=made.timings)

    def check(self) -> None:
        tiny = dataclasses.replace(self.settings, strokes=(_CHECK_STROKES, _CHECK_STROKES))
        painter = Painter(tiny, self.brush, self.models, self.device)
        target = np.random.default_rng(0).integers(256, size=(_CHECK_SIDE, _CHECK_SIDE, 3), dtype=np.uint8)
        [painted] = painter.make([(Portrait(target, [], (0, 0, _CHECK_SIDE, _CHECK_SIDE)), 0)])
        painter.record(
            Task(shard=0, index=0, split="train", key="k", variant=0, input=Input(location="")), painted
        )

    def _guide(self, portraits: list[Portrait]) -> None:
        if new := list({id(p): p for p in portraits if p.maps is None}.values()):
            found = self.models.estimate(
                [p.target for p in new], [p.faces for p in new], [p.own_maps for p in new]
            )
            for portrait, maps in zip(new, found, strict=True):
                portrait.maps = maps

    def _subject(self, portrait: Portrait, variant: int) -> Subject:
        # From the seed, the variant and the pixels alone: not the name, the batch or the worker.
        random = np.random.default_rng([zlib.crc32(portrait.target.data), variant, self.settings.seed])
        maps, (fewest, most) = cast(GuideMaps, portrait.maps), self.settings.strokes
        return Subject(
            target=portrait.target,
            regions=maps.regions,
            variance=maps.variance,
            attention=maps.attention,
            num_strokes=int(random.integers(fewest, most, endpoint=True)),
            seed=int(random.integers(2**31)),
        )


def paint(image: ImageLike, *, variant: int = 0, device: str = "auto", **settings: Any) -> Painted:
    """Paints one image in this process, as `generate` would.

    `image` is a path or URL, an open file, a Pillow image or a uint8 array, and `settings` are
    `generate`'s flags, such as `brush="round", strokes=200`. The models stay loaded for the next
    call. Raises `UsageError` if the image cannot be read or the settings leave it out.
    """
    reject_unknown(settings, [PaintSettings])
    chosen = build(PaintSettings, settings)
    brush, device = brush_of(chosen), choose_device(device)
    models = _models(build(GuideSettings, vars(chosen)), device)
    portrait = load_portrait(image, chosen, models)
    [painted] = Painter(chosen, brush, models, device).make([(portrait, variant)])
    return painted


@lru_cache(maxsize=1)
def _models(settings: GuideSettings, device: str) -> GuideModels:
    prepare_models(settings)
    return GuideModels(settings, device)
