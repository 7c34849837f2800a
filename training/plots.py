"""The paper's figures 9 to 11, from an evaluation's results."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from .measures import compared

_TITLES = {
    "psnr": "PSNR (dB), higher is better",
    "ssim": "SSIM, higher is better",
    "lpips": "LPIPS, lower is better",
}


def figures(model: str, result: dict[str, Any]) -> dict[str, np.ndarray]:
    """Pictures by file name."""
    drawings = {
        "target": {"target-by-stage.png": _by_stage},
        "stroke": {"stroke-by-dimension.png": _by_dimension, "stroke-by-progress.png": _by_progress},
    }
    pictures = {}
    for name, draw in drawings.get(model, {}).items():
        figure = Figure(figsize=(11 if model == "target" else 6.5, 3.6), layout="constrained")
        draw(figure, result)
        figure.suptitle(f"{model.capitalize()} model on {result['portraits']} {result['data']} portraits")
        canvas = FigureCanvasAgg(figure)
        canvas.draw()
        pictures[name] = np.array(canvas.buffer_rgba())[..., :3]
    return pictures


def _by_stage(figure: Figure, result: dict[str, Any]) -> None:
    series = compared("target", result)
    for axes, (metric, title) in zip(figure.subplots(1, 3), _TITLES.items(), strict=True):
        axes.set_title(title, fontsize="medium")
        if result[metric] is None:
            axes.text(0.5, 0.5, "unavailable", ha="center")
            axes.set_axis_off()
        else:
            curves = {name: row["by_stage"][metric] for name, row in series.items()}
            _curves(axes, result["stages"], curves, result["paper"][metric])
    figure.legend(
        *figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=6, frameon=False
    )


def _by_dimension(figure: Figure, result: dict[str, Any]) -> None:
    axes, series = figure.subplots(), compared("stroke", result)
    for index, (name, row) in enumerate(series.items()):
        axes.bar(np.arange(8) + 0.17 * (index - 2), row["by_dimension"].values(), 0.17, label=name)
    axes.set_xticks(range(8), result["by_dimension"])
    axes.set_ylabel("L1")
    figure.legend(loc="outside lower center", ncols=3, frameon=False, fontsize="small")


def _by_progress(figure: Figure, result: dict[str, Any]) -> None:
    axes, curves = (
        figure.subplots(),
        {name: row["by_progress"] for name, row in compared("stroke", result).items()},
    )
    _curves(axes, result["progress"], curves, result["paper"]["l1"])
    axes.set_ylabel("L1")
    figure.legend(loc="outside lower center", ncols=3, frameon=False, fontsize="small")


def _curves(axes: Axes, shares: list[float], curves: dict[str, list[float | None]], paper: float) -> None:
    for name, values in curves.items():
        axes.plot(100 * np.array(shares), np.array(values, float), ".-", label=name)
    axes.axhline(paper, color="grey", linestyle=":", label="the paper's mean (other data)")
    axes.set_xlabel("strokes painted (%)")
