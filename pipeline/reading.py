"""Opens an input's bytes on a worker, wherever they lie."""

import io
from collections.abc import Callable
from typing import IO

from .locations import fetch, folder_of, is_url
from .outcomes import Failed
from .parquet import ParquetReader
from .records import Input
from .tars import TarReader

_tars, _tables = TarReader(), ParquetReader()


def open_input(item: Input) -> IO[bytes]:
    """Raises `Failed` with the reason for its row."""
    return _or_failed(lambda: _open(item))


def open_location(location: str) -> IO[bytes]:
    return _or_failed(lambda: fetch(location))


def _open(item: Input) -> IO[bytes]:
    if item.span:
        return io.BytesIO(_tars.read(item.location, *item.span))
    if not item.column:
        return fetch(item.location)
    if data := _tables.read(item.location, item.column, int(item.member or 0)):
        return io.BytesIO(data)
    if not item.name:
        raise OSError("its row holds no image")
    # Hugging Face stores only the path of an image that was not embedded.
    return fetch(
        item.name if item.name[0] == "/" or is_url(item.name) else f"{folder_of(item.location)}/{item.name}"
    )


def _or_failed(opener: Callable[[], IO[bytes]]) -> IO[bytes]:
    try:
        return opener()
    except FileNotFoundError:
        raise Failed("missing: no such file") from None
    except Exception as error:  # every filesystem has errors of its own
        raise Failed(
            f"unreadable: {getattr(error, 'strerror', None) or error or type(error).__name__}"
        ) from None
