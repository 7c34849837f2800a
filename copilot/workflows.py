"""The four workflows of PaintCopilot 4.5. Each takes a painting and returns a new one."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count as counting
from itertools import islice
from threading import Event, Lock
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageOps

from ..errors import UsageError
from ..renderer.marks import Mark, politely
from ..renderer.painting import Painting
from ..renderer.stylus import Pen, PenPath
from ..training.inference import fill_region, predict_target
from ..training.settings import MODELS
from .canvases import Canvases, check_size
from .completion import Completion
from .context import recoloured
from .files import load_reference
from .lasso import Lasso
from .models import Models
from .refit import Effort, Scene, refit
from .settings import COUNT, DEFAULTS, check

HISTORY = Effort(rounds=3, steps=30, pace=1.0, pixels=8e6, stamps=50_000)
BRUSH = Effort(rounds=3, steps=6, pace=3.0, pixels=3e5, stamps=1000)
REGION = Effort(rounds=2, steps=15, pace=3.0, pixels=1e6, stamps=1000)


class Step(NamedTuple):
    mark: Mark
    target: np.ndarray  # what it was refined toward; the same array until the next refresh


class Copilot:
    """`reference`, an image file or a uint8 [H,W,3] array, stands in for the predicted target.

    A `lasso` is a polygon in canvas units, as pairs or as a flat list. No pixel outside it changes.
    """

    def __init__(
        self,
        models: str | os.PathLike[str] | None = None,
        reference: str | os.PathLike[str] | np.ndarray | None = None,
        device: str = DEFAULTS.device,
    ) -> None:
        check(device=device)
        self.models, self.canvases = Models(models, device), Canvases()
        self.reference = load_reference(reference) if isinstance(reference, str | os.PathLike) else reference
        self._latest: tuple[np.ndarray, np.ndarray] | None = None  # a canvas, and its predicted target
        self._predicting = Lock()
        self._fitted: tuple[np.ndarray, np.ndarray] | None = None  # a reference, and it at a canvas's size

    def warm_up(self) -> None:
        """Loads the kernels and whichever models there are, so that no workflow's first use is slow."""
        line = PenPath(Pen(size=0.1, color=(0, 0, 0)), np.array([[0, 0, 1, 0], [1, 1, 1, 1]]))
        trial = Painting.blank(16, 16)
        trial = trial.with_history([Mark(line, trial.brush)])
        self.brush(trial, target=trial.ground().image())
        for name in MODELS:
            if name in self.models:
                self.models[name]

    def target(self, painting: Painting) -> np.ndarray:
        """The picture that the painting is heading for: uint8 [H,W,3] at the canvas's size."""
        check_size(painting)
        if (reference := self.reference) is not None:
            return self._fit(reference, painting)
        self.models["target"]  # a missing model is named before any work is done
        return self._predict(self.canvases.surface(painting).image())

    def optimize(
        self,
        painting: Painting,
        strength: float = DEFAULTS.strength,
        lasso: Any = None,
        target: np.ndarray | None = None,
        stop: Event | None = None,
    ) -> Painting:
        """Refits the whole history. `strength` bounds every stroke but the model's own."""
        check(strength=strength)
        strengths = [1.0 if mark.author == "model" else strength for mark in painting.history]
        return self._refit(painting, strengths, lasso, target, HISTORY, stop)

    def brush(
        self,
        painting: Painting,
        strength: float = DEFAULTS.strength,
        lasso: Any = None,
        target: np.ndarray | None = None,
    ) -> Painting:
        """Refines the last stroke on a crop around it."""
        check(strength=strength)
        return self._refit(painting, [0.0] * (len(painting.history) - 1) + [strength], lasso, target, BRUSH)

    def complete(self, painting: Painting, count: int = COUNT, **options: Any) -> Painting:
        """Adds `count` strokes. The options are those of `steps`."""
        check(count=count)
        marks = [step.mark for step in islice(self.steps(painting, **options), count)]
        return painting.with_history([*painting.history, *marks])

    def steps(
        self,
        painting: Painting,
        lasso: Any = None,
        refresh: int = DEFAULTS.refresh,
        temperature: float = DEFAULTS.temperature,
        seed: int = DEFAULTS.seed,
    ) -> Iterator[Step]:
        """Completion without end. The latent and the target are made anew every `refresh` strokes."""
        check(refresh=refresh, temperature=temperature, seed=seed)
        region, model = _lasso(lasso, painting), self.models["stroke"]
        completion, target = Completion(model, region, temperature, seed), self.target(painting)
        history, surface = list(painting.history), self.canvases.surface(painting)
        for look in counting():
            canvas = surface.image()
            if look and self.reference is None:
                target = self._predict(canvas)
            latent, scene = model.latent(canvas), Scene(surface, target, painting.color_space)
            for _ in range(refresh):
                history.append(completion.next_mark(history, latent, scene))
                surface.paint(history[-1:])
                yield Step(history[-1], target)

    def inpaint(
        self, painting: Painting, lasso: Any, label: str, count: int | None = None, seed: int = DEFAULTS.seed
    ) -> Painting:
        """Fills the lasso with a region's strokes. With a reference, they are then refitted toward it."""
        check(count=count, seed=seed)
        if (region := _lasso(lasso, painting)) is None:
            raise UsageError("inpainting needs a lasso")
        model = self.models["region"]
        stamps = fill_region(model, label, region.bounds, count, seed)
        stamps[:, 5:] = recoloured(stamps[:, 5:], model.card.color_space, painting.color_space)
        common = {"author": "model", "clip": region.polygon, "label": model.card.labels.index(label)}
        marks = [Mark(stamp, model.brush, **common) for stamp in stamps]
        if self.reference is not None:
            scene = Scene(self.canvases.surface(painting), self.target(painting), painting.color_space)
            marks = refit(marks, [1] * len(marks), scene, region.box, REGION)
        return painting.with_history([*painting.history, *marks])

    def _refit(
        self,
        painting: Painting,
        strengths: Sequence[float],
        lasso: Any,
        target: np.ndarray | None,
        effort: Effort,
        stop: Event | None = None,
    ) -> Painting:
        """`painting` itself, unless the refit brings its true render closer to the target."""
        history, region = painting.history, _lasso(lasso, painting)
        if not history:
            raise UsageError("the painting has no strokes to refine")
        target = self.target(painting) if target is None else self._fit(target, painting)
        if region:
            strengths = [
                s and s * region.encloses(mark) for s, mark in zip(strengths, politely(history), strict=True)
            ]
        if not any(strengths):
            return painting
        first = int(np.flatnonzero(strengths)[0])
        scene, old = (
            Scene(self.canvases.surface(painting, first), target, painting.color_space),
            history[first:],
        )
        strengths, marks, box = strengths[first:], old, scene.under.whole
        if region:
            pairs = zip(old, strengths, strict=True)
            marks = [replace(m, clip=region.polygon) if s and m.clip is None else m for m, s in pairs]
        if len(old) == 1 or region:
            box = region.box if region else scene.around(old[0], strengths[0])
        fitted = refit(marks, strengths, scene, box, effort, stop)
        new = (was if now is given else now for was, given, now in zip(old, marks, fitted, strict=True))
        return painting if fitted == list(marks) else painting.with_history([*history[:first], *new])

    def _predict(self, canvas: np.ndarray) -> np.ndarray:
        with self._predicting:  # so that a second thread takes the first one's result
            if self._latest is None or not np.array_equal(self._latest[0], canvas):
                self._latest = canvas, predict_target(self.models["target"], canvas)
            return self._latest[1]

    def _fit(self, picture: np.ndarray, painting: Painting) -> np.ndarray:
        """Scaled to cover the canvas, and cropped about its centre."""
        if picture.dtype != np.uint8 or picture.ndim != 3 or picture.shape[2] != 3 or not picture.size:
            raise UsageError("a reference or target is a uint8 array of the shape [H, W, 3]")
        if picture.shape[:2] == painting.shape():
            return picture
        fitted = self._fitted
        if fitted is None or fitted[0] is not picture or fitted[1].shape[:2] != painting.shape():
            size = (painting.width, painting.height)
            image = ImageOps.fit(Image.fromarray(picture), size, Image.Resampling.LANCZOS)
            fitted = self._fitted = picture, np.asarray(image)
        return fitted[1]


def _lasso(corners: Any, painting: Painting) -> Lasso | None:
    check_size(painting)
    return None if corners is None else Lasso(corners, painting.shape())
