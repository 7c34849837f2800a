"""How someone paints (PaintCopilot 3.1): a few measures of each stroke, from recordings or from a dataset."""

import os
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from matplotlib.colors import rgb_to_hsv

from ..errors import UsageError
from ..renderer.marks import Mark
from ..renderer.painting import Painting
from ..renderer.strokes import stroke_sizes
from ..shards import open_dataset
from .context import SIGMA, recoloured

STAGES = 10  # equal shares of a painting's strokes
PROFILE = 32  # moments at which a stroke's pressure is read
MAX_PORTRAITS = 200  # of a dataset, evenly spread; its curves have settled long before


class Habits(NamedTuple):
    """A row for each stroke. Lengths are in units of S."""

    progress: np.ndarray  # from 0 to 1 through its painting
    radius: np.ndarray
    pressure: np.ndarray  # NaN for a dataset's Gaussian, which has none
    length: np.ndarray  # of the pen's path; a stamp has none, so its own length stands in
    colour: np.ndarray  # [N,3] sRGB

    @staticmethod
    def joined(parts: "list[Habits]") -> "Habits":
        return Habits(*(np.concatenate(column) for column in zip(*parts, strict=True)))

    def quartiles(self, name: str) -> np.ndarray:
        """[STAGES,3] of one measure; NaN for a stage without a stroke."""
        values = getattr(self, name)
        stages = (values[stage & np.isfinite(values)] for stage in self._stages())
        return np.array([np.quantile(v, (0.25, 0.5, 0.75)) if len(v) else [np.nan] * 3 for v in stages])

    def hues(self) -> tuple[np.ndarray, np.ndarray]:
        """Each stroke's hue in degrees, and its chroma, which says how much that hue means."""
        return 360 * rgb_to_hsv(self.colour)[:, 0], np.ptp(self.colour, axis=1)

    def mean_hues(self) -> np.ndarray:
        """[STAGES] circular means in degrees, weighted by chroma; NaN for a stage of greys."""
        hue, chroma = self.hues()
        sums = np.array([(chroma * np.exp(1j * np.radians(hue)))[stage].sum() for stage in self._stages()])
        return np.where(abs(sums) > 1e-6, np.angle(sums, deg=True) % 360, np.nan)

    def summary(self) -> dict[str, Any]:
        """The curves as JSON values: each stage's medians, and its mean hue."""
        curves = {name: self.quartiles(name)[:, 1] for name in ("radius", "pressure", "length")}
        curves["hue"] = self.mean_hues()
        listed = {name: [None if np.isnan(x) else x for x in c.tolist()] for name, c in curves.items()}
        return {"strokes": len(self.progress), **listed}

    def _stages(self) -> list[np.ndarray]:
        return [(self.progress * STAGES).astype(int) == stage for stage in range(STAGES)]


@dataclass(frozen=True, eq=False)
class Recording:
    """The strokes of a painting file that a person made with a pressure-sensitive pen."""

    name: str
    extent: tuple[float, float]  # the canvas's width and height, in units of S
    paths: list[np.ndarray]  # [K,2] each
    profiles: np.ndarray  # [N,PROFILE] raw pressure from pen-down to pen-up
    habits: Habits
    notes: list[str]  # on what was left out

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "Recording":
        """It has no `paths` if the whole file is dropped."""
        painting = Painting.load(path)
        drawn = [mark for mark in painting.history if mark.path and mark.author == "artist"]
        marks = [mark for mark in drawn if _has_pressure(mark)]
        pens = [mark.path for mark in marks if mark.path]
        counts = {
            "left out, at constant pressure": len(drawn) - len(marks),
            "left out, not drawn by an artist": len(painting.history) - len(drawn),
            "measured as the copilot refined them": sum(mark.refined for mark in marks),
        }
        notes = [f"{count:,} {what}" for what, count in counts.items() if count]
        if not marks:
            notes = ["its pressure is constant, as a mouse's is" if drawn else "it has no pen strokes"]
        habits = Habits(
            progress=_progress(len(pens)),
            radius=np.array([p.pen.size for p in pens]),
            pressure=np.array([p.samples[:, 2].mean() for p in pens], float),
            length=np.array([np.hypot(*np.diff(p.samples[:, :2], axis=0).T).sum() for p in pens], float),
            colour=recoloured(np.reshape([p.pen.color for p in pens], (-1, 3)), painting.color_space, "srgb"),
        )
        side = max(painting.shape())
        profiles = np.reshape([_profile(p.samples) for p in pens], (-1, PROFILE))
        extent, paths = (painting.width / side, painting.height / side), [p.samples[:, :2] for p in pens]
        return Recording(os.fspath(path), extent, paths, profiles, habits, notes)


def dataset_habits(location: str | os.PathLike[str]) -> Habits:
    dataset, parts = open_dataset(location), []
    brush = dataset.brush
    if not len(dataset):
        raise UsageError(f"{os.fspath(location)} has no painted sample")
    for index in np.linspace(0, len(dataset) - 1, min(len(dataset), MAX_PORTRAITS)).round():
        sample = dataset[int(index)]
        strokes = sample.strokes.astype(float)
        radius, pressure, longest = stroke_sizes(strokes, brush), strokes[:, 2], strokes[:, 3]
        if brush.name == "gaussian":
            radius, pressure, longest = radius / SIGMA, pressure * np.nan, strokes[:, 2] / SIGMA
        colour = recoloured(strokes[:, 5:], sample.info["color_space"], "srgb")
        parts.append(Habits(_progress(len(strokes)), radius, pressure, 2 * longest, colour))
    return Habits.joined(parts)


def _progress(count: int) -> np.ndarray:
    return (np.arange(count) + 0.5) / max(count, 1)


def _has_pressure(mark: Mark) -> bool:
    """Zeros do not count, since some programs record a mouse's release as one."""
    assert mark.path
    pressures = mark.path.samples[:, 2]
    return len(np.unique(pressures[pressures > 0])) > 1


def _profile(samples: np.ndarray) -> np.ndarray:
    times = samples[:, 3] if samples[-1, 3] > samples[0, 3] else np.arange(len(samples))
    return np.interp(np.linspace(times[0], times[-1], PROFILE), times, samples[:, 2])
