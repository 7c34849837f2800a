"""The CPU time of a step of the CPU preset, and of the VAE, beside the floor that their arithmetic sets.

python benchmarks/training_step.py DATASET

The floor is the arithmetic of the matrix products and convolutions, at the rate of one large product.
"""

import argparse
import time
from collections.abc import Callable
from typing import Any

import torch
from torch.utils.flop_counter import FlopCounterMode

from impasto.shards import Dataset, open_dataset
from impasto.shards.squares import to_square
from impasto.shards.stream import Stream
from impasto.training.feed import task_for
from impasto.training.plan import choose_preset, plan
from impasto.training.settings import MODELS, TrainSettings
from impasto.training.trained import Trained, build_network
from impasto.training.trainer import CLIP_NORM
from impasto.training.vae import Vae, fast_dtype

DTYPE = fast_dtype(torch.device("cpu"))


def seconds(work: Callable[[], Any], repeats: int) -> float:
    work()
    start = time.process_time()
    for _ in range(repeats):
        work()
    return (time.process_time() - start) / repeats


def floor(work: Callable[[], Any], dtype: torch.dtype) -> float:
    with FlopCounterMode(display=False) as counter:
        work()
    square = torch.randn(1024, 1024, dtype=dtype)
    return counter.get_total_flops() * seconds(lambda: square @ square.T, 10) / (2 * 1024**3)


def report_step(model: str, dataset: Dataset, vae: Vae) -> None:
    card = plan(model, dataset, TrainSettings(), choose_preset(model, TrainSettings()), vae)
    network = build_network(card)
    network.observe(dataset, dataset.keys[:8])
    optimizer = torch.optim.AdamW(network.parameters(), fused=True)
    task = task_for(Trained(network, card, dataset.brush, frozenset(), vae), dataset, None)
    batches = Stream(task).batches(card.batch_size)
    loading, batch = seconds(lambda: next(batches), 500), next(batches)
    for dtype in dict.fromkeys([torch.float32, torch.float32 if model == "region" else DTYPE]):

        def step(dtype: torch.dtype = dtype) -> None:
            with torch.autocast("cpu", enabled=dtype != torch.float32):
                loss = network(batch, 0.5)["loss"]
            loss.backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), CLIP_NORM)
            optimizer.step()
            optimizer.zero_grad()

        row(f"{model} step", dtype, seconds(step, 30), floor(step, dtype), f"  loading {1000 * loading:.1f}")


def row(name: str, dtype: torch.dtype, ours: float, least: float, note: str = "") -> None:
    print(
        f"{name:12} {dtype!s:15} {1000 * ours:6.1f} ms  floor {1000 * least:6.1f} ({ours / least:.1f}x){note}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    dataset, vae = open_dataset(parser.parse_args().dataset, "train"), Vae()
    torch.set_num_threads(1)
    for model in MODELS:
        report_step(model, dataset, vae)
    latent = vae.encode(picture := to_square(dataset[0].target, 128)[None])
    for name, work in (("encode", lambda: vae.encode(picture)), ("decode", lambda: vae.decode(latent))):
        row(name, DTYPE, seconds(work, 4), floor(work, DTYPE))


if __name__ == "__main__":
    main()
