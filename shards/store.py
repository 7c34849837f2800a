"""A dataset's folder on any fsspec filesystem, where a file appears whole or not at all."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, cast

import fsspec
from fsspec.implementations.local import LocalFileSystem

from ..errors import UsageError

PARTIAL_SUFFIX = ".partial"


class Store:
    """A folder or URL. Names are those of files directly inside it, and are never globbed."""

    def __init__(self, location: "str | os.PathLike[str] | Store") -> None:
        url = location.url if isinstance(location, Store) else os.fspath(location)
        self._pid = os.getpid()
        if "://" not in url:
            # Not through fsspec's parser, which reads "::" in a folder's name as a chain of protocols.
            self.url = self.root = os.path.abspath(os.path.expanduser(url))
            self._fs: fsspec.AbstractFileSystem = LocalFileSystem()
            return
        self.url = url.rstrip("/")
        try:
            self._fs, self.root = fsspec.url_to_fs(self.url)
        except (ImportError, ValueError) as error:
            raise UsageError(f"cannot open {url}: {error}") from error

    def __reduce__(self) -> tuple[type["Store"], tuple[str]]:
        return Store, (self.url,)

    def __repr__(self) -> str:
        return f"Store({self.url!r})"

    @property
    def fs(self) -> fsspec.AbstractFileSystem:
        if self._pid != os.getpid():  # a remote filesystem's connections do not survive a fork
            self._fs, self._pid = Store(self.url)._fs, os.getpid()
        return self._fs

    @property
    def is_local(self) -> bool:
        return isinstance(self._fs, LocalFileSystem)

    def path(self, name: str) -> str:
        return f"{self.root}/{name}"

    def names(self) -> list[str]:
        """What the folder holds now, sorted; nothing if there is no such folder."""
        self.fs.invalidate_cache()
        try:
            paths = os.listdir(self.root) if self.is_local else self.fs.ls(self.root, detail=False)
        except (FileNotFoundError, NotADirectoryError):
            return []
        # An object store may list the folder's own marker.
        paths = (path.rstrip("/") for path in paths)
        return sorted(path.rpartition("/")[2] for path in paths if path != self.root)

    def exists(self, name: str) -> bool:
        # Not fsspec's `exists`, for which a lost connection is a missing file.
        try:
            self.size(name)
        except (FileNotFoundError, NotADirectoryError):
            return False
        return True

    def size(self, name: str) -> int:
        self.fs.invalidate_cache()
        return self.fs.info(self.path(name))["size"]

    def read(self, name: str, offset: int = 0, size: int | None = None) -> bytes:
        """All of a file, or `size` bytes from `offset`."""
        if size is not None:
            return read_range(self.fs, self.path(name), offset, size)
        self.fs.invalidate_cache()  # s3fs takes the file's size, or its absence, from an earlier listing
        return cast(bytes, self.fs.cat_file(self.path(name)))

    def reading(self, name: str) -> IO[bytes]:
        self.fs.invalidate_cache()
        return cast(IO[bytes], self.fs.open(self.path(name), "rb"))

    def write(self, name: str, data: bytes) -> None:
        with self.writing(name) as file:
            file.write(data)

    @contextmanager
    def writing(self, name: str) -> Iterator[IO[bytes]]:
        """A file that takes `name` only once the block has ended without an error."""
        # Unique, because retried work may write the same file twice at once.
        partial = f".{name}.{uuid.uuid4().hex[:12]}{PARTIAL_SUFFIX}"
        # Only where folders are real: on an object store this would create a mistyped bucket.
        if self.is_local or self.root.startswith("/"):
            self.fs.makedirs(self.root, exist_ok=True)
        try:
            with cast(IO[bytes], self.fs.open(self.path(partial), "wb")) as file:
                yield file
                if self.is_local:
                    file.flush()
                    os.fsync(file.fileno())
            if self.is_local:
                os.replace(self.path(partial), self.path(name))
            else:
                # An object store has no rename, but its server-side copy is atomic.
                self.fs.cp_file(self.path(partial), self.path(name))
        finally:
            with suppress(OSError):
                self.remove(partial)

    def remove(self, name: str) -> None:
        with suppress(FileNotFoundError):
            self.fs.rm_file(self.path(name))

    def remove_partials(self) -> None:
        """Delete what killed writers left behind. No writer may be running."""
        for name in self.names():
            if name.startswith(".") and name.endswith(PARTIAL_SUFFIX):
                self.remove(name)


def read_range(fs: fsspec.AbstractFileSystem, path: str, offset: int, size: int) -> bytes:
    """fsspec passes on a whole file if the server ignores the range, as S3 does with an empty one."""
    data = cast(bytes, fs.cat_file(path, start=offset, end=offset + size)) if size else b""
    return data if len(data) <= size else data[offset : offset + size]
