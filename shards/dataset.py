"""Random access to a dataset's samples, finished or still growing, without scanning a tar."""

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
    from ..renderer import Brush
    from ..renderer.painting import Painting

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

        rows = latest_rows(tables.values())
        # In plain Python, because pyarrow imports pandas for its first comparison, which takes longer.
        if self.split is not None or self.excluded:
            pairs = zip(rows["key"].to_pylist(), rows["split"].to_pylist(), strict=True)
            keep = [key not in self.excluded and self.split in (None, split) for key, split in pairs]
            rows = rows.filter(pa.array(keep, pa.bool_()))
        columns = rows.select(["key", "shard", "status"]).to_pydict().values()
        self._shard_of = {key: shard for key, shard, status in zip(*columns, strict=True) if status == "ok"}
        self._tables, self.rows, self.keys = tables, rows, list(self._shard_of)
        return True

    def __len__(self) -> int:
        return len(self.keys)

    def __contains__(self, key: object) -> bool:
        return key in self._shard_of

    def __iter__(self) -> Iterator[Sample]:
        return map(self.__getitem__, self.keys)

    def __getitem__(self, key: str | int) -> Sample:
        if not isinstance(key, str):
            key = self.keys[key]
        shard = self._shard_of[key]
        if (places := self._places.get(shard)) is None:
            if len(self._places) >= _SHARDS_REMEMBERED:
                self._places = {}
            rows = read_rows(self.store, shard, ["key", "members"])
            places = self._places[shard] = dict(zip(rows["key"].to_pylist(), rows["members"], strict=True))
        return Sample(self.store, shard, key, places[key].as_py())

    @cached_property
    def tip_png(self) -> bytes | None:
        """tip.png, if the brush has a tip."""
        if self.description["settings"]["brush"] != "tip":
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

        if self.tip_png is None:
            return Brush.of(self.description["settings"]["brush"])
        return Brush.from_png(io.BytesIO(self.tip_png))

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
