"""Images inside tar files, WebDataset's included."""

import gzip
import json
import posixpath
import tarfile
import threading
import zlib
from collections.abc import Iterator
from itertools import groupby
from typing import IO, Any, cast

from ..shards.store import read_range
from .locations import filesystem, is_hidden, is_image, is_url, open_file
from .records import Input

TAR_SUFFIXES = (".tar", ".tar.gz", ".tgz")
_NOTES = ("json", "txt", "cls")
_MAX_NOTE_BYTES = 1 << 20
_MAIN_IMAGES = ("target", "image")  # KEY.target.png is the picture, and KEY.final.png a product of it
_DAMAGE = (tarfile.TarError, EOFError, zlib.error, gzip.BadGzipFile)

Member = tuple[tarfile.TarInfo, bytes | None]  # with a note's content


def _open(location: str) -> IO[bytes]:
    file = open_file(location)
    return cast(IO[bytes], gzip.GzipFile(fileobj=file)) if _is_compressed(location) else file


def _is_compressed(location: str) -> bool:
    return location.partition("?")[0].lower().endswith("gz")


def tar_inputs(location: str, svg: bool = False) -> Iterator[Input]:
    """A tar's images. If the tar is damaged, those before the damage, and then one failed input."""
    damage: list[str] = []
    for _, sample in groupby(_members(location, damage), lambda member: _split(member[0].name)[0]):
        yield from _inputs_of(location, list(sample), svg)
    for problem in damage:
        yield Input(location=location, problem=f"unreadable: the tar is damaged: {problem}")


def _members(location: str, damage: list[str]) -> Iterator[Member]:
    try:
        with _open(location) as file, tarfile.open(fileobj=file, mode="r:") as tar:
            while info := tar.next():
                cast(Any, tar).members.clear()  # tarfile would keep every header
                if info.isfile() and not is_hidden(info.name):
                    is_note = _split(info.name)[1] in _NOTES and info.size <= _MAX_NOTE_BYTES
                    yield info, cast(IO[bytes], tar.extractfile(info)).read() if is_note else None
            # tarfile takes a damaged header, or a cut between members, for the end.
            file.seek(tar.offset)
            if file.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                damage.append(f"it breaks off at byte {tar.offset}")
    except _DAMAGE as error:
        damage.append(str(error))


def _split(name: str) -> tuple[str, str]:
    """A member's WebDataset key, which ends at the first dot of its file name, and the rest."""
    folder, file = posixpath.split(name)
    key, _, suffix = file.partition(".")
    return f"{folder}/{key}", suffix.lower()


def _inputs_of(location: str, sample: list[Member], svg: bool) -> Iterator[Input]:
    images = {_split(info.name)[1]: info for info, _ in sample if is_image(info.name, svg)}
    main = [
        info for suffix, info in images.items() if "." not in suffix or suffix.split(".")[0] in _MAIN_IMAGES
    ]
    metadata: dict[str, Any] = {}
    for info, note in sample:
        if note is not None:
            metadata |= _metadata(_split(info.name)[1], note)
    for info in main or images.values():
        member = posixpath.normpath(info.name)
        name = posixpath.basename(member)
        yield Input(
            location=location, member=member, name=name, span=(info.offset_data, info.size), metadata=metadata
        )


def _metadata(suffix: str, note: bytes) -> dict[str, Any]:
    text = note.decode("utf-8-sig", "replace").strip()
    try:
        values = json.loads(text) if suffix == "json" else None
    except (ValueError, RecursionError):
        values = None
    return values if isinstance(values, dict) else {suffix: text}


class TarReader:
    """Reads members by offset. A compressed tar stays open, since it can only be read forwards."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._current: tuple[str, IO[bytes]] | None = None

    def read(self, location: str, offset: int, size: int) -> bytes:
        if is_url(location) and not _is_compressed(location):
            return read_range(*filesystem(location), offset, size)
        with self._lock:
            if self._current is None or self._current[0] != location:
                self._current = location, _open(location)
            self._current[1].seek(offset)
            return self._current[1].read(size)
