"""The dataset report: one HTML file with no scripts. This module counts; templates/report.html draws."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..renderer.strokes import stroke_sizes
from ..shards import DamagedError, Dataset, Sample
from ..shards.index import TIMING_PREFIX
from .catalog import Catalog, Query
from .metrics import Metric, metric
from .pages import data_url, dataset_name, label_colors, render_page
from .thumbnails import thumbnail

_BINS = 24
_SHOWN = 6  # best samples, and worst
_EXAMPLES = 3  # inputs named for each reason
_SIZE_SAMPLES = 500  # whose strokes are read for size against progress
_PROGRESS = np.linspace(0, 1, 101)


@dataclass(frozen=True)
class Distribution:
    metric: Metric
    mean: float
    median: float
    low: float
    high: float
    counts: list[int]  # in equal bins from low to high; one bin if those are alike


def report_page(dataset: Dataset) -> str:
    catalog = Catalog(dataset.rows, dataset.description["labels"])
    problems = list(dataset.unreadable.values())
    painted = catalog.field("status") == "ok"
    ranked = catalog.select(Query(sort="-psnr"), ()).tolist() if "psnr" in catalog.metrics else []
    shown = min(_SHOWN, (len(ranked) + 1) // 2)
    per_label = catalog.label_counts[painted].mean(axis=0) if painted.any() else []
    values = {
        "name": dataset_name(dataset),
        "description": dataset.description,
        "counts": catalog.counts,
        "strokes": int(catalog.label_counts.sum()),
        "splits": Counter(catalog.field("split")[painted]).most_common(),
        "reasons": _reasons(catalog),
        "distributions": [found for name in catalog.metrics if (found := _distribution(catalog, name))],
        "labels": [
            label | {"mean": mean} for label, mean in zip(label_colors(dataset), per_label, strict=False)
        ],
        "sizes": _sizes(dataset, problems),
        "timings": _timings(catalog),
        "best": [_pictured(dataset, catalog, index, problems) for index in ranked[:shown]],
        "worst": [_pictured(dataset, catalog, index, problems) for index in ranked[shown:][::-1][:shown]],
    }
    return render_page("report.html", problems=list(dict.fromkeys(problems)), **values)


def _reasons(catalog: Catalog) -> list[dict[str, Any]]:
    """Inputs that were not painted, grouped by what their reason says before its colon."""
    groups: dict[tuple[str, str], list[int]] = defaultdict(list)
    for index, (status, reason) in enumerate(
        zip(catalog.column("status"), catalog.column("reason"), strict=True)
    ):
        if status != "ok":
            groups[status, (reason or "").partition(": ")[0]].append(index)
    return [
        {
            "status": status,
            "reason": reason,
            "count": len(found),
            "examples": [*map(catalog.row, found[:_EXAMPLES])],
        }
        for (status, reason), found in sorted(groups.items(), key=lambda group: -len(group[1]))
    ]


def _distribution(catalog: Catalog, name: str) -> Distribution | None:
    values = catalog.field(name)
    values = values[np.isfinite(values)]
    if not len(values):
        return None
    low, high = float(values.min()), float(values.max())
    if high - low < 10.0 ** -metric(name).digits / 2:  # all alike, to the digits shown
        counts = np.array([len(values)])
    else:
        counts = np.histogram(values, _BINS, (low, high))[0]
    return Distribution(
        metric(name), float(values.mean()), float(np.median(values)), low, high, counts.tolist()
    )


def _sizes(dataset: Dataset, problems: list[str]) -> dict[str, Any] | None:
    """Percentiles of stroke size in pixels, at each hundredth of the sequence."""
    curves = []
    for index in np.linspace(0, len(dataset) - 1, min(len(dataset), _SIZE_SAMPLES)).astype(int).tolist():
        try:
            sizes = _stroke_sizes(dataset[index])
        except DamagedError as error:
            problems.append(str(error))
            continue
        curves.append(np.interp(_PROGRESS, np.linspace(0, 1, len(sizes)), sizes))
    if not curves:
        return None
    logs = np.log2(np.percentile(curves, [10, 50, 90], axis=0).clip(0.25))
    bottom, top = int(np.floor(logs.min())), int(np.floor(logs.max())) + 1
    low, median, high = ((logs - bottom) / (top - bottom)).tolist()  # from 0 to 1, on a logarithmic axis
    ticks = [2.0**power for power in range(bottom, top + 1)]
    return {"samples": len(curves), "low": low, "median": median, "high": high, "ticks": ticks}


def _stroke_sizes(sample: Sample) -> np.ndarray:
    if sample.is_vector:
        return sample.artwork.strokes.lengths
    info = sample.info
    return stroke_sizes(sample.strokes, info["brush"]) * max(info["width"], info["height"])


def _timings(catalog: Catalog) -> list[dict[str, Any]]:
    columns = [name for name in catalog.rows.column_names if name.startswith(TIMING_PREFIX)]
    totals = {name.removeprefix(TIMING_PREFIX): float(np.nansum(catalog.field(name))) for name in columns}
    return [
        {"step": step.replace("_", " "), "seconds": seconds} for step, seconds in totals.items() if seconds
    ]


def _pictured(dataset: Dataset, catalog: Catalog, index: int, problems: list[str]) -> dict[str, Any]:
    row = catalog.row(index)
    try:
        pictures = [thumbnail(dataset[row["key"]], member) for member in ("target.png", "final.png")]
    except DamagedError as error:
        problems.append(str(error))
        pictures = []
    return row | {"pictures": [data_url(picture, "image/jpeg") for picture in pictures]}
