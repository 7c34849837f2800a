"""The stylus engine (PaintCopilot 3.2): a pen's timed samples to the stamps that draw them."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from ..errors import UsageError
from .brush import Brush
from .jit import compiled, inlined

SPACING = 0.05  # between stamps, in radii
SMOOTHING = 0.7  # the previous pressure's weight
TAPER = 0.2  # r_min / r_max, unless a pen says otherwise
SIGMAS = (1 / 2, 1 / 3)  # a Gaussian stamp's, in radii; overlapping stamps then draw a line 2r wide
SMALLEST, LARGEST = 1e-4, 0.5  # radii, in units of S
REACH = (-1.0, 2.0)  # a pen may leave the canvas this far
MAX_SAMPLES, MAX_STAMPS = 100_000, 1_000_000  # of one path
_CHORD = 0.002  # a spline is walked in straight pieces about this long


@register_jitable
def radius(pressure: Any, smallest: float, largest: float) -> Any:
    return smallest + (largest - smallest) * np.log10(1 + 9 * pressure)


def piled(pressure: np.ndarray, count: int) -> np.ndarray:
    """The pressure at which one stamp is as opaque as `count` stamps on top of each other."""
    return (1 - (1 - pressure**2.5) ** count) ** 0.4


@dataclass(frozen=True, kw_only=True)
class Pen:
    """What the artist chooses before a stroke."""

    size: float  # r_max, in units of S
    color: tuple[float, ...]  # in the painting's colour space
    taper: float = TAPER
    smoothing: float = SMOOTHING

    def __post_init__(self) -> None:
        if not SMALLEST <= self.size <= LARGEST:
            raise UsageError(f"size must be from {SMALLEST} to {LARGEST} of the canvas's longer side")
        if len(self.color) != 3 or not all(0 <= channel <= 1 for channel in self.color):
            raise UsageError("color must be three numbers from 0 to 1")
        if not (0 <= self.taper <= 1 and 0 <= self.smoothing < 1):
            raise UsageError("taper must be from 0 to 1, and smoothing from 0 to below 1")

    @property
    def radii(self) -> tuple[float, float]:
        return max(SMALLEST, float(self.taper * self.size)), float(self.size)


@dataclass(frozen=True, eq=False)
class PenPath:
    """One stroke of a pen, from pen-down to pen-up."""

    pen: Pen
    samples: np.ndarray  # float32 [K,4]: x, y, raw pressure, seconds since pen-down

    def __post_init__(self) -> None:
        samples = np.array(self.samples, np.float32, order="C")
        object.__setattr__(self, "samples", samples)
        if samples.ndim != 2 or samples.shape[1] != 4 or not 1 <= len(samples) <= MAX_SAMPLES:
            raise UsageError(f"samples must be 1 to {MAX_SAMPLES:,} lists of x, y, pressure and seconds")
        low, high = samples.min(0), samples.max(0)
        if not (low[:2].min() >= REACH[0] and high[:2].max() <= REACH[1]):
            raise UsageError("a sample lies far off the canvas: x and y are in units of its longer side")
        if not 0 <= low[2] <= high[2] <= 1:
            raise UsageError("a sample's pressure is outside 0 to 1")
        if not 0 <= low[3] <= high[3] < math.inf or (samples[1:, 3] < samples[:-1, 3]).any():
            raise UsageError("the samples' times must start at 0 or later, and never fall")

    @cached_property
    def trace(self) -> np.ndarray:
        """float32 [M,5]: x, y, smoothed pressure, r and θ of each stamp."""
        return _trace(self.pen, self.samples, 0, len(self.samples) - 1, 0.0, lifted=True)[0]

    @cached_property
    def samples_json(self) -> str:
        """Kept, since a studio saves the same paths again and again."""
        return f"[{', '.join(numbers_json(row) for row in self.samples)}]"

    def stamps(self, brush: Brush) -> np.ndarray:
        return _stamps(self.trace, self.pen, brush)

    def thinned(self, brush: Brush) -> np.ndarray:
        """[m,8]: stamps about a radius apart, each as opaque as the run of stamps that it stands for."""
        run = min(round(1 / SPACING), len(self.trace))
        trace = self.trace[run // 2 :: run].copy()
        trace[:, 2] = piled(trace[:, 2], run)
        return _stamps(trace, self.pen, brush)

    def altered(self, offsets: np.ndarray, gain: float, **pen: Any) -> "PenPath":
        """With each sample moved by `offsets` [K,2] and its pressure multiplied, and a changed pen."""
        samples = self.samples.copy()
        samples[:, :2] = (samples[:, :2] + offsets).clip(*REACH)
        samples[:, 2] = (samples[:, 2] * gain).clip(0, 1)
        return PenPath(replace(self.pen, **pen), samples)


class Ink(NamedTuple):
    settled: np.ndarray  # [M,8] stamps that follow those settled before, and will never change
    tail: np.ndarray  # [M,8] from there to the pen, as if it were lifted now; the next sample replaces them


class Stylus:
    """A stroke while it is drawn. All that has settled, then the last tail, is exactly `path().stamps`."""

    def __init__(self, pen: Pen, brush: Brush) -> None:
        self.pen, self.brush = pen, brush
        self._samples = np.empty((MAX_SAMPLES, 4), np.float32)
        self._count = self._stamped = 0
        self._ahead = 0.0

    @property
    def full(self) -> bool:
        """Whether to end this path and go on with another, well before a path's limits."""
        return self._count >= MAX_SAMPLES or self._stamped >= MAX_STAMPS // 4

    def move(self, x: float, y: float, pressure: float, seconds: float) -> Ink:
        latest = self._samples[self._count - 1, 3] if self._count else 0
        x, y = (min(max(value, REACH[0]), REACH[1]) for value in (x, y))
        self._samples[self._count] = x, y, min(max(pressure, 0), 1), max(seconds, latest)
        self._count += 1
        # A piece of the spline is known once the sample after its end is.
        samples, known = self._samples[: self._count], max(self._count - 2, 0)
        settled, self._ahead = _trace(self.pen, samples, max(known - 1, 0), known, self._ahead, lifted=False)
        tail, _ = _trace(self.pen, samples, known, self._count - 1, self._ahead, lifted=True)
        self._stamped += len(settled)
        return Ink(_stamps(settled, self.pen, self.brush), _stamps(tail, self.pen, self.brush))

    def path(self) -> PenPath:
        return PenPath(self.pen, self._samples[: self._count])


