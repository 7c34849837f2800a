"""Moves marks toward a target, within bounds, with the renderer's gradients and the optimiser's Adam."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from threading import Event
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ..renderer import Brush, render
from ..renderer.color import to_srgb
from ..renderer.frames import Box
from ..renderer.marks import Mark, politely, runs
from ..renderer.surface import NOWHERE, Surface, area, outer_radii
from ..sbr_optimizer.adam import Adam
from ..sbr_optimizer.level import TIP_DETAIL
from ..sbr_optimizer.refined import RATES
from .handles import GROWTH, SHIFT, Handles

LONGEST_STRIDE = 5  # a quarter of a radius between stamps; any further and a path shows its beads
SMALLEST_SIDE = 16  # pixels of a reduced crop
_RUN_COST = 3  # a call of the renderer costs as much as painting its canvas this many times
_CAUTION = (0.15,) * 5 + (0.5,) * 3  # on each number's rate after a failed round; colours mislead least


@dataclass(frozen=True, kw_only=True)
class Effort:
    rounds: int
    steps: int  # in a round
    pace: float  # Adam's rates, over those of the dataset's recipe; they then fall to zero
    pixels: float  # painted in a step, at most; beyond that the fit runs on a reduced canvas
    stamps: int  # and beyond this many, on some of each path's stamps


class Verdict(NamedTuple):
    error: int  # Σ (canvas - target)² in 8-bit levels
    values: np.ndarray  # float32 [3,h,w]


@dataclass(frozen=True, eq=False)
class Scene:
    """What marks are painted on, and what they should come to look like."""

    under: Surface
    target: np.ndarray  # uint8 [H,W,3]
    color_space: str

    def around(self, mark: Mark, strength: float) -> Box:
        """A box that holds `mark` wherever a refit may take it."""
        discs = np.zeros((len(mark.stamps), 8), np.float32)
        discs[:, :2] = mark.stamps[:, :2]
        discs[:, 3] = outer_radii(mark.stamps, mark.brush) * GROWTH**strength + SHIFT * strength
        return self.under.box(discs, Brush.of("round"))

    def judge(self, marks: Sequence[Mark], box: Box) -> Verdict:
        """What a replay of `marks` would show in `box`."""
        # A lone mark is judged in a box that holds it, which spares a copy of the whole canvas.
        surface, blank = (self.under, self.under.patch(box)) if len(marks) <= 1 else (self.under.copy(), None)
        surface.paint(marks)
        difference = surface.image(box).astype(np.int32) - self.target[area(box)]
        verdict = Verdict(int(np.square(difference).sum(dtype=np.int64)), surface.values(box))
        if blank:
            surface.restore(blank)
        return verdict


def refit(
    marks: Sequence[Mark],
    strengths: Sequence[float],
    scene: Scene,
    box: Box,
    effort: Effort,
    stop: Event | None = None,
) -> list[Mark]:
    """The marks, each changed by at most its strength, and no further from the target within `box`.

    Adam descends a cheap likeness of the canvas. After each round, the true canvas decides whether the
    round counts, and corrects the likeness for the next.
    """
    if box == NOWHERE or not any(strengths):
        return list(marks)
    total = sum(len(mark.stamps) for mark in politely(marks))
    handles = Handles(marks, min(math.ceil(total / effort.stamps), LONGEST_STRIDE))
    crop, unit = _Crop(handles, scene, box, effort.pixels), max(scene.under.shape)
    extent = (scene.under.shape[1] / unit, scene.under.shape[0] / unit)
    floor, ceiling = handles.bounds(strengths, extent)

    # The brushes' columns mean different things, so each has an Adam of its own.
    names, adams = np.repeat([mark.brush.name for mark in marks], handles.row_counts), []
    for name in dict.fromkeys(mark.brush.name for mark in marks):
        own = torch.from_numpy(np.flatnonzero(names == name))
        adam = Adam(Brush.of(name), RATES[name], torch.tensor([[extent]]), len(own), unit)
        adam.aim(handles.start[None, own], torch.ones(1, len(own), 1, dtype=torch.bool))
        adam.confine(floor[None, own], ceiling[None, own])
        adams.append((own, adam))

    def descend(rows: Tensor, pace: Tensor) -> Tensor:
        for step in range(effort.steps):
            if stop and stop.is_set():
                break
            with torch.enable_grad():
                loss = crop.loss(handles.stamps(moving := rows.clone().requires_grad_()))
                [gradient] = torch.autograd.grad(loss, moving)
            stepped, scale = rows.clone(), effort.pace * (1 - step / effort.steps)
            for own, adam in adams:
                stepped[own] = adam.step(rows[None, own], gradient[None, own], scale)[0]
            rows = rows.lerp(stepped, pace).clamp(floor, ceiling)
        return rows

    best, rows, verdict, pace = list(marks), handles.start, scene.judge(marks, box), torch.ones(8)
    for _ in range(effort.rounds):
        crop.calibrate(handles.stamps(rows), verdict.values)
        tried = descend(rows, pace)
        if stop and stop.is_set():
            break
        if (new := scene.judge(moved := handles.moved(tried), box)).error < verdict.error:
            best, rows, verdict = moved, tried, new
        else:
            pace = pace * torch.tensor(_CAUTION)
    return best


class _Crop:
    """The squared sRGB error of stamps within a box, at the finest scale that `pixels` pays for."""

    def __init__(self, handles: Handles, scene: Scene, box: Box, pixels: float) -> None:
        grouped, shape = list(runs(handles.marks)), scene.under.shape
        ends = np.cumsum([len(run) for _, _, run in grouped])
        self._counts = np.diff(handles.stamp_counts.cumsum()[ends - 1], prepend=0).tolist()
        sides, unit = (box[2] - box[0], box[3] - box[1]), max(shape)
        painted = sum(
            (math.pi * (unit * outer_radii(stamps.numpy(), brush)) ** 2).clip(max=math.prod(sides)).sum()
            for (brush, _, _), stamps in zip(grouped, handles.base.split(self._counts), strict=True)
        )
        cost = painted + _RUN_COST * len(grouped) * math.prod(sides)
        shrink = max(min(math.ceil(math.sqrt(cost / pixels)), max(sides) // SMALLEST_SIDE), 1)

        self._shrink, reduced = shrink, self._reduced
        self._under = reduced(scene.under.values(box))
        self._target = reduced(scene.target[area(box)].transpose(2, 0, 1)) / 255
        self._linear = scene.color_space == "linear"
        brushes, clips = {run[0] for run in grouped}, {run[1] for run in grouped}
        masks = {clip: reduced(clip.mask(shape)[area(box)][None]) for clip in clips if clip}
        tips = {b: b.blurred(max(int(unit / shrink * TIP_DETAIL), 8)) if shrink > 1 else b for b in brushes}
        self._runs = [(tips[brush], masks[clip] if clip else None) for brush, clip, _ in grouped]

        # From the canvas's units to the crop's. Only a Gaussian's third number is a length.
        zoom = unit / (shrink * max(self._under.shape[1:]))
        is_gaussian = np.repeat([brush.name == "gaussian" for brush, _, _ in grouped], self._counts)
        self._scale = torch.tensor([zoom, zoom, 1, zoom, 1, 1, 1, 1]).repeat(len(is_gaussian), 1)
        self._scale[torch.from_numpy(is_gaussian), 2] = zoom
        self._origin = torch.tensor([box[1] / unit, box[0] / unit, 0, 0, 0, 0, 0, 0])

    def calibrate(self, stamps: Tensor, values: np.ndarray) -> None:
        """From now on, `stamps` count as painting exactly `values`."""
        self._bias = self._reduced(values) - self._canvas(stamps)

    def loss(self, stamps: Tensor) -> Tensor:
        canvas = self._canvas(stamps) + self._bias
        return F.mse_loss(to_srgb(canvas) if self._linear else canvas, self._target, reduction="sum")

    def _reduced(self, planes: np.ndarray) -> Tensor:
        planes = np.array(planes, np.float32, order="C")
        return F.avg_pool2d(torch.from_numpy(planes), self._shrink, ceil_mode=True)

    def _canvas(self, stamps: Tensor) -> Tensor:
        canvas, size = self._under, (self._under.shape[1], self._under.shape[2])
        parts = ((stamps - self._origin) * self._scale).split(self._counts)
        for (brush, mask), part in zip(self._runs, parts, strict=True):
            painted = render(part, brush, size, canvas)
            canvas = painted if mask is None else canvas.lerp(painted, mask)
        return canvas
