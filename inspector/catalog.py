"""A dataset's rows as the gallery asks for them: filtered and sorted by any column or metadata field."""

import json
import math
import operator
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from ..errors import UsageError
from ..shards.index import metric_names
from .lookup import fold, source_name

_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "!=": operator.ne,
}
_TERM = re.compile(r'(?:("[^"]+"|[^\s:<>=!"]+)\s*(<=|>=|!=|[:<>=])\s*)?("[^"]*"?|\S+)')
_SEARCHED = ("key", "source", "reason", "metadata")
_METADATA = "metadata."  # reaches a metadata field that shares a column's name
_CHANGE = "change_"  # before a metric's name: the second dataset's value minus the first's
_ROWS_SAMPLED_FOR_FIELDS = 2000


@dataclass(frozen=True, kw_only=True)
class Query:
    view: str = "ok"  # a status, or "flagged"
    search: str = ""  # words and comparisons, such as: rembrandt psnr<25 artist:"van gogh"
    split: str = ""
    label: str = ""  # only samples with a stroke in this region
    sort: str = ""  # a field; "-" before it for descending


class Catalog:
    """One snapshot of the rows. Columns are converted when first used, so the first page is cheap."""

    def __init__(self, rows: pa.Table, labels: list[str], other: "Catalog | None" = None) -> None:
        self.rows = rows
        self.labels = labels
        self.other = other
        self.metrics = metric_names(rows)
        self._columns: dict[str, list[Any]] = {}
        self._fields: dict[str, np.ndarray] = {}

    def column(self, name: str) -> list[Any]:
        if name not in self._columns:
            self._columns[name] = self.rows[name].to_pylist()
        return self._columns[name]

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(self.column("status"))

    @cached_property
    def metadata_fields(self) -> list[str]:
        """The fields to offer in menus. A rarer one can still be typed."""
        texts = self.column("metadata")
        sampled = set(texts[:: 1 + len(texts) // _ROWS_SAMPLED_FOR_FIELDS])
        return sorted({name for text in sampled for name in json.loads(text)})

    @cached_property
    def partners(self) -> np.ndarray:
        """For each row, the other dataset's painted row of the same portrait, or -1."""
        if self.other is None:
            return np.full(len(self.rows), -1)
        painted = np.flatnonzero(self.other.field("status") == "ok").tolist()
        keys = self.other.column("key")
        by_key = {keys[index]: index for index in painted}
        partners = np.array([by_key.get(key, -1) for key in self.column("key")], int)
        if (partners < 0).any():
            # A copy of the images in another folder has other keys, so try names that are unambiguous.
            ours, theirs = self._unique_names(), self.other._unique_names()
            for name in ours.keys() & theirs.keys():
                if partners[ours[name]] < 0 and keys[theirs[name]] in by_key:
                    partners[ours[name]] = theirs[name]
        return partners

    def field(self, name: str) -> np.ndarray:
        """A field's values: floats with NaN for gaps if they are all numbers, else lower-case text."""
        if name not in self._fields:
            self._fields[name] = self._read_field(name)
        return self._fields[name]

    def select(self, query: Query, flagged: Collection[str]) -> np.ndarray:
        """The indices of the rows that match, in order."""
        keep = self.field("status") == ("ok" if query.view == "flagged" else query.view)
        if query.view == "flagged":
            keep &= np.array([key in flagged for key in self.column("key")], bool)
        if query.split:
            keep &= self.field("split") == query.split.casefold()
        if query.label:
            keep &= self._has_label(query.label)
        for term in _TERM.finditer(query.search):
            keep &= self._matches(term)
        indices = np.flatnonzero(keep)
        if not query.sort or not len(indices):
            return indices
        values = self.field(query.sort.removeprefix("-"))[indices]
        if values.dtype == object:
            ranks = {text: rank for rank, text in enumerate(sorted(set(values) - {""}, key=_numbers_first))}
            values = np.array([ranks.get(text, np.nan) for text in values], float)
        # NaN sorts last, so gaps come at the end in both directions.
        return indices[np.argsort(-values if query.sort.startswith("-") else values, kind="stable")]

    def row(self, index: int) -> dict[str, Any]:
        row = self.rows.slice(index, 1).to_pylist()[0]
        return row | {"name": source_name(row["source"]), "metadata": json.loads(row["metadata"])}

    @cached_property
    def label_counts(self) -> np.ndarray:
        """[rows, labels]; zeros for an input that was not painted."""
        counts = np.zeros((len(self.rows), len(self.labels)), int)
        painted = self.field("status") == "ok"
        if painted.any():
            flat = self.rows["label_counts"].combine_chunks().flatten()
            counts[painted] = np.from_dlpack(flat).reshape(painted.sum(), -1)
        return counts

    @cached_property
    def metadata(self) -> list[dict[str, Any]]:
        return json.loads(f"[{','.join(self.column('metadata'))}]")

    def _unique_names(self) -> dict[tuple[str, int], int]:
        names = list(zip(map(source_name, self.column("source")), self.column("variant"), strict=True))
        counts = Counter(names)
        return {name: index for index, name in enumerate(names) if counts[name] == 1}

    def _has_label(self, label: str) -> np.ndarray:
        if label not in self.labels:
            raise UsageError(f"There is no label {label!r}. The labels are {', '.join(self.labels)}.")
        return self.label_counts[:, self.labels.index(label)] > 0

    def _read_field(self, name: str) -> np.ndarray:
        if name in self.rows.column_names and name != "label_counts":
            values = self.column(name)
            return _text(values) if pa.types.is_string(self.rows[name].type) else np.array(values, float)
        if name in self.labels:
            return self.label_counts[:, self.labels.index(name)].astype(float)
        if self.other and name.startswith(_CHANGE) and (base := name.removeprefix(_CHANGE)) in self.metrics:
            theirs = (
                self.other.field(base)
                if base in self.other.metrics
                else np.full(len(self.other.rows), np.nan)
            )
            return np.append(theirs, np.nan)[self.partners] - self.field(base)
        wanted = name.removeprefix(_METADATA)
        names = set().union(*self.metadata)
        if wanted not in names:
            wanted = next((known for known in names if known.casefold() == wanted.casefold()), None)
        if wanted is None:
            if name != name.lower():
                return self._read_field(name.lower())
            offered = ", ".join(
                [*self.metrics, "num_strokes", "source", "split", "label", *self.metadata_fields]
            )
            raise UsageError(f"There is no field {name!r}. Try {offered}.")
        values = [entry.get(wanted) for entry in self.metadata]
        try:  # a CSV manifest's years and sizes arrive as text
            return np.array([np.nan if value in (None, "") else float(value) for value in values])  # pyright: ignore[reportArgumentType]
        except (TypeError, ValueError):
            return _text(values)

    def _matches(self, term: re.Match[str]) -> np.ndarray:
        name, relation, text = (part.strip('"') for part in term.groups(""))
        text = fold(text)
        if not name or text.startswith("//"):  # the second is a URL
            word = fold(term[0].strip('"'))
            return np.any([_contains(self.field(column), word) for column in _SEARCHED], axis=0)
        if name.lower() == "label" and relation in (":", "=", "!="):
            return self._has_label(text) != (relation == "!=")
        values = self.field(name)
        if values.dtype == object:
            if relation == ":":
                return _contains(values, text)
            if relation in ("=", "!=") or np.isnan(_number(text)):
                return _COMPARISONS[relation](values, text)
            values = np.array([_number(value) for value in values])  # years, among a few "unknown"
        if np.isnan(number := _number(text)):
            raise UsageError(f"{name} is a number, and {text!r} is not.")
        return _COMPARISONS.get(relation, operator.eq)(values, number)


def _text(values: list[Any]) -> np.ndarray:
    return np.array(["" if value is None else fold(str(value)) for value in values], object)


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan


def _numbers_first(text: str) -> tuple[float, str]:
    number = _number(text)
    return number if math.isfinite(number) else math.inf, text


def _contains(texts: np.ndarray, word: str) -> np.ndarray:
    return np.array([word in text for text in texts], bool)
