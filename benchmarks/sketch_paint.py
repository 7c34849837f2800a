"""Measures `impasto sketch-paint`, in CPU time on one core.

python benchmarks/sketch_paint.py pictures IMAGE...     fidelity and speed against vtracer (needs chromium)
python benchmarks/sketch_paint.py scale                 ordering 100,000 strokes
python benchmarks/sketch_paint.py human TUNE.ndjson TEST.ndjson...    agreement with Quick, Draw! drawings
"""

import argparse
import io
import itertools
import json
import resource
import shutil
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from impasto.sketch_paint.agreement import pen_travel, rank_correlation, shared_neighbours
from impasto.sketch_paint.easel import Easel
from impasto.sketch_paint.evolution import construct, sequence
from impasto.sketch_paint.metrics import psnr
from impasto.sketch_paint.neighbours import greedy_walk
from impasto.sketch_paint.ordering import HAND, ORDERS, Habits, order_strokes
from impasto.sketch_paint.tracing import vtracer_svg

SIDE = 512
QUICK_DRAW_SIDE = 256
FEWEST_STROKES = 3


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def pictures(paths: list[str]) -> None:
    from playwright.sync_api import sync_playwright

    from impasto.pipeline.images import Picture, central_square

    cv2.setNumThreads(1)
    print("| Picture | Sketch | Paint | vtracer, dB | Ours, dB | vtracer, s | Ours, s | Ratio |")
    with sync_playwright() as playwright:
        offline = "--host-resolver-rules=MAP * ~NOTFOUND"
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[offline])
        page = browser.new_page(viewport={"width": SIDE, "height": SIDE})
        for path in paths:
            with open(path, "rb") as file:
                picture = Picture(file)
                image = picture.resized(central_square(picture.size), (SIDE, SIDE))
            page.set_content(f'<body style="margin:0;overflow:hidden">{vtracer_svg(image)}')
            theirs = np.array(Image.open(io.BytesIO(page.screenshot())).convert("RGB"))
            artwork = sequence(construct(image))
            ours = Easel(artwork).image_after(len(artwork))
            alone = seconds(partial(vtracer_svg, image))
            whole = seconds(lambda: sequence(construct(image)))  # noqa: B023
            print(
                f"| {Path(path).stem} | {artwork.sketch_count} | {len(artwork) - artwork.sketch_count} "
                f"| {psnr(theirs, image):.2f} | {psnr(ours, image):.2f} "
                f"| {alone:.2f} | {whole:.2f} | {whole / alone:.2f} |"
            )


def scale(count: int = 100_000, side: int = 4096) -> None:
    random = np.random.default_rng(0)
    turns = np.linspace(0, 1, count)[:, None]
    layouts = {
        "uniform": random.random((count, 2)) * side,
        "clumps": random.random((20, 2))[random.integers(20, size=count)] * side
        + random.normal(0, 20, (count, 2)),
        "grid": np.stack(np.divmod(np.arange(count), 316), axis=1) * side / 316,
        "spiral": side / 2 * (1 + turns * np.hstack([np.cos(200 * turns), np.sin(200 * turns)])),
        "one point": np.zeros((count, 2)),
    }
    lengths = random.lognormal(3, 1, count)
    print("| Start points | Order | Clusters | Seconds |")
    for (name, starts), order in itertools.product(layouts.items(), ORDERS):
        order_strokes(starts[:99], starts[:99], lengths[:99], side, order=order)  # loads the kernels
        start = time.process_time()
        found = order_strokes(starts, starts, lengths, side, order=order)
        print(f"| {name} | {order} | {found.clusters.max() + 1} | {time.process_time() - start:.2f} |")
    start = time.process_time()
    order_strokes(layouts["uniform"], layouts["uniform"], lengths, side, proximity=0)
    print(f"| uniform | paper, --proximity 0 | {count} | {time.process_time() - start:.2f} |")
    print(f"Peak memory of the process: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MiB")


