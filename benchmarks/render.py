"""Times `render`, forward and backward on one core, beside dense PyTorch and diffvg.

python benchmarks/render.py [--diffvg FOLDER]

FOLDER holds a built diffvg: the `pydiffvg` package and its compiled module.
"""

import argparse
import ctypes
import importlib
import os
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from impasto.renderer import BRUSH_NAMES, render, render_reference

SIDE, COUNT = 512, 350
M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4  # glibc's names
TURNS = 5  # the contenders take turns, so that the machine's noise falls on all alike


def scene(brush: str) -> Tensor:
    """Radii from 80 down to 6 px. The other brushes lay about as much paint."""
    strokes = torch.rand(COUNT, 8, generator=torch.Generator().manual_seed(0))
    radius = 80 / SIDE * (6 / 80) ** torch.linspace(0, 1, COUNT)
    strokes[:, 2] = radius if brush == "gaussian" else 0.6 + 0.4 * strokes[:, 2]
    strokes[:, 3] = radius * {"round": 1, "tip": 1.8, "gaussian": 0.5}[brush]
    return strokes.requires_grad_()


def diffvg_pass(folder: str, strokes: Tensor, upstream: Tensor) -> Callable[[], object]:
    sys.path.insert(0, folder)
    vg = importlib.import_module("pydiffvg")
    vg.set_use_gpu(False)
    shapes, groups = [], []
    for index, (x, y, pressure, radius, _, *colour) in enumerate(strokes.tolist()):
        numbers = (radius * SIDE, [x * SIDE, y * SIDE], [*colour, pressure**2.5])
        size, centre, fill = (torch.tensor(each, requires_grad=True) for each in numbers)
        shapes.append(vg.Circle(size, centre))
        groups.append(vg.ShapeGroup(torch.tensor([index]), fill))
    gradient = torch.cat([upstream, upstream[:1]]).permute(1, 2, 0).contiguous()

    def run() -> None:
        packed = vg.RenderFunction.serialize_scene(SIDE, SIDE, shapes, groups)
        vg.RenderFunction.apply(SIDE, SIDE, 1, 1, 0, None, *packed).backward(gradient)

    return run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--diffvg", metavar="FOLDER")
    args = parser.parse_args()
    torch.set_num_threads(1)
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # diffvg starts a thread for each core
    # Freed memory stays with the process. Otherwise dense PyTorch spends most of every pass on page faults.
    libc = ctypes.CDLL(None)
    libc.mallopt(M_MMAP_MAX, 0)
    libc.mallopt(M_TRIM_THRESHOLD, -1)
    upstream = torch.randn(3, SIDE, SIDE, generator=torch.Generator().manual_seed(1))

    def both_ways(renderer: Callable[..., Tensor], strokes: Tensor, brush: str) -> None:
        torch.autograd.grad(renderer(strokes, brush, (SIDE, SIDE)), strokes, upstream)

    print("| Brush | `render`, ms | Dense PyTorch, ms | Ratio | diffvg, ms | Ratio |\n" + "|---" * 6 + "|")
    for brush in BRUSH_NAMES:
        strokes = scene(brush)
        passes: dict[str, Callable[[], object]] = {
            "ours": partial(both_ways, render, strokes, brush),
            "dense": partial(both_ways, render_reference, strokes, brush),
        }
        if args.diffvg and brush == "round":
            passes["diffvg"] = diffvg_pass(args.diffvg, strokes, upstream)
        seconds: dict[str, list[float]] = {name: [] for name in passes}
        for _ in range(1 + TURNS):
            for name, run in passes.items():
                repeats, start = 200 if name == "ours" else 1, time.process_time()
                for _ in range(repeats):
                    run()
                seconds[name].append((time.process_time() - start) / repeats)
        ms = {name: 1000 * statistics.median(times[1:]) for name, times in seconds.items()}  # warm turns only
        peers = [
            f"{ms[name]:.0f} | {ms[name] / ms['ours']:.0f}×" if name in ms else "- | -"
            for name in ("dense", "diffvg")
        ]
        print(f"| {brush} | {ms['ours']:.2f} | {' | '.join(peers)} |", flush=True)


if __name__ == "__main__":
    main()
