"""PaintCopilot's figure 2, from recordings and a dataset."""

import io
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from .habits import PROFILE, STAGES, Habits, Recording

MAX_SHOWN = 4  # recordings whose trajectories are drawn
MAX_DOTS, MAX_PROFILES = 3000, 40
_MIDDLES = 100 * (np.arange(STAGES) + 0.5) / STAGES
_PROGRESS = "strokes painted (%)"


class _Series(NamedTuple):
    habits: Habits
    style: dict[str, Any]


def draw_habits(recordings: Sequence[Recording], dataset: Habits | None, format: str = "png") -> bytes:
    """Every recording must have strokes."""
    figure, series = Figure(figsize=(13, 7.6), layout="constrained"), []
    pooled = Habits.joined([each.habits for each in recordings]) if recordings else None
    if pooled:
        label = f"recordings ({len(pooled.progress):,} strokes)"
        series.append(_Series(pooled, {"color": "#1f5fa8", "label": label}))
    if dataset:
        label = f"dataset ({len(dataset.progress):,} stamps)"
        series.append(_Series(dataset, {"color": "#d2691e", "label": label, "linestyle": "--"}))
    grid = figure.add_gridspec(2, 3)
    size, pressure, profiles, length, hue = (figure.add_subplot(grid[cell]) for cell in range(1, 6))
    _trajectories(figure, grid[0], recordings[:MAX_SHOWN])
    _over_time(size, series, "radius")
    size.set(title="Brush size", ylabel="radius (of the longer side)", yscale="log")
    _over_time(pressure, series, "pressure")
    pressure.set(title="Pressure", ylabel="a stroke's mean", ylim=(0, 1.02))
    _profiles(profiles, recordings)
    _lengths(length, series)
    _hues(hue, series)
    figure.legend(*size.get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)
    figure.savefig(buffer := io.BytesIO(), format=format, dpi=100)
    return buffer.getvalue()


def _trajectories(figure: Figure, cell: Any, recordings: Sequence[Recording]) -> None:
    side = math.ceil(math.sqrt(len(recordings))) or 1
    grid = cell.subgridspec(math.ceil(len(recordings) / side) or 1, side)
    if not recordings:
        _absent(figure.add_subplot(grid[0]))
    for index, recording in enumerate(recordings):
        axes, (width, height) = figure.add_subplot(grid[index]), recording.extent
        lines = LineCollection(recording.paths, array=100 * recording.habits.progress, clim=(0, 100), lw=0.7)
        axes.add_collection(lines)
        axes.set(xlim=(0, width), ylim=(height, 0), aspect="equal", xticks=[], yticks=[])
        name = "".join(letter if letter.isprintable() else "?" for letter in Path(recording.name).stem)
        axes.set_title(name[:20], parse_math=False, fontsize="small")
        if index == len(recordings) - 1:
            figure.colorbar(lines, ax=figure.axes[-len(recordings) :], label=_PROGRESS, shrink=0.8)


def _over_time(axes: Axes, series: list[_Series], name: str) -> None:
    """Medians, in a band from the first quartile to the third."""
    for habits, style in series:
        quartiles = habits.quartiles(name)
        known = np.isfinite(quartiles[:, 1])
        low, middle, high = quartiles[known].T
        axes.plot(_MIDDLES[known], middle, marker=".", **style)
        axes.fill_between(_MIDDLES[known], low, high, color=style["color"], alpha=0.18, linewidth=0)
    axes.set(xlabel=_PROGRESS, xlim=(0, 100))


def _profiles(axes: Axes, recordings: Sequence[Recording]) -> None:
    if not recordings:
        return _absent(axes)
    profiles, moments = np.concatenate([each.profiles for each in recordings]), np.linspace(0, 100, PROFILE)
    axes.plot(
        moments, profiles[:: math.ceil(len(profiles) / MAX_PROFILES)].T, color="grey", lw=0.5, alpha=0.6
    )
    axes.plot(moments, profiles.mean(0), color="#1f5fa8", lw=2.5)
    axes.set(title="Pressure within a stroke", xlabel="its duration (%)", xlim=(0, 100), ylim=(0, 1.02))


def _lengths(axes: Axes, series: list[_Series]) -> None:
    """On these axes a heavy tail is a straight line."""
    for habits, style in series:
        for part, name, width in (
            (habits.progress < 0.5, "first", 2.2),
            (habits.progress >= 0.5, "second", 0.9),
        ):
            lengths = np.sort(habits.length[part & (habits.length > 0)])
            label = f"{style['label'].split()[0]}, {name} half"
            axes.plot(
                lengths, np.linspace(1, 0, len(lengths), False), **style | {"label": label, "lw": width}
            )
    axes.set(title="Stroke length", xlabel="length (of the longer side)", ylabel="share that are longer")
    if any((habits.length > 0).any() for habits, _ in series):
        axes.set(xscale="log", yscale="log")
    axes.legend(fontsize="small", frameon=False, loc="lower left")


def _hues(axes: Axes, series: list[_Series]) -> None:
    """Cut at cyan, so that a portrait's reds and browns stay together."""
    first = series[0].habits
    (hue, chroma), some = first.hues(), slice(None, None, math.ceil(len(first.progress) / MAX_DOTS))
    dots = (100 * first.progress[some], (hue[some] + 180) % 360 - 180)
    axes.scatter(*dots, s=3 + 40 * chroma[some], c=first.colour[some], linewidths=0)
    for habits, style in series:
        axes.plot(_MIDDLES, (habits.mean_hues() + 180) % 360 - 180, marker=".", **style)
    axes.set_yticks(range(-180, 181, 60), ["cyan", "blue", "magenta", "red", "yellow", "green", "cyan"])
    axes.set(title="Hue", xlabel=_PROGRESS, xlim=(0, 100), ylim=(-180, 180), facecolor="#f0f0f0")


def _absent(axes: Axes) -> None:
    axes.text(0.5, 0.5, "no recording", ha="center", color="grey")
    axes.set_axis_off()
