"""The commands that read a dataset, each on an input and on one ten times as large, beside a floor.

    python benchmarks/commands.py DATASET [--only png verify ...]

DATASET is a real, local one from `impasto generate`. Figures are the CPU seconds and peak memory of the
whole process. A floor is Python's start with pyarrow and Pillow, plus the library calls that the command
cannot do without, on data that is ready for them.
"""

import argparse
import base64
import hashlib
import io
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import av
import numpy as np
import pyarrow.parquet as pq
from PIL import Image

from impasto.inspector.export import DEFAULT_SECONDS, FORMATS
from impasto.inspector.pages import PLAYER_MEMBERS
from impasto.inspector.timelapse import GIF_RATE, HOLD_SECONDS, MP4_RATE
from impasto.pipeline.portrait import Portrait
from impasto.pipeline.records import Input, Task
from impasto.pipeline.sketch_settings import SketchSettings
from impasto.pipeline.sketcher import Sketcher
from impasto.shards import (
    Dataset,
    Record,
    Sample,
    Store,
    encode_sample,
    open_dataset,
    write_description,
    write_shard,
)
from impasto.sketch_paint.easel import Easel
from impasto.sketch_paint.strokes import STAGES
from inspector import enlarge

KEY = "a"
START = "import pyarrow.parquet, PIL.Image"
# Through a small parent, since a child's peak memory starts from that of the process that forked it.
MEASURE = """import os, sys
pid = os.posix_spawn(sys.executable, [sys.executable, *sys.argv[1:]], os.environ)
_, status, usage = os.wait4(pid, 0)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
sys.exit(bool(status))"""

Case = tuple[str, str, list[Any], Callable[[], Callable[[], object]]]  # name, input, arguments, floor's maker


def process(*arguments: Any) -> tuple[float, float]:
    """CPU seconds and MiB."""
    printed = subprocess.check_output([sys.executable, "-c", MEASURE, *map(str, arguments)], text=True)
    seconds, memory = printed.split()[-2:]
    return float(seconds), float(memory)


def one_sample(folder: Path, record: Record, **description: Any) -> Sample:
    shard = write_shard(Store(folder), 0, "train", [record])
    write_description(Store(folder), shards=[shard], models={}, complete=True, **description)
    return open_dataset(folder)[KEY]


def brushed(folder: Path, real: Dataset, times: int) -> Sample:
    """A real sample with each stroke laid `times` over, a little apart."""
    sample, info = real[0], real[0].info
    strokes = sample.strokes.repeat(times, axis=0)
    strokes[:, :2] = (strokes[:, :2] + np.random.default_rng(0).normal(0, 0.003, (len(strokes), 2))).clip(
        0, 1
    )
    fitted: Any = SimpleNamespace(**info, strokes=strokes, labels=sample.labels.repeat(times))
    facts = {name: info[name] for name in ("source", "split", "crop", "metrics")}
    record = encode_sample(
        key=KEY, target=sample.target, maps=sample, fitted=fitted, brush=real.brush, **facts
    )
    if real.tip_png:
        Store(folder).write("tip.png", real.tip_png)
    return one_sample(folder, record, **{name: real.description[name] for name in ("settings", "labels")})


def sketched(folder: Path, real: Dataset, times: int) -> Sample:
    """`times` real portraits as one picture."""
    targets = [real[index].target for index in range(times)]
    target = np.vstack([np.hstack(targets[start : start + 5]) for start in range(0, times, 5)])
    sketcher = Sketcher(SketchSettings(), "cpu")
    [made] = sketcher.make([(Portrait(target, [], (0, 0, *target.shape[1::-1])), 0)])
    task = Task(shard=0, index=0, split="train", key=KEY, variant=0, input=Input(location=KEY))
    return one_sample(folder, sketcher.record(task, made), settings={}, labels=STAGES, kind="sketch-paint")


