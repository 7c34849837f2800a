"""Where inputs lie. A location is an absolute path or an fsspec URL."""

import glob
import io
import os
import posixpath
import re
import stat
import time
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import IO, TYPE_CHECKING, cast
from urllib.parse import unquote, urlsplit

if TYPE_CHECKING:
    import fsspec

IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".webp", ".avif", ".heic", ".heif", ".hif"),
    *(".tif", ".tiff", ".bmp", ".gif", ".jp2", ".ppm", ".pgm"),
)
_BUSY, _PAUSES = (429, 502, 503, 504), (1, 4, 10)  # HTTP statuses, and seconds before each new try
_URL = re.compile(r"(\w+::)*[A-Za-z][\w+.-]*://")
_PASSWORD = re.compile(r"(?<=://)[^/@\s:]*:[^/\s]*@|(?<=https://)[^/@\s]+@")
_SIGNATURE = re.compile(
    r"(?<=[?&])(x-amz-[\w-]+|x-goog-[\w-]+|awsaccesskeyid|googleaccessid|key-pair-id|policy|signature|sig"
    r"|expires|(access_|auth_)?token|api[_-]?key|wskey)=[^&#\s'\"]*&?",
    re.IGNORECASE,
)


def is_url(text: str) -> bool:
    return "://" in text and bool(_URL.match(text))


def is_web(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))


def is_image(name: str, svg: bool = False) -> bool:
    return name.lower().endswith(IMAGE_SUFFIXES) or (svg and name.lower().endswith(".svg"))


def is_hidden(path: str) -> bool:
    """Whether any part of a relative path is hidden, or is a folder where macOS or a NAS keeps thumbnails."""
    return any(
        part[:1] == "." and part not in (".", "..") or part in ("__MACOSX", "@eaDir")
        for part in path.split("/")
    )


def without_secrets(text: str) -> str:
    """`text` without the passwords and signatures of its URLs, which must not reach a dataset."""
    if "://" not in text:
        return text
    cleaned = _SIGNATURE.sub("", _PASSWORD.sub("", text))
    return cleaned if cleaned == text else cleaned.rstrip("?&")


def file_name(location: str) -> str:
    if is_web(location):
        return unquote(posixpath.basename(urlsplit(location).path))
    return (location.partition("::")[0] if is_url(location) else location).rpartition("/")[2]


def folder_of(location: str) -> str:
    return (location.partition("?")[0] if is_web(location) else location).rpartition("/")[0] or "/"


def absolute(text: str) -> str:
    """The location that a user means by `text`."""
    if text.startswith("file://"):
        path = text.removeprefix("file://")
        text = path if os.path.lexists(path) else unquote(path)
    return text if is_url(text) else os.path.join(os.getcwd(), os.path.expanduser(text))


def filesystem(url: str) -> tuple["fsspec.AbstractFileSystem", str]:
    import fsspec  # late, since the command line imports this module

    if is_web(url):  # not through fsspec's parser, which reads "::" in an address as a chain of protocols
        return fsspec.filesystem("http"), url
    fs, path = fsspec.url_to_fs(url)
    fs.invalidate_cache()  # it keeps listings for the life of the process, and denies files added since
    return fs, path


def open_file(location: str) -> IO[bytes]:
    """For reading parts of a file."""
    if is_url(location):
        fs, path = filesystem(location)
        return cast(IO[bytes], fs.open(path, "rb"))
    if not stat.S_ISREG(os.stat(location).st_mode):  # opening a pipe would wait for ever
        raise OSError("not a regular file")
    return open(location, "rb")


def fetch(location: str) -> IO[bytes]:
    """For reading all of a file: a URL takes one request, and needs no server that serves ranges."""
    if not is_url(location):
        return open_file(location)
    from aiohttp import ClientResponseError

    fs, path = filesystem(location)
    for pause in _PAUSES:  # fsspec's HTTP client never retries; those of S3 and the like do
        try:
            return io.BytesIO(cast(bytes, fs.cat_file(path)))
        except ClientResponseError as error:
            if error.status not in _BUSY:
                raise
        time.sleep(pause)
    return io.BytesIO(cast(bytes, fs.cat_file(path)))


