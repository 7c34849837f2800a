"""A sample as a file of its own: a picture, a time-lapse, vectors, a player or a painting file."""

import io
import math
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields

import numpy as np
from PIL import Image

from ..errors import UsageError
from ..shards import Dataset, Sample, Store
from ..sketch_paint import json_writer, svg_writer
from ..sketch_paint.pacing import paced_steps
from .pages import player_page
from .svg import to_svg
from .timelapse import GIF_RATE, MP4_RATE, to_gif, to_mp4

# Each format, and the options that mean something to it.
FORMATS = {
    "png": ("step", "size", "strip"),
    "gif": ("step", "size", "seconds"),
    "mp4": ("step", "size", "seconds"),
    "svg": ("step", "size", "seconds"),
    "html": (),
    "json": ("step",),
}
DEFAULT_SECONDS = 6
MAX_SECONDS = 600
_MP4_MAX_SIDE = 4096  # the most that common players decode
_MAX_HELD_PIXELS = 2**30  # strips and GIFs hold all their frames at once
_MAX_DECODED_PIXELS = 2**31  # over all stored frames; past this, loading the renderer is quicker
_DATASET_FILES = re.compile(r"dataset\.json|tip\.png", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class ExportOptions:
    step: str | None = None  # stop after this many strokes, or this share, such as "25%"
    size: int | None = None  # the longer side in pixels
    strip: Sequence[str] | None = None  # steps to show side by side, before the target
    seconds: float | None = None  # of a time-lapse, or of an SVG that plays itself

    def check(self, format: str) -> None:
        if format not in FORMATS:
            raise UsageError(f"cannot export {format!r}: the file must end in .{', .'.join(FORMATS)}")
        for field in fields(self):
            if getattr(self, field.name) is not None and field.name not in FORMATS[format]:
                raise UsageError(f"--{field.name} does not apply to .{format} files")
        if self.strip is not None and self.step is not None:
            raise UsageError("give --step or --strip, not both")
        if format == "mp4" and (self.size or 0) > _MP4_MAX_SIDE:
            raise UsageError(f"an MP4 can be at most {_MP4_MAX_SIDE} pixels a side")
        if self.seconds is not None and not 0 < self.seconds <= MAX_SECONDS:
            raise UsageError(f"--seconds must be above 0 and at most {MAX_SECONDS}")


def export(
    dataset: Dataset, key: str, path: str | os.PathLike[str], options: ExportOptions | None = None
) -> None:
    """Write the sample `key` to a path or URL, in the format that its extension names."""
    data = encode(dataset, dataset[key], format_of(path), options or ExportOptions())
    write_output(path, data)


def format_of(path: str | os.PathLike[str]) -> str:
    return os.path.splitext(path)[1].lower().removeprefix(".")


def write_output(path: str | os.PathLike[str], data: bytes) -> None:
    folder, name = os.path.split(path)
    store = Store(folder)
    if _DATASET_FILES.fullmatch(name) and store.exists("dataset.json"):
        raise UsageError(f"{os.fspath(path)} belongs to a dataset; choose another name")
    try:
        store.write(name, data)
    except OSError as error:
        raise UsageError(f"cannot write {os.fspath(path)}: {error.strerror or error}") from error


def encode(dataset: Dataset, sample: Sample, format: str, options: ExportOptions) -> bytes:
    options.check(format)
    count = sample.info["num_strokes"]
    last = count if options.step is None else parse_step(options.step, count)
    if format == "html":
        return player_page(dataset, sample).encode()
    if format in ("svg", "json"):
        return _vectors(dataset, sample, format, last, options).encode()

    def canvases(steps: Sequence[float], held: bool = True) -> Iterator[np.ndarray]:
        side = options.size or max(sample.info["width"], sample.info["height"])
        if held and len(steps) * side**2 > _MAX_HELD_PIXELS:
            raise UsageError(
                f"{len(steps)} pictures of {side} pixels are too much for a .{format}; lower --size"
            )
        return map(_painter(dataset, sample, options.size), steps)

    if format == "png":
        if options == ExportOptions():
            return _png(sample.image("final.png"))
        if options.strip is None:
            return _png(Image.fromarray(next(canvases([last]))))
        return _png(_strip(list(canvases(sorted(parse_step(step, count) for step in options.strip))), sample))
    seconds = options.seconds or DEFAULT_SECONDS
    frames = max(2, round(seconds * (GIF_RATE if format == "gif" else MP4_RATE)))
    if sample.is_vector:
        steps = paced_steps(sample.artwork, last, frames)
    else:
        steps = np.linspace(0, last, frames).round().astype(int).tolist()
    if format == "gif":  # in which a short painting gets fewer frames
        return to_gif(list(canvases(sorted(set(steps)))), seconds)
    return to_mp4(canvases(steps, held=False))


def _vectors(dataset: Dataset, sample: Sample, format: str, last: int, options: ExportOptions) -> str:
    if not sample.is_vector:
        painting = dataset.painting(sample.key).until(last)
        return to_svg(painting, options.size, options.seconds) if format == "svg" else painting.to_json()
    if format == "json":
        return json_writer.to_json(sample.artwork, last)
    seconds = options.seconds or (DEFAULT_SECONDS if options.step is None else None)
    return svg_writer.to_svg(sample.artwork, last, options.size, seconds)


def parse_step(text: str, count: int) -> int:
    """A number of strokes, from "120" or "25%"."""
    text = text.strip()
    try:
        step = float(text[:-1]) * count / 100 if text.endswith("%") else int(text)
    except ValueError:
        step = math.nan
    if not 0 <= step <= count:
        raise UsageError(f"a step is 0 to {count} strokes, or 0% to 100%, not {text!r}")
    return round(step)


def _painter(dataset: Dataset, sample: Sample, size: int | None) -> Callable[[float], np.ndarray]:
    """The canvas at a step, for rising steps. Stored frames spare loading the renderer."""
    info = sample.info
    if sample.is_vector:  # whose lines grow between steps
        from ..sketch_paint.easel import Easel

        vectors = Easel(sample.artwork.resized(size))
        return lambda step: vectors.image_after(step).copy()
    if size is None and info["num_strokes"] * info["width"] * info["height"] < _MAX_DECODED_PIXELS:
        return lambda step: sample.canvas(int(step))
    easel = dataset.painting(sample.key).easel(size)
    return lambda step: easel.image_after(int(step)).copy()


def _strip(stages: list[np.ndarray], sample: Sample) -> Image.Image:
    height, width, _ = stages[0].shape
    target = Image.fromarray(sample.target).resize((width, height), Image.Resampling.LANCZOS)
    pitch = width + max(1, width // 64)
    strip = Image.new("RGB", (pitch * len(stages) + width, height), "white")
    for index, image in enumerate([*map(Image.fromarray, stages), target]):
        strip.paste(image, (index * pitch, 0))
    return strip


def _png(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "PNG")
    return buffer.getvalue()