def export_floor(sample: Sample, format: str) -> Callable[[], object]:
    if format == "png":
        return partial(Image.fromarray(sample.final).save, io.BytesIO(), "PNG")
    if format == "html":
        return lambda: [base64.b64encode(sample.read(name)) for name in PLAYER_MEMBERS & {*sample.members}]
    if format in ("svg", "json"):
        return partial(
            json.dumps, (sample.artwork.strokes.segments if sample.is_vector else sample.strokes).tolist()
        )
    count = DEFAULT_SECONDS * (GIF_RATE if format == "gif" else MP4_RATE)
    steps = np.linspace(0, sample.info["num_strokes"], count).round().astype(int).tolist()
    if sample.is_vector:
        easel = Easel(sample.artwork)
        frames = [easel.image_after(step).copy() for step in steps]
    else:
        frames = [sample.canvas(step) for step in steps]
    return partial(pillow_gif, frames) if format == "gif" else partial(x264, frames)


def pillow_gif(frames: list[np.ndarray]) -> None:
    palette = Image.fromarray(frames[-1][::4, ::4]).quantize(255, Image.Quantize.FASTOCTREE)
    first, *rest = (
        Image.fromarray(frame).quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames
    )
    first.save(io.BytesIO(), "GIF", save_all=True, append_images=rest, optimize=False)


def x264(frames: list[np.ndarray]) -> None:
    with av.open(io.BytesIO(), "w", "mp4") as container:
        stream = container.add_stream("libx264", MP4_RATE, {"crf": "18", "preset": "veryfast"})
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        for frame in frames + frames[-1:] * HOLD_SECONDS * MP4_RATE:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        container.mux(stream.encode())


def hash_tars(folder: Path) -> None:
    for path in folder.glob("*.tar"):
        with path.open("rb") as file:
            hashlib.file_digest(file, "sha256")


def read_tables(folder: Path) -> None:
    for path in folder.glob("*.parquet"):
        file = pq.ParquetFile(path)
        file.read([name for name in file.schema_arrow.names if name != "members"], use_threads=False)


def cases(source: Path, scratch: Path, only: list[str]) -> Iterator[Case]:
    formats = [format for format in FORMATS if format in only]
    for build in (brushed, sketched) if formats else ():
        for times in (1, 10):
            folder = scratch / f"{build.__name__}-{times}"
            sample = build(folder, open_dataset(source), times)
            size = "{kind}: {num_strokes:,}, {width}×{height}".format(kind=sample.kind, **sample.info)
            for format in formats:
                arguments = ["export", folder, KEY, "-o", scratch / f"out.{format}"]
                yield f"export .{format}", size, arguments, partial(export_floor, sample, format)
    for name, least, floor in (
        ("verify", 1024, hash_tars),
        ("report", 10240, read_tables),
        ("status", 10240, read_tables),
    ):
        for samples in (least, 10 * least) if name in only else ():
            if not (folder := scratch / str(samples)).exists():
                folder.mkdir()
                enlarge(source, folder, samples)
            output = ["-o", scratch / "out.html"] if name == "report" else []
            size = f"{samples:,} samples"
            if name == "verify":
                size += f", {sum(path.stat().st_size for path in folder.glob('*.tar')) / 1e9:.1f} GB"
            yield name, size, [name, folder, *output], partial(partial, floor, folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--only", nargs="+", default=[*FORMATS, "verify", "report", "status"])
    args = parser.parse_args()
    start = min(process("-c", START)[0] for _ in range(3))
    print(f"Python's start with pyarrow and Pillow: {start:.2f} s\n")
    print("| Command | Input | CPU s | MiB | Floor, s | Ratio |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for name, size, arguments, make_floor in cases(args.dataset.resolve(), Path(scratch), args.only):
            seconds, memory = process("-m", "impasto.cli.main", *arguments)
            work, before = make_floor(), time.process_time()
            work()
            floor = start + time.process_time() - before
            print(
                f"| {name} | {size} | {seconds:.2f} | {memory:.0f} | {floor:.2f} | {seconds / floor:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
