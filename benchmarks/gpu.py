"""Times the renderer and the optimiser on a batch of portraits, on a GPU or the CPU.

    python benchmarks/gpu.py SHARD.tar [--batch 64] [--device cuda]

The targets and guide maps come from a shard of any dataset, so this needs no Ray, MediaPipe or network.
"""

import argparse
import io
import itertools
import statistics
import tarfile
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from PIL import Image

from impasto.normals import decode_normals, local_variance
from impasto.renderer import BRUSH_NAMES, Brush, render
from impasto.sbr_optimizer import Subject, fit, measure
from impasto.sbr_optimizer.batch import Batch
from impasto.sbr_optimizer.level import pyramid
from impasto.sbr_optimizer.refined import RATES

COUNT = 350
JUDGED = 8  # portraits whose PSNR is taken


def read_subjects(shard: str, count: int) -> list[Subject]:
    """`count` subjects, repeating the shard's if it has fewer."""
    with tarfile.open(shard) as tar:

        def picture(key: str, name: str) -> np.ndarray:
            return np.array(Image.open(io.BytesIO(tar.extractfile(f"{key}.{name}.png").read())))

        keys = [name.removesuffix(".json") for name in tar.getnames() if name.endswith(".json")]
        return [
            Subject(
                target=(target := picture(key, "target")),
                regions=picture(key, "regions"),
                variance=local_variance(decode_normals(picture(key, "normals")), max(target.shape)),
                attention=picture(key, "attention") / 255,
                num_strokes=COUNT,
                seed=seed,
            )
            for seed, key in zip(range(count), itertools.cycle(keys))
        ]


def seconds(work: Callable[[], object], device: torch.device, repeats: int) -> float:
    """The median of three warm turns, by the wall clock."""
    turns = []
    for _ in range(4):
        start = time.perf_counter()
        for _ in range(repeats):
            work()
        if device.type == "cuda":
            torch.cuda.synchronize(device)
        turns.append((time.perf_counter() - start) / repeats)
    return statistics.median(turns[1:])


def measure_brush(subjects: list[Subject], brush: Brush, device: torch.device) -> list[str]:
    fits = fit(subjects, brush, effort="fast", device=device)
    psnr = np.mean([measure(*pair, brush)["psnr"] for pair in zip(subjects[:JUDGED], fits, strict=False)])
    batch = Batch(subjects, brush, device)
    strokes = batch.tensor(np.stack([each.strokes for each in fits]))
    order = torch.arange(COUNT, device=device).repeat(len(subjects), 1)
    objective = pyramid(batch, torch.ones(len(subjects), 3, device=device), [0])[0].objective
    adam, leaf = batch.adam(RATES[brush.name]), strokes.clone().requires_grad_()
    adam.aim(strokes, torch.ones_like(strokes[..., :1]))

    def both_ways() -> None:
        torch.autograd.grad(render(leaf, brush, subjects[0].size), leaf, batch.target)

    def iteration() -> None:
        adam.step(strokes, objective.gradient(strokes, order), 1.0)

    each = [1000 * seconds(work, device, 20) / len(subjects) for work in (both_ways, iteration)]
    rates = [
        len(subjects) / seconds(partial(fit, subjects, brush, effort=effort, device=device), device, 1)
        for effort in ("fast", "normal")
    ]
    return [brush.name, *(f"{ms:.3f}" for ms in each), *(f"{rate:.1f}" for rate in rates), f"{psnr:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shard")
    parser.add_argument("--batch", type=int, default=64)
    parser.add_argument("--device", type=torch.device, default="cuda")
    args = parser.parse_args()
    if args.device.type == "cuda" and not torch.cuda.is_available():
        parser.error("PyTorch finds no CUDA device; --device cpu times the same code")
    subjects = read_subjects(args.shard, args.batch)
    name = torch.cuda.get_device_name(args.device) if args.device.type == "cuda" else "CPU"
    print(f"{name}, {args.batch} portraits a batch, {COUNT} strokes; times are for each portrait\n")
    print("| Brush | `render` both ways, ms | Iteration, ms | Fast, per s | Normal, per s | Fast, dB |")
    print("|---" * 6 + "|")
    for brush in BRUSH_NAMES:
        print("|", " | ".join(measure_brush(subjects, Brush.of(brush), args.device)), "|", flush=True)


if __name__ == "__main__":
    main()
