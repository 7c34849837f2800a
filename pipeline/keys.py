"""An input's key and split. Both depend on that input alone, so adding others never changes them."""

import hashlib
import re
import unicodedata
from bisect import bisect_right
from itertools import accumulate

from .locations import folder_of
from .records import Input
from .settings import SPLITS, DatasetSettings
from .tables import column_named

_SLUG_LENGTH = 48  # with the hash and a member's suffix, a name still fits tar's plain header
_NOT_SLUG = re.compile(r"[^a-z0-9_]+")
_SPLIT_NAMES = {name: name for name in SPLITS} | {"val": "validation", "valid": "validation"}


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).digest()


def _identity(item: Input) -> str:
    return item.source if item.id is None else item.id


def base_key(item: Input) -> str:
    """A key without its variant. 64 bits of hash tell apart a million files that are all `default.jpg`."""
    name = unicodedata.normalize("NFKD", item.stem).encode("ascii", "ignore").decode().lower()
    slug = _NOT_SLUG.sub("-", name)[:_SLUG_LENGTH].strip("-") or "image"
    return f"{slug}-{_digest(_identity(item))[:8].hex()}"


def variant_key(base: str, variant: int) -> str:
    return f"{base}-{variant}"


def base_of(key: str) -> str:
    return key.rpartition("-")[0]


class Splitter:
    def __init__(self, settings: DatasetSettings) -> None:
        self._column = settings.split_by
        self._bounds = list(accumulate(settings.split))[:-1]
        self.grouped = 0  # inputs that had a value in the column

    def __call__(self, item: Input) -> str:
        group = self._group(item)
        if group:
            self.grouped += 1
            if group in _SPLIT_NAMES and self._column != "folder":
                return _SPLIT_NAMES[group]
        percentile = int.from_bytes(_digest(f"split:{group or _identity(item)}")[:6]) * 100 / 2**48
        return SPLITS[bisect_right(self._bounds, percentile)]

    def _group(self, item: Input) -> str | None:
        if self._column is None:
            return None
        if column := column_named(self._column, item.metadata):
            value = item.metadata[column]
        else:
            value = folder_of(item.source).rpartition("/")[2] if self._column == "folder" else None
        return (
            None if value is None else " ".join(unicodedata.normalize("NFC", str(value)).casefold().split())
        )
