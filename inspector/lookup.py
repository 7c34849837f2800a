"""Find samples by what a user would call them: a key, or the name of the source file."""

import difflib
import heapq
import re
import unicodedata

from ..errors import UsageError
from ..shards import Dataset

_SUGGESTIONS = 5
_SHORTLIST = 200  # difflib takes seconds over a large dataset, so a cruder likeness goes first


def source_name(source: str) -> str:
    return re.split(r"[/\\]", source.rstrip("/"))[-1]


def find_key(dataset: Dataset, wanted: str) -> str:
    """The key of the one sample called `wanted`, or a UsageError that says what is nearest."""
    if wanted in dataset:
        return wanted
    rows = dataset.rows.select(["key", "source", "status", "reason"]).to_pydict()
    name = fold(wanted)
    found = [
        index
        for index, (key, source) in enumerate(zip(rows["key"], map(fold, rows["source"]), strict=True))
        if name in (key.lower(), source, source_name(source).rpartition(".")[0])
        or source.endswith(("/" + name, "/" + re.sub(r"^(\.\.?/)+", "", name)))
    ]
    painted = [rows["key"][index] for index in found if rows["status"][index] == "ok"]
    if len(painted) == 1:
        return painted[0]
    if painted:
        more = ", ..." if len(painted) > _SUGGESTIONS else ""
        raise UsageError(
            f"{wanted!r} names {len(painted)} samples: {', '.join(painted[:_SUGGESTIONS])}{more}"
        )
    if found:
        raise UsageError(
            f"{wanted!r} was not painted ({rows['status'][found[0]]}: {rows['reason'][found[0]]})"
        )
    lost = "".join(f"; {problem}" for problem in list(dataset.unreadable.values())[:1])
    if not len(dataset):
        raise UsageError(f"{dataset.store.url} has no samples{lost}")
    raise UsageError(
        f"no sample is called {wanted!r}; the nearest are {', '.join(_nearest(dataset.keys, name))}{lost}"
    )


def fold(text: str) -> str:
    """For comparing: one letter case, and accents as typed rather than as macOS stores them."""
    return unicodedata.normalize("NFC", text).casefold()


def _nearest(keys: list[str], name: str) -> list[str]:
    triples = {name[start : start + 3] for start in range(len(name))}
    shortlist = heapq.nlargest(_SHORTLIST, keys, lambda key: sum(map(key.lower().__contains__, triples)))
    return heapq.nlargest(
        _SUGGESTIONS, shortlist, lambda key: difflib.SequenceMatcher(None, name, key.lower()).ratio()
    )
