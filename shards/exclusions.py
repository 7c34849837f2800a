"""Lists of keys to leave out: what the inspector's flags are saved as, and what `open_dataset` takes."""

import codecs
import os
import re
from collections.abc import Iterable

from ..errors import UsageError
from .record import KEY_PATTERN
from .store import Store

_HEADER = "# impasto exclusion list, format version 1: one key a line"
_VERSION = re.compile(r"# impasto exclusion list, format version (\d+)")


def format_exclusions(keys: Iterable[str]) -> bytes:
    return "".join(f"{line}\n" for line in [_HEADER, *sorted(keys)]).encode()


def parse_exclusions(data: bytes, name: str) -> set[str]:
    """The key that starts each line. `#` starts a comment; further columns, as a spreadsheet saves them, are notes."""
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = data.decode("utf-16" if wide else "utf-8-sig", "replace")
    if (match := _VERSION.match(text)) and match[1] != "1":
        raise UsageError(f"{name} has format version {match[1]}, and this Impasto reads version 1")
    keys = set()
    for number, line in enumerate(text.splitlines(), 1):
        key = re.split(r"[#,;\t]", line, maxsplit=1)[0].strip().strip("\"'")
        if not key or (not keys and key.lower() == "key"):
            continue
        if not KEY_PATTERN.fullmatch(key):
            raise UsageError(f"{name}, line {number}: {key!r} is not a sample's key")
        keys.add(key)
    return keys


def read_exclusions(path: str | os.PathLike[str]) -> set[str]:
    """The keys in a list at a path or URL."""
    folder, name = os.path.split(path)
    try:
        return parse_exclusions(Store(folder).read(name), os.fspath(path))
    except (FileNotFoundError, IsADirectoryError) as error:
        raise UsageError(f"there is no exclusion list at {os.fspath(path)}") from error
