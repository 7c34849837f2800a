"""Lists of keys to leave out: what the inspector's flags are saved as, and what `open_dataset` takes."""

import codecs
import os
import re

from ..errors import UsageError
from .record import KEY_PATTERN
from .store import Store

_HEADER = "# impasto exclusion list, format version 1: one key a line"
_VERSION = re.compile(r"# impasto exclusion list, format version (\d+)")


def read_exclusions(path: str | os.PathLike[str]) -> set[str]:
    """The keys in a list at a path or URL."""
    folder, name = os.path.split(path)
    try:
        return parse_exclusions(Store(folder).read(name), os.fspath(path))
    except (FileNotFoundError, IsADirectoryError) as error:
        raise UsageError(f"there is no exclusion list at {os.fspath(path)}") from error


def parse_exclusions(data: bytes, name: str) -> set[str]:
    """The key that starts each line. `#` starts a comment, and further columns are ignored."""
    return {key for key, _ in _lines(data, name) if key}


def amend_exclusions(data: bytes, name: str, key: str, excluded: bool) -> bytes:
    """The list with `key` added or removed, and every other line and comment as it was."""
    lines = _lines(data, name) or [("", _HEADER)]
    if not excluded:
        lines = [line for line in lines if line[0] != key]
    elif key not in dict(lines):
        lines.append((key, key))
    return "".join(f"{text}\n" for _, text in lines).encode()


def _lines(data: bytes, name: str) -> list[tuple[str, str]]:
    """Each line's key, if it has one, and its text."""
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = data.decode("utf-16" if wide else "utf-8-sig", "replace")
    if (match := _VERSION.match(text)) and match[1] != "1":
        raise UsageError(f"{name} has format version {match[1]}, and this Impasto reads version 1")
    lines = []
    for number, line in enumerate(text.splitlines(), 1):
        key = re.split(r"[#,;\t]", line, maxsplit=1)[0].strip().strip("\"'")
        if key and not KEY_PATTERN.fullmatch(key):
            raise UsageError(f"{name}, line {number}: {key!r} is not a sample's key")
        lines.append(("" if key.lower() == "key" else key, line))  # "key" heads a CSV file's column
    return lines
