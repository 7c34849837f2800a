"""Write one shard: a WebDataset tar, then the Parquet file that commits it."""

import hashlib
import itertools
import tarfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any

import pyarrow as pa

from .index import ROW_FIELDS, TIMING_PREFIX, to_parquet
from .record import Record, ShardInfo, shard_name, storable, to_json
from .store import Store


def write_shard(
    store: Store,
    number: int,
    split: str,
    records: Iterable[Record],
    metrics: Sequence[str] = (),
    timings: Sequence[str] = (),
) -> ShardInfo:
    """Write `records` in order, holding one at a time. The same records give the same tar.

    `metrics` and `timings` name the columns, so that every shard has the same ones whatever became
    of its inputs. A tar without its Parquet file is unfinished work, and is overwritten.
    """
    name = shard_name(number)
    rows: list[dict[str, Any]] = []

    def samples() -> Iterator[tuple[Record, dict[str, Any]]]:
        for record in records:
            rows.append(_row(record) | {"split": split, "shard": number})
            if record.members:
                yield record, rows[-1]

    # Stock readers choke on an empty tar, so a shard without samples has none.
    pending = samples()
    size, sha256 = 0, None
    if first := next(pending, None):
        with store.writing(f"{name}.tar") as file:
            tar = _Tar(file)
            for record, row in itertools.chain([first], pending):
                row["members"] = [tar.add(record.key, *member) for member in record.members.items()]
            tar.end()
        size, sha256 = tar.size, tar.digest.hexdigest()
    else:
        store.remove(f"{name}.tar")

    count = sum(row["status"] == "ok" for row in rows)
    info = ShardInfo(number=number, split=split, count=count, inputs=len(rows), bytes=size, sha256=sha256)
    numbers = [*metrics, *(TIMING_PREFIX + step for step in timings)]
    schema = pa.schema([*ROW_FIELDS, *((column, pa.float64()) for column in numbers)])
    store.write(f"{name}.parquet", to_parquet(pa.Table.from_pylist(rows, schema), info))
    return info


def remove_shard(store: Store, number: int) -> None:
    """Delete a shard, its Parquet file first, so that an interruption leaves only unfinished work."""
    store.remove(f"{shard_name(number)}.parquet")
    store.remove(f"{shard_name(number)}.tar")


def _row(record: Record) -> dict[str, Any]:
    row = {name: value for name, value in vars(record).items() if name != "members"}
    row["metadata"] = to_json(record.metadata)
    row |= row.pop("metrics")
    row |= {TIMING_PREFIX + step: seconds for step, seconds in row.pop("timings").items()}
    return storable(row)


class _Tar:
    """Appends members, and notes where each lies so that readers need never scan the tar."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file = file
        self.size = 0
        self.digest = hashlib.sha256()

    def add(self, key: str, name: str, data: bytes) -> dict[str, Any]:
        header = tarfile.TarInfo(f"{key}.{name}")  # its time and owner default to zero
        header.size = len(data)
        self._write(header.tobuf(tarfile.PAX_FORMAT))
        place = {"name": name, "offset": self.size, "size": len(data), "crc32": zlib.crc32(data)}
        self._write(data)
        self._write(bytes(-self.size % tarfile.BLOCKSIZE))
        return place

    def end(self) -> None:
        self._write(bytes(2 * tarfile.BLOCKSIZE))

    def _write(self, data: bytes) -> None:
        self.file.write(data)
        self.digest.update(data)
        self.size += len(data)
