"""Parquet files: manifests, and image bytes as Hugging Face stores them."""

import threading
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from .locations import open_file

_BUFFER_BYTES = 1 << 20
_ROWS_AT_ONCE = 8
_RECENT_BYTES = 64 << 20


def open_parquet(location: str) -> pq.ParquetFile:
    # Buffered, so that a row group of gigabytes is streamed.
    return pq.ParquetFile(open_file(location), buffer_size=_BUFFER_BYTES, pre_buffer=False)


def _holds_bytes(kind: pa.DataType) -> bool:
    if pa.types.is_binary(kind) or pa.types.is_large_binary(kind) or pa.types.is_binary_view(kind):
        return True
    if pa.types.is_dictionary(kind):
        return _holds_bytes(kind.value_type)
    return any(_holds_bytes(kind.field(index).type) for index in range(kind.num_fields))


def byte_columns(file: pq.ParquetFile) -> list[str]:
    return [column.name for column in file.schema_arrow if _holds_bytes(column.type)]


def parquet_rows(file: pq.ParquetFile, images: str | None = None) -> Iterator[dict[str, Any]]:
    """Rows without their bytes. The column `images`, if it has paths beside its bytes, gives those."""
    bulky = byte_columns(file)
    columns = [name for name in file.schema_arrow.names if name not in bulky]
    if images and any(leaf.path == f"{images}.path" for leaf in file.schema):
        columns.append(f"{images}.path")
    if not columns:
        yield from ({} for _ in range(file.metadata.num_rows))
        return
    for batch in file.iter_batches(4096, columns=columns, use_threads=False):
        yield from pa.record_batch(list(map(_plain, batch.columns)), batch.schema.names).to_pylist()


def _plain(column: pa.Array) -> pa.Array:
    """Dates as text, since Python's own have no nanoseconds and no year before 1."""
    is_date = pa.types.is_timestamp(column.type) or pa.types.is_date(column.type)
    return column.cast(pa.string()) if is_date else column


class ParquetReader:
    """Reads cells by row. Rows come nearly in order, so it moves forward and remembers the last few."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._column: tuple[str, str] | None = None
        self._recent: dict[int, pa.Array] = {}  # by first row
        self._ahead: Iterator[pa.RecordBatch] = iter(())
        self._next = self._group_end = 0

    def read(self, location: str, column: str, row: int) -> bytes | None:
        with self._lock:
            try:
                cell = self._cell(location, column, row).as_py()
            except BaseException:
                self._column = None
                raise
        return cell.get("bytes") if isinstance(cell, dict) else cell

    def _cell(self, location: str, column: str, row: int) -> pa.Scalar:
        if self._column != (location, column):
            self._file, self._column = open_parquet(location), (location, column)
            self._recent, self._group_end = {}, 0
        for first, cells in self._recent.items():
            if first <= row < first + len(cells):
                return cells[row - first]
        if not self._next <= row < self._group_end:
            self._enter_group(column, row)
        while True:
            first, cells = self._next, next(self._ahead).column(0)
            self._next += len(cells)
            while self._recent and sum(held.nbytes for held in self._recent.values()) > _RECENT_BYTES:
                del self._recent[next(iter(self._recent))]
            self._recent[first] = cells
            if row < self._next:
                return cells[row - first]

    def _enter_group(self, column: str, row: int) -> None:
        self._group_end = 0
        for group in range(self._file.num_row_groups):
            self._next = self._group_end
            self._group_end += self._file.metadata.row_group(group).num_rows
            if row < self._group_end:
                self._ahead = self._file.iter_batches(_ROWS_AT_ONCE, [group], [column], use_threads=False)
                return
        raise OSError(f"it has no row {row}")
