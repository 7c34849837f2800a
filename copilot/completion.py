"""Stroke Completion (PaintCopilot 4.5.2), one stroke at a time."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from ..renderer.marks import Mark
from ..shards.boxes import size_columns
from ..training.trained import Trained
from .context import model_history, recoloured
from .lasso import Lasso
from .refit import Effort, Scene, refit

EFFORT = Effort(rounds=1, steps=16, pace=3.0, pixels=2e5, stamps=1)
DRAWS, LASSO_DRAWS = 8, 64  # of the next stroke; those on the canvas and in the lasso come first
ATTEMPTS = 3  # draws that are refined, until one brings the canvas closer to the target
FAINTEST, SMALLEST = 0.3, 1.0  # a draw's least pressure, and its least size in pixels


class Completion:
    def __init__(self, model: Trained, lasso: Lasso | None, temperature: float, seed: int) -> None:
        self._model, self._lasso, self._temperature = model, lasso, temperature
        self._generator, self._random = torch.Generator().manual_seed(seed), np.random.default_rng(seed)

    def next_mark(self, history: Sequence[Mark], latent: Tensor, scene: Scene) -> Mark:
        """The stroke to lay on `scene.under`."""
        tried = []
        for stamp in self._draws(history, latent, scene)[:ATTEMPTS]:
            clip = self._lasso and self._lasso.polygon
            drawn = Mark(self._placed(stamp, scene), self._model.brush, author="model", clip=clip)
            box = scene.around(drawn, 1)
            [mark] = refit([drawn], [1], scene, box, EFFORT)
            shape = mark.row.copy()
            if self._lasso and not self._lasso.holds(mark.stamps)[0]:
                shape[:2] = drawn.row[:2]
            mark = replace(drawn, shape=shape)
            tried.append((scene.judge([], box).error - scene.judge([mark], box).error, mark))
            if tried[-1][0] > 0:
                break
        return max(tried, key=lambda pair: pair[0])[1]

    def _draws(self, history: Sequence[Mark], latent: Tensor, scene: Scene) -> np.ndarray:
        model, spaces = self._model, (scene.color_space, self._model.card.color_space)
        stamps = model_history(history, model.network.config.history, model.brush, spaces).to(model.device)
        count = LASSO_DRAWS if self._lasso else DRAWS
        options = {"count": count, "temperature": self._temperature, "generator": self._generator}
        draws = model.network.sample(latent, stamps[None], **options)[0].cpu().numpy()
        allowed = (draws[:, 1::-1] * max(scene.under.shape) < scene.under.shape).all(1)
        if self._lasso:
            allowed &= self._lasso.holds(draws)
        return draws[np.argsort(~allowed, kind="stable")]

    def _placed(self, stamp: np.ndarray, scene: Scene) -> np.ndarray:
        """A draw made fit to start from: on the canvas, in the lasso, visible, and in the target's colour."""
        (height, width), unit = scene.under.shape, max(scene.under.shape)
        stamp, sizes, largest = stamp.copy(), size_columns(self._model.brush.name), 1.0
        stamp[:2] = np.minimum(stamp[:2], ((width - 0.5) / unit, (height - 0.5) / unit))
        if self._lasso:
            if not self._lasso.holds(stamp[None])[0]:
                stamp[:2] = self._lasso.anywhere(self._random)
            largest = float((self._lasso.bounds[2:] - self._lasso.bounds[:2]).max() / 2)
        stamp[sizes] = stamp[sizes].clip(min(SMALLEST / unit, largest), largest)
        if self._model.brush.name != "gaussian":
            stamp[2] = max(stamp[2], FAINTEST)
        # From a wrong colour, the quickest way down is for the stroke to fade and shrink.
        column, row, half = (int(value * unit) for value in (*stamp[:2], stamp[sizes].min() / 3))
        core = scene.target[max(row - half, 0) : row + half + 1, max(column - half, 0) : column + half + 1]
        stamp[5:] = recoloured(core.mean((0, 1)) / 255, "srgb", scene.color_space)
        return stamp
