"""The same training on several datasets of the same portraits, each model beside its own baselines.

python benchmarks/training.py DATASET... -o FOLDER [--models target stroke region]

Trains the CPU preset with some artists held out, and evaluates it on them. Files are named ARTIST_NUMBER.
Prints the tables of docs/training.md, and leaves each dataset's models, plots and figures in FOLDER, where a
second run finds them.
"""

import argparse
import hashlib
import json
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from impasto.shards import open_dataset
from impasto.training import evaluate, train
from impasto.training.measures import compared
from impasto.training.settings import MODELS, EvaluateSettings, TrainSettings

HELD_OUT, LARGEST_OEUVRE = 20, 4  # portraits; no one artist may fill the held-out set


def held_out(keys: list[str]) -> set[str]:
    by_artist, chosen = defaultdict(list), set()
    for key in keys:
        by_artist[key.partition("_")[0]].append(key)
    for artist in sorted(by_artist, key=lambda name: hashlib.sha256(name.encode()).digest()):
        if len(chosen) < HELD_OUT and len(by_artist[artist]) <= LARGEST_OEUVRE:
            chosen.update(by_artist[artist])
    return chosen


def figures(model: str, dataset: Path, folder: Path) -> dict[str, Any]:
    if not (path := folder / f"{model}.json").exists():
        folder.mkdir(parents=True, exist_ok=True)
        keys, held, rest = open_dataset(dataset).keys, folder / "held-out.txt", folder / "the-rest.txt"
        held.write_text("\n".join(held_out(keys)))
        rest.write_text("\n".join(set(keys) - held_out(keys)))
        start = time.process_time()
        train(model, dataset, folder, TrainSettings(exclude=str(held)))
        middle, settings = time.process_time(), EvaluateSettings(exclude=str(rest), split="all", only=model)
        result = evaluate(folder, dataset, settings, folder)[model]
        path.write_text(json.dumps(result | {"seconds": [middle - start, time.process_time() - middle]}))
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
            gains = gain(model, result)[np.argsort(result["keys"])]
            first = gains if first is None else first
            columns[dataset.name] = rows(model, result) | {
                "gain ± standard error (portraits)": with_error(gains),
                "less the first dataset's": with_error(gains - first),
                "CPU seconds to train, to evaluate": "{:.0f}, {:.0f}".format(*result["seconds"]),
            }
        print(f"\n| {model} |", " | ".join(columns), "|\n|---" + "|---" * len(columns) + "|")
        for name in next(iter(columns.values())):
            print(f"| {name} |", " | ".join(column[name] for column in columns.values()), "|")


if __name__ == "__main__":
    main()