def kind_of(location: str) -> str | None:
    """'file', 'directory', or None if there is no such thing. Any web address counts as a file."""
    if is_web(location):
        return "file"
    if not is_url(location):
        return "directory" if os.path.isdir(location) else "file" if os.path.lexists(location) else None
    fs, path = filesystem(location)
    try:
        return "directory" if fs.info(path)["type"] == "directory" else "file"
    except FileNotFoundError:
        return None


def files_under(folder: str, leave_out: str) -> Iterator[str]:
    """Every visible file below `folder`, in an order that depends on the names alone."""
    if is_url(folder):
        fs, root = filesystem(folder)
        urls = (_url_of(folder, path) for path in sorted(fs.find(root)) if not is_hidden(path[len(root) :]))
        yield from (url for url in urls if not url.startswith(leave_out + "/"))
        return
    seen = {os.path.realpath(leave_out)}
    pending = [folder]
    while pending:
        # By its real name, so that a link can neither loop nor give a file two identities.
        if (current := os.path.realpath(pending.pop())) in seen:
            continue
        seen.add(current)
        files, folders = [], []
        with os.scandir(current) as entries:
            for entry in entries:
                if not is_hidden(entry.name) and entry.name != "lost+found":
                    (folders if entry.is_dir() else files).append(entry.path)
        yield from sorted(files)
        pending += sorted(folders, reverse=True)


def matches(pattern: str) -> list[str]:
    """The visible files and folders that a glob matches."""
    if is_url(pattern):
        fs, path = filesystem(pattern)
        fixed = len(re.split(r"[*?\[]", path)[0].rpartition("/")[0])
        return [_url_of(pattern, p) for p in sorted(map(str, fs.glob(path))) if not is_hidden(p[fixed:])]
    root = pattern
    while not os.path.isdir(root):  # a folder that exists is meant literally, brackets and all
        root = os.path.dirname(root)
    found = glob.glob(pattern[len(root) :].lstrip("/"), root_dir=root, recursive=True)
    return [os.path.join(root, path) for path in sorted(found) if not is_hidden(path)]


def _url_of(like: str, path: str) -> str:
    """The URL of a path that the filesystem of the URL `like` listed, with the same host and chain."""
    first, chain, rest = like.partition("::")
    if not is_url(first):
        return f"{first}::{_url_of(rest, path)}"
    protocol, _, tail = first.partition("://")
    host = tail.partition("/")[0] if path.startswith("/") and protocol != "memory" else ""
    return f"{protocol}://{host}{path}{chain}{rest}"


def _loosely(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


class LocalFiles:
    """Resolves local paths from one listing of each folder, since a million lookups on NFS take long."""

    def __init__(self) -> None:
        self._names = lru_cache(maxsize=None)(self._list)
        self._loose_names = lru_cache(maxsize=None)(self._list_loosely)
        self._real_folder = lru_cache(maxsize=100_000)(self._find_folder)

    def resolve(self, path: str) -> str:
        """The path through its folder's real name. A linked file keeps its own name."""
        folder, _, name = path.rpartition("/")
        return f"{self._real_folder(folder) or os.path.realpath(folder)}/{name}"

    def find(self, path: str) -> str | None:
        """The resolved file that `path` names in any case or accent form, as on Windows or macOS."""
        folder, _, name = path.rpartition("/")
        if (real := self._real_folder(folder)) is None:
            return None
        found = name if name in self._names(real) else self._loose_names(real).get(_loosely(name))
        return f"{real}/{found}" if found else None

    def _find_folder(self, folder: str) -> str | None:
        found = folder if not folder or os.path.isdir(folder) else self.find(folder)
        return None if found is None else os.path.realpath(found or "/").rstrip("/")

    def _list(self, folder: str) -> frozenset[str]:
        try:
            return frozenset(os.listdir(folder or "/"))
        except OSError:
            return frozenset()

    def _list_loosely(self, folder: str) -> dict[str, str | None]:
        names: dict[str, str | None] = {}
        for name in self._names(folder):
            loose = _loosely(name)
            names[loose] = None if loose in names else name  # two candidates are no answer
        return names
