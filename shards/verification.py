"""Check a dataset: every byte against its checksum, and a few samples against their strokes."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from .dataset import Dataset
from .description import TIP
from .index import finished_shards, read_rows, read_shard_info
from .kinds import MEMBERS
from .record import DamagedError, ShardInfo, shard_name
from .sample import Sample
from .store import Store

if TYPE_CHECKING:
    from .png import Frames

REPLAY_PSNR = 52  # dB; another processor may round a few pixels the other way


@dataclass(frozen=True, kw_only=True)
class Damage:
    shard: int | None  # None for a file outside the shards
    file: str
    key: str | None = None
    problem: str  # a whole sentence, which names the file

    def __str__(self) -> str:
        return self.problem


@dataclass(frozen=True, kw_only=True)
class Verification:
    shards: int
    samples: int
    replayed: int
    damage: list[Damage]


def verify(
    path: str | os.PathLike[str] | Store,
    replay: int = 16,
    progress: Callable[[int, int], object] | None = None,
) -> Verification:
    """Check every shard, then replay `replay` samples spread over the dataset. Changes nothing."""
    dataset = Dataset(Store(path))
    listed = {shard["number"] for shard in dataset.description["shards"]}
    numbers = sorted(listed.union(finished_shards(dataset.store)))
    damage: list[Damage] = []
    for done, number in enumerate(numbers, 1):
        damage += check_shard(dataset.store, number, deep=True)
        if progress:
            progress(done, len(numbers))

    broken = {entry.shard for entry in damage}
    rows = dataset.rows.select(["key", "shard"]).to_pydict()
    sound = [k for k, n in zip(rows["key"], rows["shard"], strict=True) if k in dataset and n not in broken]
    chosen = [sound[int(i)] for i in np.linspace(0, len(sound) - 1, min(replay, len(sound)))]
    try:
        _ = dataset.tip_png and dataset.brush
    except DamagedError as error:
        damage.append(Damage(shard=None, file=TIP, problem=str(error)))
        chosen = []
    for sample in map(dataset.__getitem__, chosen):
        try:
            if problem := _artwork_problem(sample) if sample.is_vector else _strokes_problem(dataset, sample):
                raise sample.wrong(problem)
        except DamagedError as error:
            tar = f"{shard_name(sample.shard)}.tar"
            damage.append(Damage(shard=sample.shard, file=tar, key=sample.key, problem=str(error)))
    return Verification(shards=len(numbers), samples=len(dataset), replayed=len(chosen), damage=damage)


def check_shard(store: Store, number: int, deep: bool = False) -> list[Damage]:
    """Check that the rows can be read and that the tar has its size; if `deep`, its content too."""
    tar = f"{shard_name(number)}.tar"
    try:
        info = read_shard_info(store, number)
        rows = read_rows(store, number, ["key", "members"]).to_pylist() if deep else []
    except DamagedError as error:
        return [Damage(shard=number, file=f"{shard_name(number)}.parquet", problem=str(error))]
    if not info.count:
        return []

    samples = [Sample(store, number, row["key"], row["members"]) for row in rows if row["members"]]
    problems: list[tuple[str | None, str]] = [
        (sample.key, str(sample.wrong(f"lacks {', '.join(missing)}")))
        for sample in samples
        if (missing := [name for name in MEMBERS[sample.kind] if name not in sample.members])
    ]
    if not store.exists(tar):
        problems.append((None, f"{tar} is missing"))
    elif (size := store.size(tar)) != info.bytes:
        problems.append((None, f"{tar} has {size:,} bytes, not {info.bytes:,}"))
    elif deep and not _digest_matches(store, info):
        named = [(sample.key, problem) for sample in samples if (problem := _read_problem(sample))]
        problems += named or [(None, f"{tar} is damaged between its members")]
    return [Damage(shard=number, file=tar, key=key, problem=problem) for key, problem in problems]


def _digest_matches(store: Store, info: ShardInfo) -> bool:
    digest = hashlib.sha256()
    with store.reading(f"{info.name}.tar") as file:
        while block := file.read(1 << 22):
            digest.update(block)
    return digest.hexdigest() == info.sha256


def _read_problem(sample: Sample) -> str | None:
    try:
        for member in sample.members:
            sample.read(member)
    except DamagedError as error:
        return str(error)
    return None


def _strokes_problem(dataset: Dataset, sample: Sample) -> str | None:
    from ..renderer import replay

    info, strokes = sample.info, sample.strokes
    count, size = info["num_strokes"], (info["height"], info["width"])
    if strokes.shape != (count, 8) or sample.labels.shape != (count,):
        return f"does not have {count} strokes and labels"
    if sample.target.shape != (*size, 3) or sample.regions.shape != size:
        return "has a target or regions of another size than its canvas"
    return _canvases_problem(
        sample, lambda: replay(strokes, dataset.brush, size, info["background"], info["color_space"])
    )


def _artwork_problem(sample: Sample) -> str | None:
    from ..sketch_paint.easel import Easel

    artwork, steps = sample.artwork, sample.steps.tolist()
    if sample.target.shape != (artwork.height, artwork.width, 3):
        return "has a target of another size than its canvas"
    easel = Easel(artwork)
    if not _alike(sample.sketch, easel.image_after(artwork.sketch_count)):
        return "has a sketch.png that its strokes do not draw"
    return _canvases_problem(sample, lambda: easel.frames(steps))


def _canvases_problem(sample: Sample, play: Callable[[], "Frames"]) -> str | None:
    from .png import encode_animation

    # Encoding anew is far quicker than decoding, which copies the whole canvas at every frame.
    encoded, last = encode_animation(play)
    if encoded != sample.read("canvases"):
        stored = sample.canvases()
        for frame, (image, _) in enumerate(play()):
            if (last := next(stored, None)) is None:
                return f"has {frame} canvases, not {len(sample.steps)}"
            if not _alike(last, image):
                return f"has a canvas {frame} that its strokes do not paint"
        if next(stored, None) is not None:
            return f"has more than {len(sample.steps)} canvases"
    if last is None or not np.array_equal(last, sample.final):
        return "has a final.png that is not its last canvas"
    return None


def _alike(first: np.ndarray, second: np.ndarray) -> bool:
    if np.array_equal(first, second):
        return True
    if first.shape != second.shape:
        return False
    error = np.square(first.astype(np.float32) - second).mean()
    return bool(error <= 255**2 / 10 ** (REPLAY_PSNR / 10))