def numbers_json(numbers: np.ndarray) -> str:
    """Each in the fewest digits that give the same float32 back."""
    return f"[{', '.join(map(str, numbers.astype(np.float32)))}]"


def _stamps(trace: np.ndarray, pen: Pen, brush: Brush) -> np.ndarray:
    stamps = np.empty((len(trace), 8), np.float32)
    stamps[:, :5], stamps[:, 5:] = trace, pen.color
    if brush.name == "gaussian":  # it has no opacity, so pressure sets only its size
        stamps[:, 2:4] = trace[:, 3:4] * SIGMAS
    return stamps


def _trace(
    pen: Pen, samples: np.ndarray, first: int, last: int, ahead: float, lifted: bool
) -> tuple[np.ndarray, float]:
    """The stamps between two samples. `ahead` is the travel to the next stamp, and 0 before the first."""
    pressures = _smoothed(samples, float(pen.smoothing))
    trace, ahead = _walk(samples, pressures, first, last, ahead, *pen.radii)
    if len(trace) > MAX_STAMPS:
        raise UsageError(f"the path needs over {MAX_STAMPS:,} stamps: it is too long for its size")
    if lifted and ahead == 0:  # the pen never moved, and leaves one dab
        peak = pressures.max()
        trace = np.array([[*samples[0, :2], peak, radius(peak, *pen.radii), 0]], np.float32)
    return trace, ahead


@compiled
def _smoothed(samples: np.ndarray, smoothing: float) -> np.ndarray:
    pressures = samples[:, 2].astype(np.float64)
    for k in range(1, len(pressures)):
        pressures[k] = smoothing * pressures[k - 1] + (1 - smoothing) * pressures[k]
    return pressures


@inlined
def _catmull_rom(values: np.ndarray, k: int, t: float) -> float:
    """At t of the way from sample k to the next. The first and last samples count twice."""
    a, b = np.float64(values[max(k - 1, 0)]), np.float64(values[k])
    c, d = np.float64(values[k + 1]), np.float64(values[min(k + 2, len(values) - 1)])
    return float(b + 0.5 * t * (c - a + t * (2 * (a - b) + 3 * (c - b) + c - d + t * (3 * (b - c) + d - a))))


@compiled
def _walk(
    samples: np.ndarray, pressures: np.ndarray, first: int, last: int, ahead: float, low: float, high: float
) -> tuple[np.ndarray, float]:
    xs, ys = samples[:, 0], samples[:, 1]
    trace, count = np.empty((64, 5), np.float32), 0
    for k in range(first, last):
        chords = 4 + int(math.hypot(xs[k + 1] - xs[k], ys[k + 1] - ys[k]) / _CHORD)
        x, y = _catmull_rom(xs, k, 0.0), _catmull_rom(ys, k, 0.0)
        for chord in range(chords):
            t = (chord + 1) / chords
            dx, dy = _catmull_rom(xs, k, t) - x, _catmull_rom(ys, k, t) - y
            length, turns = math.hypot(dx, dy), math.atan2(dy, dx) / (2 * math.pi) % 1
            while ahead < length:
                share = ahead / length
                pressure = min(max(_catmull_rom(pressures, k, (chord + share) / chords), 0.0), 1.0)
                size = radius(pressure, low, high)
                if count == len(trace):
                    trace = np.concatenate((trace, trace))
                trace[count] = x + share * dx, y + share * dy, pressure, size, turns
                count, ahead = count + 1, ahead + SPACING * size
                if count > MAX_STAMPS:
                    return trace[:count], ahead
            if length > 0:
                ahead = max(ahead - length, 1e-300)  # never 0 again
            x, y = x + dx, y + dy
    return trace[:count].copy(), ahead
