"""Fidelity, order and CPU time of one portrait from file to shard, beside fogleman/primitive.

python benchmarks/painting.py IMAGE... [--primitive PROGRAM] [-o FOLDER]

Every image is cut to its central square at 512 px and painted with 350 strokes or shapes, on one
thread. Prints the tables of docs/performance.md, and leaves its plot, its pictures and each
portrait's figures in FOLDER.
"""

import argparse
import json
import resource
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from matplotlib.figure import Figure
from PIL import Image, ImageDraw

from impasto.pipeline.guides import GuideModels, prepare_models
from impasto.pipeline.options import build
from impasto.pipeline.painter import Painted, Painter
from impasto.pipeline.records import Input, Task
from impasto.pipeline.settings import PaintSettings
from impasto.renderer import BRUSH_NAMES, Brush
from impasto.sbr_optimizer import fit
from impasto.sbr_optimizer.fidelity import psnr
from impasto.sbr_optimizer.subject import FIRST_FACE_LABEL
from impasto.shards import Store, write_shard

SIDE, COUNT = 512, 350
CONDITIONS = {"size": SIDE, "strokes": COUNT, "crop": "center", "no_face": "paint"}
VARIANTS = {
    "normal": {},
    "fast": {"effort": "fast"},
    "passes": {"order": "passes"},
    "paper": {"recipe": "paper"},
}
SHAPES = {"circles": 4, "ellipses": 7}  # primitive's modes
RIVAL = {"round": "circles", "tip": "ellipses", "gaussian": "ellipses"}

Figures = dict[str, Any]
Results = dict[str, list[Figures]]  # by contender, a row for each portrait


def file_to_shard(painter: Painter, image: Path, scratch: Path) -> tuple[Figures, Painted]:
    item, start = Input(location=str(image.resolve())), time.process_time()
    [painted] = painter.make([(painter.load(item), 0)])
    record = painter.record(Task(shard=0, index=0, split="train", key="k", variant=0, input=item), painted)
    write_shard(Store(str(scratch)), 0, "train", [record], painter.metrics, painter.steps)
    seconds, start, settings = time.process_time() - start, time.process_time(), painter.settings
    fit([painted.subject], painter.brush, settings.recipe, settings.order, settings.effort)
    return {**painted.metrics, "seconds": seconds, "fit": time.process_time() - start}, painted


def primitive(program: str, mode: int, painted: Painted, scratch: Path) -> tuple[Figures, np.ndarray]:
    source, result = scratch / "target.png", scratch / "primitive.png"
    Image.fromarray(painted.target).save(source)
    flags = {"i": source, "o": result, "n": COUNT, "r": SIDE, "s": SIDE, "a": 0, "j": 1, "m": mode}
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([program, *(f"-{flag}={value}" for flag, value in flags.items())], check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    picture = np.array(Image.open(result).convert("RGB"))
    whole, face = psnr(picture, painted.target, painted.subject.regions >= FIRST_FACE_LABEL)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return {"psnr": whole, "face_psnr": face, "seconds": seconds}, picture


def means(results: Results) -> dict[str, dict[str, float]]:
    return {
        name: {key: float(np.nanmean(np.array([row[key] for row in rows], float))) for key in rows[0]}
        for name, rows in results.items()
    }


def print_tables(results: Results) -> None:
    mean = means(results)
    print("| | PSNR | Face | Over primitive | On the face | Fit, CPU-s | File to shard, CPU-s | Faster |")
    print("|---" * 8 + "|")
    for name, own in mean.items():
        rival = mean.get(RIVAL.get(name.split()[0], ""))
        gains = [f"{own[key] - rival[key]:+.2f}" if rival else "" for key in ("psnr", "face_psnr")]
        cells = [name, f"{own['psnr']:.2f}", f"{own['face_psnr']:.2f}", *gains]
        cells += [f"{own['fit']:.3f}" if "fit" in own else "", f"{own['seconds']:.2f}"]
        print("|", " | ".join([*cells, f"{rival['seconds'] / own['seconds']:.0f}×" if rival else ""]), "|")
    print(
        "\n| | In-region | Size order | Dead | Off-colour | Travel | Face at 25%, dB |\n" + "|---" * 7 + "|"
    )
    for name, own in mean.items():
        if "dead" in own:
            cells = [f"{own[key]:.3f}" for key in ("in_region", "size_order", "dead", "off_color", "travel")]
            print("|", " | ".join([name, *cells, f"{own['face_psnr_25']:.1f}"]), "|")


def plot(results: Results, path: Path) -> None:
    mean, figure = means(results), Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for brush in BRUSH_NAMES:
        points = [mean[f"{brush} {variant}"] for variant in ("fast", "normal")]
        axes.plot(
            [p["seconds"] for p in points], [p["psnr"] for p in points], "o-", label=f"{brush}: fast, normal"
        )
    for shape, marker in zip(SHAPES, "sD", strict=True):
        if peer := mean.get(shape):
            axes.plot(peer["seconds"], peer["psnr"], marker, color="0.3", label=f"primitive, {shape}")
    axes.set(xscale="log", xlabel="CPU seconds a portrait", ylabel="mean PSNR, dB")
    axes.grid(alpha=0.25)
    axes.legend(frameon=False)
    figure.savefig(path, dpi=120)


def side_by_side(pictures: list[dict[str, np.ndarray]], path: Path, cell: int = 256) -> None:
    names = ["target", "round normal", "circles", "tip normal", "gaussian normal", "ellipses"]
    names = [name for name in names if name in pictures[0]]
    sheet = Image.new("RGB", (cell * len(names), 24 + cell * len(pictures)), "white")
    for column, name in enumerate(names):
        title = f"primitive, {name}" if name in SHAPES else name.removesuffix(" normal")
        ImageDraw.Draw(sheet).text((column * cell + 4, 3), title, "black", font_size=15)
        for row, own in enumerate(pictures):
            small = Image.fromarray(own[name]).resize((cell, cell), Image.Resampling.LANCZOS)
            sheet.paste(small, (column * cell, 24 + row * cell))
    sheet.save(path, quality=86)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("images", nargs="+", type=Path)
    parser.add_argument("--primitive", metavar="PROGRAM")
    parser.add_argument("-o", "--output", type=Path, default=Path("out/bench"))
    args = parser.parse_args()
    args.output.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    prepare_models(PaintSettings())
    models = GuideModels(PaintSettings(), "cpu")
    painters = {
        f"{brush} {variant}": Painter(
            build(PaintSettings, CONDITIONS | flags | {"brush": brush}), Brush.of(brush), models, "cpu"
        )
        for brush in BRUSH_NAMES
        for variant, flags in VARIANTS.items()
    }
    results: Results = defaultdict(list)
    pictures: list[dict[str, np.ndarray]] = []
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        _, painted = file_to_shard(painters["tip fast"], args.images[0], scratch)  # warms everything
        for image in args.images:
            pictures.append({})
            for name, painter in painters.items():
                figures, painted = file_to_shard(painter, image, scratch)
                results[name].append(figures)
                pictures[-1] |= {name: painted.final, "target": painted.target}
            for shape, mode in SHAPES.items() if args.primitive else ():
                figures, pictures[-1][shape] = primitive(args.primitive, mode, painted, scratch)
                results[shape].append(figures)
    print_tables(results)
    (args.output / "painting.json").write_text(json.dumps(results, indent=1))
    plot(results, args.output / "psnr-time.png")
    side_by_side(pictures, args.output / "side-by-side.jpg")


if __name__ == "__main__":
    main()
