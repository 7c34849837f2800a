"""Marks as rows of eight numbers that the optimiser can move, and back.

A stamp is its own row. A path has a row at each of a few knots: their positions bend it smoothly, and the
first also carries its pressure, size and colour. So a refitted path is still the artist's path, with its
wobble, its timing and its swell.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from ..renderer.marks import Mark, politely
from ..renderer.stylus import LARGEST, SMALLEST, PenPath, piled, radius

# How far a stroke may change at strength 1: x and y in units of S, θ in turns, and each colour channel.
# Pressure and sizes may be multiplied or divided by GROWTH to the power of the strength.
SHIFT, TURN, TINT, GROWTH = 0.04, 0.25, 1.0, 2.0
KNOT_SPACING = 3 * SHIFT  # or three radii, if that is more; neighbouring knots can then never cross
_TINY = 1e-12


class Handles:
    """`stride` paints only each so-manyth stamp of a path, more opaquely."""

    def __init__(self, marks: Sequence[Mark], stride: int) -> None:
        self.marks = marks
        parts = [_of_path(mark, stride) if mark.path else _of_stamp(mark) for mark in politely(marks)]
        rows, stamps, along, powers = (np.concatenate(column) for column in zip(*parts, strict=True))
        self.row_counts = np.array([len(part[0]) for part in parts])
        self.stamp_counts = np.array([len(part[1]) for part in parts])
        first = np.repeat(self.row_counts.cumsum() - self.row_counts, self.stamp_counts)
        before, after, weight = _between(along, np.repeat(self.row_counts, self.stamp_counts))

        self.start = torch.from_numpy(rows).float()  # [K,8]
        self.base = torch.from_numpy(stamps).float()  # [M,8]
        self._first, self._before, self._after = (torch.from_numpy(first + k) for k in (0, before, after))
        self._weight = torch.from_numpy(weight).float()[:, None]
        self._powers = torch.from_numpy(powers).float()  # [M,2,2]: ∂ log stamp[2:4] / ∂ log row[2:4]
        self._bent = any(mark.path for mark in marks)

    def bounds(self, strengths: Sequence[float], extent: tuple[float, float]) -> tuple[Tensor, Tensor]:
        """The least and most of each row's numbers. `extent` is the canvas's width and height."""
        start, each = self.start, torch.from_numpy(self.row_counts)
        strength = torch.tensor(strengths, dtype=torch.float32).repeat_interleave(each)[:, None]
        is_path = torch.tensor([bool(mark.path) for mark in self.marks]).repeat_interleave(each)
        reach = strength * torch.tensor([SHIFT, SHIFT, 0, 0, TURN, TINT, TINT, TINT])
        reach[is_path, 4] = 0  # a path's stamps turn with the path
        factor = GROWTH ** (strength * torch.tensor([0, 0, 1, 1, 0, 0, 0, 0]))
        low, high = torch.tensor([0, 0, 0, 0, -1, 0, 0, 0]), torch.tensor([*extent, 1, 1, 2, 1, 1, 1])
        floor, ceiling = (start / factor - reach).maximum(low), (start * factor + reach).minimum(high)
        return floor.minimum(start), ceiling.maximum(start)

    def stamps(self, rows: Tensor) -> Tensor:
        """[K,8] -> [M,8], differentiably."""
        if not self._bent:
            return rows
        change = rows - self.start
        logs = ((rows[:, 2:4] + _TINY) / (self.start[:, 2:4] + _TINY)).log()
        shifts = change[:, :2].contiguous()
        shift = shifts.index_select(0, self._before).lerp(shifts.index_select(0, self._after), self._weight)
        own = torch.cat([logs, change[:, 4:]], 1).index_select(0, self._first)
        sizes = self.base[:, 2:4] * (self._powers * own[:, None, :2]).sum(2).exp()
        return torch.cat([self.base[:, :2] + shift, sizes, self.base[:, 4:] + own[:, 2:]], 1)

    def moved(self, rows: Tensor) -> list[Mark]:
        """The marks that `rows` describe. One that has not changed is the very same object."""
        cuts = self.row_counts.cumsum()[:-1]
        pairs = zip(np.split(self.start.numpy(), cuts), np.split(rows.numpy(), cuts), strict=True)
        return [_moved(mark, *pair) for mark, pair in zip(politely(self.marks), pairs, strict=True)]


def _of_stamp(mark: Mark) -> tuple[np.ndarray, ...]:
    return mark.stamps, mark.stamps, np.zeros(1), np.eye(2, dtype=np.float32)[None]


def _of_path(mark: Mark, stride: int) -> tuple[np.ndarray, ...]:
    """Its rows, its stamps, their shares of the way along it, and their powers."""
    assert mark.path
    trace, pen = mark.path.trace, mark.path.pen
    stride = min(stride, len(trace))
    length, along = _along(trace)
    knots = np.linspace(0, 1, 1 + round(length / max(KNOT_SPACING, 3 * pen.size)))
    rows = np.tile(np.array([0, 0, trace[:, 2].max(), pen.size, 0, *pen.color], np.float32), (len(knots), 1))
    rows[:, 0], rows[:, 1] = np.interp(knots, along, trace[:, 0]), np.interp(knots, along, trace[:, 1])

    chosen = slice(stride // 2, None, stride)
    stamps = mark.stamps[chosen].copy()
    powers = np.zeros((len(stamps), 2, 2), np.float32)
    powers[:, 1, 1] = 1
    if mark.brush.name == "gaussian":
        rows[:, 2], powers[:, 0, 1] = pen.size, 1
    else:
        pressure = stamps[:, 2].astype(np.float64).clip(1e-3)
        lighter = np.array([pressure, 0.9 * pressure])
        effects = np.array([piled(lighter, stride), radius(lighter, *pen.radii)])
        powers[:, :, 0] = (np.log(effects[:, 1] / effects[:, 0]) / np.log(0.9)).T
        stamps[:, 2] = effects[0, 0]
    return rows, stamps, along[chosen], powers


def _along(points: np.ndarray) -> tuple[float, np.ndarray]:
    """A polyline's length, and each point's share of it."""
    travel = np.concatenate([[0], np.hypot(*np.diff(points[:, :2], axis=0).T).cumsum()])
    return float(travel[-1]), travel / max(travel[-1], _TINY)


def _between(along: np.ndarray, knots: np.ndarray | int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The knots on either side, and the second's weight, eased so that a path gets no corners."""
    place = along * (knots - 1)
    before = place.astype(np.int64)
    t = place - before
    return before, np.minimum(before + 1, knots - 1), t * t * (3 - 2 * t)


def _moved(mark: Mark, start: np.ndarray, rows: np.ndarray) -> Mark:
    if np.array_equal(start, rows):
        return mark
    shape: np.ndarray | PenPath
    if mark.path:
        before, after, weight = _between(_along(mark.path.samples)[1], len(rows))
        shifts = rows[:, :2] - start[:, :2]
        shape = mark.path.altered(
            shifts[before] + weight[:, None] * (shifts[after] - shifts[before]),
            float((rows[0, 2] + _TINY) / (start[0, 2] + _TINY)),
            size=min(max(float(rows[0, 3]), SMALLEST), LARGEST),
            color=tuple(rows[0, 5:].tolist()),
        )
    else:
        stamp = shape = rows[0].copy()
        stamp[4] %= 1
    return replace(mark, shape=shape, refined=True)
