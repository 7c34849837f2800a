"""Finished samples wait in the dataset's own storage until their shard is whole.

So any worker can paint for any shard, nothing lives only in a process that may die, and an
interrupted job loses no finished portrait. A sample waits as an uncompressed zip, whose checksums
tell a whole file from a torn one without the cost of syncing each to disk.
"""

import io
import json
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from ..shards import Record, Store
from ..shards.record import to_json

_NAME = re.compile(r"(\d+)-(\d+)\.v1")
_ROW = "row"
_READ_AHEAD = 16  # hides an object store's latency


class SampleLost(Exception):
    """A staged sample is missing or torn, and must be made again."""


class Staging:
    def __init__(self, dataset: Store) -> None:
        self._store = Store(f"{dataset.url}/.job/samples")

    def create(self) -> None:
        if self._store.is_local:
            self._store.fs.makedirs(self._store.root, exist_ok=True)

    def waiting(self) -> dict[int, set[int]]:
        """The staged samples' indexes, by shard."""
        found = defaultdict(set)
        for match in filter(None, map(_NAME.fullmatch, self._store.names())):
            found[int(match[1])].add(int(match[2]))
        return found

    def put(self, shard: int, index: int, record: Record) -> None:
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            archive.writestr(_ROW, to_json(vars(record) | {"members": {}}))
            for name, data in record.members.items():
                archive.writestr(name, data)
        self._store.fs.pipe_file(self._store.path(_name(shard, index)), buffer.getvalue())

    def get(self, shard: int, index: int) -> Record:
        try:
            with zipfile.ZipFile(io.BytesIO(self._store.read(_name(shard, index)))) as archive:
                members = {name: archive.read(name) for name in archive.namelist()}
            return Record(**json.loads(members.pop(_ROW)) | {"members": members})
        except (FileNotFoundError, zipfile.BadZipFile, EOFError, KeyError, ValueError, NotImplementedError):
            raise SampleLost from None

    def read(self, shard: int, indexes: list[int]) -> Iterator[Record]:
        """In order, holding a few at a time."""
        if self._store.is_local:
            yield from (self.get(shard, index) for index in indexes)
            return
        with ThreadPoolExecutor(_READ_AHEAD) as pool:
            for start in range(0, len(indexes), _READ_AHEAD):
                yield from pool.map(
                    lambda index: self.get(shard, index), indexes[start : start + _READ_AHEAD]
                )

    def lost(self, shard: int, indexes: Iterable[int]) -> list[int]:
        lost = []
        for index in indexes:
            try:
                self.get(shard, index)
            except SampleLost:
                lost.append(index)
        return lost

    def remove(self, shard: int, indexes: Iterable[int]) -> None:
        with ThreadPoolExecutor(1 if self._store.is_local else _READ_AHEAD) as pool:
            list(pool.map(self._store.remove, (_name(shard, index) for index in indexes)))

    def clear(self) -> None:
        for shard, indexes in self.waiting().items():
            self.remove(shard, indexes)
        if self._store.is_local:
            with suppress(OSError):
                self._store.fs.rmdir(self._store.root)


def _name(shard: int, index: int) -> str:
    return f"{shard:06d}-{index:05d}.v1"
