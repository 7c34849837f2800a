"""Small datasets of really fitted strokes, with drawn guide maps in place of the models'."""

import dataclasses
import tarfile
from functools import cache
from types import SimpleNamespace

import numpy as np
from matplotlib import cbook
from PIL import Image
from skimage import data

from impasto.pipeline.portrait import Portrait
from impasto.pipeline.records import Input, Task
from impasto.pipeline.sketch_settings import SketchSettings
from impasto.pipeline.sketcher import Sketcher
from impasto.renderer import Brush
from impasto.sbr_optimizer import METRIC_NAMES, Subject, fit, measure
from impasto.segmentation import LABELS
from impasto.shards import (
    Record,
    Store,
    encode_sample,
    finished_shards,
    read_shard_info,
    write_description,
    write_shard,
)
from impasto.sketch_paint.strokes import STAGES

TIMINGS = {"load": 0.25, "fit": 0.75}
MODELS = {"attention": {"name": "timm/some-vit", "revision": "abc123", "license": "Apache-2.0"}}


@cache
def painted(picture="hopper", brush="tip", recipe="refined", size=(96, 96), strokes=40, face=True):
    """The arguments of encode_sample that come from painting. `size` is (height, width)."""
    if picture == "hopper":
        image = Image.open(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False))
    else:
        image = Image.fromarray(data.astronaut()[:256, 96:352])
    target = np.array(image.resize(size[::-1], Image.Resampling.LANCZOS))
    y, x = np.meshgrid(*(np.linspace(-1, 1, side) for side in size), indexing="ij")
    distance = np.hypot(x, y)
    regions = np.select([distance < 0.2, distance < 0.5, distance < 0.8], [8, 5, 1] if face else [1, 1, 1])
    normals = np.stack([x, -y, np.ones_like(x)], -1)[::2, ::2]
    maps = SimpleNamespace(
        regions=regions.astype(np.uint8),
        normals=(normals / np.linalg.norm(normals, axis=-1, keepdims=True)).astype(np.float32),
        attention=np.exp(-2 * distance[::8, ::8] ** 2).astype(np.float32),
    )
    subject = Subject(
        target=target,
        regions=maps.regions,
        variance=maps.attention,
        attention=maps.attention,
        num_strokes=strokes,
        seed=0,
    )
    [fitted] = fit([subject], Brush.of(brush), recipe=recipe)
    return {
        "crop": (0, 0, *image.size),
        "target": target,
        "maps": maps,
        "fitted": fitted,
        "brush": Brush.of(brush),
        "metrics": measure(subject, fitted, Brush.of(brush)),
    }


def sample(key, source=None, metadata=None, split="train", **painting):
    source = source or f"/images/{key}.jpg"
    record = encode_sample(key=key, source=source, split=split, metadata=metadata, **painted(**painting))
    return dataclasses.replace(record, timings=TIMINGS)


def unpainted(key, status, reason):
    return Record(key=key, source=f"/images/{key}.jpg", status=status, reason=reason)


def add_shard(location, records, split="train", brush="tip", complete=True, **settings):
    """Appends a shard to the dataset at `location`, starting one if need be, as the job does."""
    store = Store(location)
    if brush == "tip":
        store.write("tip.png", Brush.of(brush).tip_png())
    write_shard(store, len(finished_shards(store)), split, records, METRIC_NAMES, list(TIMINGS))
    write_description(
        store,
        settings={"brush": brush, "recipe": "refined", **settings},
        labels=LABELS,
        models=MODELS,
        shards=[read_shard_info(store, number) for number in finished_shards(store)],
        complete=complete,
    )
    return location


def flip_byte(path, offset):
    content = bytearray(path.read_bytes())
    content[offset] ^= 1
    path.write_bytes(content)


def damage_member(folder, key, member, shard="shard-000000.tar"):
    with tarfile.open(folder / shard) as tar:
        entry = tar.getmember(f"{key}.{member}")
    flip_byte(folder / shard, entry.offset_data + entry.size // 2)


def psnr(first, second):
    error = np.mean((np.asarray(first, float) - np.asarray(second, float)) ** 2)
    return 10 * np.log10(255**2 / error) if error else np.inf


@cache
def sketched(key, size=(80, 64)):
    """The record of a sketch-paint sample. `size` is (width, height)."""
    target = np.array(Image.fromarray(data.astronaut()[:410]).resize(size, Image.Resampling.LANCZOS))
    sketcher, item = Sketcher(SketchSettings(), "cpu"), Input(location=f"/images/{key}.jpg")
    [made] = sketcher.make([(Portrait(target, [], (0, 0, *size)), 0)])
    return sketcher.record(Task(shard=0, index=0, split="train", key=key, variant=0, input=item), made)


def sketch_dataset(location, records):
    store = Store(location)
    shard = write_shard(store, 0, "train", records, Sketcher.metrics, Sketcher.steps)
    facts = {"settings": {"order": "paper"}, "labels": STAGES, "models": {}, "complete": True}
    write_description(store, shards=[shard], kind="sketch-paint", **facts)
    return location
