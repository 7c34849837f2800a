"""Canvases a second on one core: the loader against stock webdataset reading one PNG a canvas.

python benchmarks/loader.py DATASET
"""

import argparse
import io
import tempfile
import time
from collections.abc import Iterable
from typing import Any

import torch
import webdataset
from PIL import Image

from impasto.shards import Dataset, open_dataset
from impasto.shards.latents import stages

PORTRAITS = 6
STOCK_CANVASES = 30  # of each portrait; writing their PNGs is the slow part


def rate(examples: Iterable[Any]) -> float:
    start = time.process_time()
    count = sum(1 for _ in examples)
    return count / (time.process_time() - start)


def stock_rate(dataset: Dataset, size: int) -> float:
    """Its tar holds the canvases alone, already at `size`, and it neither shuffles nor reads a target."""
    with tempfile.TemporaryDirectory() as folder:
        with webdataset.TarWriter(f"{folder}/stock.tar", encoder=False) as tar:
            for key in dataset.keys:
                painting = dataset.painting(key)
                easel = painting.easel(size)
                for step in stages(len(painting.strokes), STOCK_CANVASES):
                    png = io.BytesIO()
                    Image.fromarray(easel.image_after(step)).save(png, "PNG")
                    tar.write({"__key__": f"{key}-{step}", "png": png.getvalue()})
        stock = webdataset.WebDataset(f"{folder}/stock.tar", shardshuffle=False).decode("rgb8")
        return max(rate(stock) for _ in range(2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    dataset = open_dataset(parser.parse_args().dataset)
    dataset = dataset.only(dataset.keys[:PORTRAITS])
    torch.set_num_threads(1)
    dataset.painting(0).image()  # loads the kernels
    print("size  stock  target task  stroke task  target task from frames")
    for size in (dataset.side, dataset.side // 2, dataset.side // 4):
        stock = stock_rate(dataset, size)
        rates = [rate(dataset.stream(task, size=size)) for task in ("target", "stroke")]
        rates.append(rate(dataset.only(dataset.keys[:1]).stream("target", size=size, source="frames")))
        print(f"{size:4} {stock:6.0f}", *(f"{ours:6.0f} ({ours / stock:.1f}x)" for ours in rates))


if __name__ == "__main__":
    main()
