"""Random access to a dataset's samples, finished or still growing, without scanning a tar."""

import copy
import hashlib
import io
import os
import warnings
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from PIL import Image

from ..errors import UsageError
from .description import TIP, read_description
from .exclusions import read_exclusions
from .index import finished_shards, latest_rows, read_rows, read_shards
from .record import DamagedError, shard_name
from .sample import Sample
from .store import Store

if TYPE_CHECKING:
    import numpy as np

    from ..renderer import Brush
    from ..renderer.painting import Painting
    from .stream import Stream

SPLITS = ("train", "validation", "test")
_SHARDS_REMEMBERED = 512  # whose members' places stay in memory


class Dataset:
    """Samples by key or position. `rows` also has the inputs that were skipped or failed."""

    description: dict[str, Any]  # dataset.json
    rows: pa.Table  # the latest row of each key
    keys: list[str]  # of the painted samples
    unreadable: dict[int, str]  # shards whose rows are lost, and why

    def __init__(self, store: Store, split: str | None = None, exclude: Iterable[str] = ()) -> None:
        self.store = store
        self.split = split
        self.excluded = frozenset(exclude)
        self._tables: dict[int, pa.Table] | None = None
        self.refresh()

    def refresh(self) -> bool:
        """Take in the shards finished since the last look, and say whether the rows changed."""
        self.description = read_description(self.store)
        self._places: dict[int, dict[str, Any]] = {}  # dropped, since a repair may have moved members
        numbers = finished_shards(self.store)
        known = self._tables or {}
        found = known | read_shards(self.store, [number for number in numbers if number not in known])
        tables = {number: table for number in numbers if isinstance(table := found[number], pa.Table)}
        listed = [shard["number"] for shard in self.description["shards"]]
        self.unreadable = {
            number: str(found.get(number, f"{shard_name(number)}.parquet is missing"))
            for number in sorted({*numbers, *listed} - tables.keys())
        }
        if self._tables is not None and tables.keys() == known.keys():
            return False
        self._tables = tables
        self._select()
        return True

    def _select(self) -> None:
        rows = latest_rows((self._tables or {}).values())
        # In plain Python, because pyarrow imports pandas for its first comparison, which takes longer.
        if self.split is not None or self.excluded:
            pairs = zip(rows["key"].to_pylist(), rows["split"].to_pylist(), strict=True)
            keep = [key not in self.excluded and self.split in (None, split) for key, split in pairs]
            rows = rows.filter(pa.array(keep, pa.bool_()))
        columns = rows.select(["key", "shard", "status"]).to_pydict().values()
        self._shard_of = {key: shard for key, shard, status in zip(*columns, strict=True) if status == "ok"}
        self.rows, self.keys = rows, list(self._shard_of)

    def __len__(self) -> int:
        return len(self.keys)

    def __contains__(self, key: object) -> bool:
        return key in self._shard_of

    def __iter__(self) -> Iterator[Sample]:
        return map(self.__getitem__, self.keys)

    def __getitem__(self, key: str | int) -> Sample:
        if not isinstance(key, str):
            key = self.keys[key]
        return Sample(self.store, self._shard_of[key], key, self._members(key))

    def only(self, keys: Iterable[str]) -> "Dataset":
        """This dataset with its other samples excluded."""
        kept, part = set(keys), copy.copy(self)
        part.excluded = self.excluded | (set(self.keys) - kept)
        part._select()
        return part

    def checksum(self, key: str, *members: str) -> str:
        """Stands for the content of some members of a sample, without reading them."""
        places = {member["name"]: member for member in self._members(key)}
        return "".join(f"{places[name]['crc32']:08x}" for name in members)

    def column(self, name: str) -> list[Any]:
        """A Parquet column's value for each of `keys`."""
        values = dict(zip(self.rows["key"].to_pylist(), self.rows[name].to_pylist(), strict=True))
        return [values[key] for key in self.keys]

    @property
    def side(self) -> int:
        """The longer side of the largest canvas, in pixels."""
        return max([*self.column("width"), *self.column("height")], default=1)

    def stream(
        self,
        task: str,
        *,
        seed: int = 0,
        shuffle: bool = True,
        rank: int | None = None,
        world_size: int | None = None,
        buffer: int | None = None,
        **options: Any,
    ) -> "Stream":
        """A PyTorch dataset of `task`: target, stroke or region. `options` are those of its class."""
        from .stream import Stream
        from .tasks import TASKS

        if task not in TASKS:
            raise UsageError(f"there is no task {task!r}; choose from {', '.join(TASKS)}")
        return Stream(TASKS[task](self, **options), seed, shuffle, rank, world_size, buffer)

    def require_strokes(self) -> None:
        """Refuses a dataset whose samples are not the eight-number strokes that the models learn."""
        if (kind := self.description.get("kind")) != "strokes":
            raise UsageError(
                f"{self.store.url} is a dataset of kind {kind!r}; this needs one from `impasto generate`"
            )

    def _members(self, key: str) -> list[Any]:
        shard = self._shard_of[key]
        if (places := self._places.get(shard)) is None:
            if len(self._places) >= _SHARDS_REMEMBERED:
                self._places = {}
            rows = read_rows(self.store, shard, ["key", "members"])
            places = self._places[shard] = dict(zip(rows["key"].to_pylist(), rows["members"], strict=True))
        return places[key].as_py()

    @cached_property
    def tip_png(self) -> bytes | None:
        """tip.png, if the brush has a tip."""
        if self.description["settings"].get("brush") != "tip":
            return None
        try:
            data = self.store.read(TIP)
        except FileNotFoundError as error:
            raise DamagedError(f"{TIP} is missing") from error
        try:
            Image.open(io.BytesIO(data), formats=["PNG"]).verify()
        except (OSError, SyntaxError) as error:
            raise DamagedError(f"{TIP} is not a sound PNG file") from error
        return data

    @cached_property
    def brush(self) -> "Brush":
        """The brush that replays this dataset's strokes."""
        from ..renderer import Brush

        self.require_strokes()
        if self.tip_png is None:
            return Brush.of(self.description["settings"]["brush"])
        return Brush.from_png(io.BytesIO(self.tip_png))

    @cached_property
    def tip_digest(self) -> str | None:
        """Of the tip's pixels, so that another encoding of the same tip agrees."""
        tip = self.brush.tip
        return None if tip is None else hashlib.sha256(b"%d:%s" % (len(tip), tip.tobytes())).hexdigest()[:16]

    def painting(self, key: str | int) -> "Painting":
        """A sample's strokes with all that is needed to paint them, at any size."""
        from ..renderer.painting import Painting

        sample = self[key]
        return Painting(
            strokes=sample.strokes,
            labels=sample.labels,
            brush=self.brush,
            **{name: sample.info[name] for name in ("width", "height", "background", "color_space")},
        )

    def canvas(self, key: str | int, step: int, size: int | None = None) -> "np.ndarray":
        """uint8 [H,W,3] after `step` strokes, with `size` as its longer side.

        Painted anew, which gives the stored frame's pixels sooner than decoding up to that frame does.
        """
        painting = self.painting(key)
        if not 0 <= step <= len(painting.strokes):
            raise IndexError(f"{self[key].key} has steps 0 to {len(painting.strokes)}, not {step}")
        return painting.easel(size).image_after(step)


def open_dataset(
    path: str | os.PathLike[str] | Store,
    split: str | None = None,
    exclude: str | os.PathLike[str] | Iterable[str] | None = None,
) -> Dataset:
    """Open a folder or fsspec URL. `exclude` is the path of an exclusion list, or the keys themselves."""
    if isinstance(exclude, str | os.PathLike):
        exclude = read_exclusions(exclude)
    dataset = Dataset(Store(path), split, () if exclude is None else exclude)
    splits = dict.fromkeys([*SPLITS, *dataset.description["splits"]])
    if split is not None and split not in splits:
        raise UsageError(f"there is no split {split!r}; choose from {', '.join(splits)}")
    for problem in dataset.unreadable.values():
        warnings.warn(f"{problem}; its samples are left out. Run `impasto verify`.", stacklevel=2)
    return dataset