class Drawing(NamedTuple):
    """Shuffled strokes."""

    starts: np.ndarray
    ends: np.ndarray
    lengths: np.ndarray
    ranks: np.ndarray  # each one's place in the human order


def read_drawings(path: str) -> list[Drawing]:
    random, drawings = np.random.default_rng(0), []
    for line in Path(path).read_text().splitlines():
        strokes = [np.array(stroke[:2], float).T for stroke in json.loads(line)["drawing"]]
        if len(strokes) >= FEWEST_STROKES:
            ranks = random.permutation(len(strokes))
            starts, ends = (np.array([strokes[rank][end] for rank in ranks]) for end in (0, -1))
            lengths = np.array([np.hypot(*np.diff(strokes[rank], axis=0).T).sum() for rank in ranks])
            drawings.append(Drawing(starts, ends, lengths, ranks))
    return drawings


def ours(drawing: Drawing, order: str) -> np.ndarray:
    return order_strokes(*drawing[:3], QUICK_DRAW_SIDE, order=order).indices


def walk(drawing: Drawing, habits: Habits) -> np.ndarray:
    starts, ends, lengths, _ = drawing
    return greedy_walk(starts, ends, habits.penalties(starts, lengths, QUICK_DRAW_SIDE), None)


def nearest(drawing: Drawing) -> np.ndarray:
    """From the longest stroke, as the paper's order starts."""
    return greedy_walk(*drawing[:2], np.zeros(len(drawing.ranks)), drawing.starts[drawing.lengths.argmax()])


def scores(drawings: list[Drawing], order: Callable[[Drawing], np.ndarray]) -> np.ndarray:
    """[drawings, 3]: rank correlation, shared neighbours, and pen travel in canvas sides."""
    rows = []
    for drawing in drawings:
        found = order(drawing)
        travel = pen_travel(drawing.starts[found], drawing.ends[found]) / QUICK_DRAW_SIDE
        rows.append([rank_correlation(drawing.ranks[found]), shared_neighbours(drawing.ranks[found]), travel])
    return np.array(rows)


def human(paths: list[str]) -> None:
    tuning = read_drawings(paths[0])
    grid = itertools.product((0, 0.05, 0.1, 0.2, 0.3, 0.5, 1), (0, 0.25, 0.5, 1, 2), (0, 0.25, 0.5, 1))
    human_travel = scores(tuning, lambda drawing: np.argsort(drawing.ranks))[:, 2].mean()

    def merit(habits: Habits) -> float:
        rank, neighbours, travel = scores(tuning, partial(walk, habits=habits)).mean(axis=0)
        return rank + neighbours - abs(travel / human_travel - 1)

    best = max(itertools.starmap(Habits, grid), key=merit)
    print(f"Best on {Path(paths[0]).stem}: {best}. In use: {HAND}.")
    orders = {
        "human": lambda drawing: np.argsort(drawing.ranks),
        "random": lambda drawing: np.arange(len(drawing.ranks)),
        "nearest neighbour": nearest,
        "longest first": lambda drawing: np.argsort(-drawing.lengths, kind="stable"),
        "paper": partial(ours, order="paper"),
        "hand": partial(ours, order="hand"),
    }
    for path in paths:
        drawings = read_drawings(path)
        print(f"\n{Path(path).stem}, {len(drawings)} drawings; mean ± standard error")
        print("| Order | Rank correlation | Shared neighbours | Pen travel |")
        for name, order in orders.items():
            found = scores(drawings, order)
            cells = zip(found.mean(axis=0), found.std(axis=0) / len(found) ** 0.5, strict=True)
            print(f"| {name} | " + " | ".join(f"{mean:.2f} ± {error:.2f}" for mean, error in cells) + " |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=("pictures", "scale", "human"))
    parser.add_argument("files", nargs="*")
    args = parser.parse_args()
    if args.what == "scale":
        scale()
    else:
        {"pictures": pictures, "human": human}[args.what](args.files)
