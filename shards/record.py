"""What shards are made of: a record for each input, and a summary of each shard."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

STATUSES = ("ok", "skipped", "failed")
KEY_PATTERN = re.compile(r"[A-Za-z0-9_-]+")


class DamagedError(Exception):
    """A file of a dataset is missing or is not what was written. The message names it."""


@dataclass(frozen=True, kw_only=True)
class Record:
    """What became of one input: its row in the shard's Parquet file and, if ok, its tar members."""

    key: str
    source: str
    status: str
    reason: str | None = None
    variant: int = 0
    metadata: Mapping[str, Any] = field(default_factory=dict)
    timings: Mapping[str, float] = field(default_factory=dict)  # seconds by step
    metrics: Mapping[str, float | None] = field(default_factory=dict)
    width: int | None = None
    height: int | None = None
    num_strokes: int | None = None
    label_counts: list[int] | None = None  # strokes by label
    members: Mapping[str, bytes] = field(default_factory=dict, repr=False)  # by what follows "KEY."

    def __post_init__(self) -> None:
        if not KEY_PATTERN.fullmatch(self.key):
            raise ValueError(f"a key holds only letters, digits, '-' and '_', not {self.key!r}")
        if self.status not in STATUSES:
            raise ValueError(f"status is one of {STATUSES}, not {self.status!r}")
        if (self.status == "ok") != bool(self.members):
            raise ValueError("a record has members if, and only if, its status is ok")


@dataclass(frozen=True, kw_only=True)
class ShardInfo:
    number: int
    split: str
    count: int  # samples in the tar
    inputs: int  # rows in the Parquet file
    bytes: int  # of the tar; 0 when no input was painted, and there is none
    sha256: str | None

    @property
    def name(self) -> str:
        return shard_name(self.number)


def shard_name(number: int) -> str:
    return f"shard-{number:06d}"


def storable(value: Any) -> Any:
    """`value` as strict JSON and UTF-8 can hold it: no NaN, no undecodable file name, no other types."""
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {storable(str(name)): storable(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [storable(item) for item in value]
    if hasattr(value, "tolist"):  # NumPy's scalars and arrays
        return storable(value.tolist())
    return str(value).encode("utf-8", "backslashreplace").decode()


def to_json(value: Any, indent: int | None = None) -> str:
    return json.dumps(storable(value), ensure_ascii=False, indent=indent)
