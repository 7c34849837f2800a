"""Read the Parquet files, which say what became of each input and where each member lies."""

import io
import json
import re
import zlib
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import pyarrow as pa
import pyarrow.parquet as pq

from .record import STATUSES, DamagedError, ShardInfo, shard_name, to_json
from .shapes import misfit
from .store import Store

_INFO_KEY = b"impasto.shard"  # the ShardInfo, as JSON in the Parquet file's own metadata
TIMING_PREFIX = "time_"
_MEMBER = pa.struct(
    [("name", pa.string()), ("offset", pa.int64()), ("size", pa.int64()), ("crc32", pa.uint32())]
)
ROW_FIELDS = pa.schema(
    [
        ("key", pa.string()),
        ("source", pa.string()),
        ("status", pa.string()),
        ("reason", pa.string()),
        ("split", pa.string()),
        ("variant", pa.int32()),
        ("shard", pa.int32()),
        ("metadata", pa.string()),
        ("width", pa.int32()),
        ("height", pa.int32()),
        ("num_strokes", pa.int32()),
        ("label_counts", pa.list_(pa.int32())),
        ("members", pa.list_(_MEMBER)),
    ]
)
_SEAL = b"crc32 of this file:"
_PARQUET_NAME = re.compile(r"shard-(\d{6,})\.parquet")
_READ_THREADS = 8  # hides an object store's latency; pyarrow decodes without the GIL
# What pyarrow and json raise on bytes that are not what was written.
_UNREADABLE = (pa.ArrowException, OSError, ValueError, KeyError, TypeError)


def finished_shards(store: Store) -> list[int]:
    return sorted(int(match[1]) for name in store.names() if (match := _PARQUET_NAME.fullmatch(name)))


def metric_names(rows: pa.Table) -> list[str]:
    fixed = ROW_FIELDS.names
    return [name for name in rows.column_names if name not in fixed and not name.startswith(TIMING_PREFIX)]


def to_parquet(rows: pa.Table, info: ShardInfo) -> bytes:
    """A shard's Parquet file. Parquet's own checksums leave out the footer, so it carries one of ours."""
    rows = rows.replace_schema_metadata({_INFO_KEY: to_json(asdict(info))})
    sink = io.BytesIO()
    with pq.ParquetWriter(sink, rows.schema, compression="zstd") as writer:
        writer.write_table(rows)
        writer.add_key_value_metadata({"impasto.checksum": _SEAL + b"00000000"})
    return _sealed(sink.getvalue())


def _sealed(data: bytes) -> bytes:
    """`data` with the eight digits after its seal set to the CRC-32 of all the rest."""
    before, seal, after = data.rpartition(_SEAL)
    if not seal:  # rewritten by another program
        return data
    return b"%s%s%08x%s" % (before, seal, zlib.crc32(after[8:], zlib.crc32(before)), after[8:])


def read_rows(store: Store, number: int, columns: Sequence[str] | None = None) -> pa.Table:
    """One shard's rows. By default, every column but the bulky `members`."""
    name = f"{shard_name(number)}.parquet"
    try:
        # Outside the next block: a network error or a refused permission is not damage.
        data = store.read(name)
    except FileNotFoundError as error:
        raise DamagedError(f"{name} is missing") from error
    try:
        if _sealed(data) != data:
            raise ValueError("it fails its checksum")
        file = pq.ParquetFile(pa.BufferReader(data))
        schema = file.schema_arrow
        if list(schema)[: len(ROW_FIELDS)] != list(ROW_FIELDS):
            raise ValueError("its columns are not a shard's")
        if data.rfind(_SEAL) < 0:
            _check_rewritten(file.read(use_threads=False), number)
        if columns is None:
            columns = [column for column in schema.names if column != "members"]
        return file.read(list(columns), use_threads=False).replace_schema_metadata(schema.metadata)
    except _UNREADABLE as error:
        raise DamagedError(f"{name} is unreadable: {' '.join(str(error).split())}") from error


def _check_rewritten(rows: pa.Table, number: int) -> None:
    """Another program's file has no checksum of ours, so each row must be one that we could have written."""
    place = {"name": str, "offset": int, "size": range(2**40), "crc32": int}
    always = {"key": str, "source": str, "split": str, "status": STATUSES.__contains__, "metadata": str}
    painted = {"width": int, "height": int, "num_strokes": int, "label_counts": [int], "members": [place]}
    for row in rows.to_pylist():
        shape = always | {"shard": range(number, number + 1)} | (painted if row["status"] == "ok" else {})
        if field := misfit(row, shape) or (not isinstance(json.loads(row["metadata"]), dict) and "metadata"):
            raise ValueError(f"a row's {field!r} is missing or wrong")


def read_shard_info(store: Store, number: int) -> ShardInfo:
    metadata = read_rows(store, number, ["key"]).schema.metadata
    try:
        return ShardInfo(**json.loads(metadata[_INFO_KEY]))
    except _UNREADABLE as error:
        raise DamagedError(f"{shard_name(number)}.parquet has lost its summary") from error


def read_shards(
    store: Store, numbers: Sequence[int], columns: Sequence[str] | None = None
) -> dict[int, pa.Table | DamagedError]:
    """Each shard's rows, or why they cannot be read."""

    def read(number: int) -> pa.Table | DamagedError:
        try:
            return read_rows(store, number, columns)
        except DamagedError as error:
            return error

    with ThreadPoolExecutor(2 if store.is_local else _READ_THREADS) as pool:
        return dict(zip(numbers, pool.map(read, numbers), strict=True))


def latest_rows(tables: Iterable[pa.Table]) -> pa.Table:
    """Join shards' rows, given oldest first, and keep the last row of each key."""
    tables = list(tables) or [ROW_FIELDS.empty_table().drop_columns("members")]
    rows = pa.concat_tables(tables, promote_options="default").replace_schema_metadata().combine_chunks()
    # In plain Python, because importing pyarrow's compute functions takes longer.
    keys = rows["key"].to_pylist()
    if len(set(keys)) == len(keys):
        return rows
    last = {key: index for index, key in enumerate(keys)}
    # Not by `take`, which joins each column's chunks and so fails past 2 GB of metadata.
    return rows.filter(pa.array([last[key] == index for index, key in enumerate(keys)]))


def read_index(store: Store, columns: Sequence[str] | None = None) -> pa.Table:
    """The latest row of each key, over every finished shard that can be read."""
    if columns is not None and "key" not in columns:
        columns = ["key", *columns]
    tables = read_shards(store, finished_shards(store), columns).values()
    return latest_rows(table for table in tables if isinstance(table, pa.Table))
