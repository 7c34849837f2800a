"""How painting one image scales with the canvas and with the number of strokes, and what a start costs.

    python benchmarks/scaling.py IMAGE [--brush tip] [--limits]

Each case runs in a new process on one thread, so that its peak memory is its own. Times are CPU
seconds. The floor of `paint` is the time in its kernels.
"""

import argparse
import multiprocessing
import resource
import time
from pathlib import Path
from typing import Any
from unittest.mock import patch

CASES = [(512, 400), (128, 400), (1024, 400), (2048, 400), (512, 40), (512, 4000), (2048, 4000)]
LIMITS = (4096, 20_000)


def run_case(image: Path, brush: str, size: int, strokes: int) -> str:
    import torch

    from impasto.pipeline import paint
    from impasto.renderer import cpu_kernels
    from impasto.shards import encode_sample

    torch.set_num_threads(1)
    paint(image, brush=brush, size=64, strokes=20, effort="fast")
    started, kernel, run = time.process_time(), 0.0, cpu_kernels.run

    def timed_kernel(*arguments: Any) -> None:
        nonlocal kernel
        before = time.process_time()
        run(*arguments)
        kernel += time.process_time() - before

    with patch.object(cpu_kernels, "run", timed_kernel):
        painted = paint(image, brush=brush, size=size, strokes=strokes)
    fitted = time.process_time()
    parts = {name: getattr(painted, name) for name in ("target", "maps", "fitted", "brush", "metrics")}
    record = encode_sample(
        key="k", source="", split="train", variant=0, metadata={}, crop=painted.portrait.crop, **parts
    )
    seconds = started, fitted - started, kernel, time.process_time() - fitted
    megabytes = sum(map(len, record.members.values())) / 1e6
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    cells = [size, f"{strokes:,}", *(f"{each:.2f}" for each in seconds), f"{megabytes:.1f}", f"{peak:.2f}"]
    return "| " + " | ".join(map(str, [*cells, f"{painted.metrics['psnr']:.1f}"])) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("image", type=Path)
    parser.add_argument("--brush", default="tip")
    parser.add_argument("--limits", action="store_true", help="add the largest canvas with the most strokes")
    args = parser.parse_args()
    print("| Size | Strokes | Start | `paint` | Kernels | Measure, encode | Sample, MB | Peak, GB | PSNR |")
    print("|---" * 9 + "|")
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for case in CASES + [LIMITS] * args.limits:
            print(pool.apply(run_case, (args.image, args.brush, *case)), flush=True)


if __name__ == "__main__":
    main()
