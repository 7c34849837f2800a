"""The same training on several datasets of the same portraits, each model beside its own baselines.

python benchmarks/training.py DATASET... -o FOLDER [--models target stroke region]

Trains the CPU preset and evaluates it on the test split. Prints the tables of docs/training.md, and leaves
each dataset's models, plots and figures in FOLDER, where a second run finds them.
"""

import argparse
import json
import time
from pathlib import Path
from typing import Any

import numpy as np

from impasto.shards import open_dataset
from impasto.training import evaluate, train
from impasto.training.measures import compared
from impasto.training.settings import MODELS, EvaluateSettings


def figures(model: str, dataset: Path, folder: Path) -> dict[str, Any]:
    if not (path := folder / f"{model}.json").exists():
        start = time.process_time()
        train(model, dataset, folder)
        seconds = time.process_time() - start
        result = evaluate(folder, dataset, EvaluateSettings(only=model), folder)[model]
        path.write_text(json.dumps(result | {"training_seconds": seconds}))
    return json.loads(path.read_text())


def gain(model: str, result: dict[str, Any]) -> np.ndarray:
    """Over the better baseline, for each portrait: in dB, or as a percentage of that baseline's L1."""
    if model == "target":
        baseline = max(result["baselines"].values(), key=lambda row: row["psnr"])
        return np.subtract(result["psnr_by_portrait"], baseline["psnr_by_portrait"])
    baseline = min(result["baselines"].values(), key=lambda row: row["l1"])
    ours = result["mean_of_samples"] if model == "stroke" else result
    return 100 * np.subtract(baseline["l1_by_portrait"], ours["l1_by_portrait"]) / baseline["l1"]


def rows(model: str, result: dict[str, Any]) -> dict[str, str]:
    if model == "region":
        values = {
            "model": result["l1"],
            "mean sequence": result["baselines"]["mean_sequence"]["l1"],
            "diversity": result["diversity"],
        }
        return {name: f"{value:.3f}" for name, value in values.items()}
    layout = "{psnr:.2f}, {ssim:.3f}, {lpips:.3f}" if model == "target" else "{l1:.3f}"
    return {
        name: layout.format_map({key: np.nan if value is None else value for key, value in row.items()})
        for name, row in compared(model, result).items()
    }


def new_artists(dataset: Path, keys: list[str]) -> np.ndarray:
    """Whether each key's artist has no training portrait, by keys that start ARTIST_."""
    known = {key.partition("_")[0] for key in open_dataset(dataset, "train").keys}
    return np.array([key.partition("_")[0] not in known for key in keys])


def with_error(values: np.ndarray) -> str:
    return f"{values.mean():+.2f} ± {values.std(ddof=1) / len(values) ** 0.5:.2f} ({len(values)})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="+", type=Path)
    parser.add_argument("-o", "--output", required=True, type=Path)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    args = parser.parse_args()
    for model in args.models:
        columns, first = {}, None
        for dataset in args.datasets:
            result = figures(model, dataset, args.output / dataset.name)
            order = np.argsort(result["keys"])
            gains = gain(model, result)[order]
            first = gains if first is None else first
            columns[dataset.name] = rows(model, result) | {
                "gain ± standard error (portraits)": with_error(gains),
                "on new artists": with_error(gains[new_artists(dataset, result["keys"])[order]]),
                "less the first dataset's": with_error(gains - first),
                "CPU seconds to train": f"{result['training_seconds']:.0f}",
            }
        print(f"\n| {model} |", " | ".join(columns), "|\n|---" + "|---" * len(columns) + "|")
        for name in next(iter(columns.values())):
            print(f"| {name} |", " | ".join(column[name] for column in columns.values()), "|")


if __name__ == "__main__":
    main()
