"""dataset.json: the format's version, the settings, the models and the list of shards."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

from ..errors import UsageError
from .card import dataset_card
from .kinds import STROKES
from .record import ShardInfo, storable, to_json
from .shapes import misfit
from .store import Store

FORMAT_VERSION = 1
DESCRIPTION = "dataset.json"
CARD = "README.md"
TIP = "tip.png"
_SHAPE = {
    "kind": str,
    "complete": bool,
    "settings": dict,
    "labels": [str],
    "models": dict,
    "splits": dict,
    "shards": [{"number": range(2**31), "count": range(2**31), "split": str}],
}


def write_description(
    store: Store,
    *,
    settings: Mapping[str, Any],
    labels: Sequence[str],
    models: Mapping[str, Any],
    shards: Iterable[ShardInfo] = (),
    complete: bool = False,
    kind: str = STROKES,
    **extra: Any,
) -> None:
    """Write dataset.json and, once the dataset is complete, its README.md card."""
    shards = sorted(shards, key=lambda shard: shard.number)
    splits: Counter[str] = Counter()
    for shard in shards:
        splits[shard.split] += shard.count
    description = {
        "format_version": FORMAT_VERSION,
        "kind": kind,
        "generator": f"impasto {version('impasto')}",
        "complete": complete,
        "settings": settings,
        "labels": list(labels),
        "models": models,
        "splits": dict(+splits),
        **extra,
        "shards": [{"name": shard.name, **asdict(shard)} for shard in shards],
    }
    if complete:  # first, so that a complete dataset always has its card
        earlier = store.read(CARD).decode("utf-8-sig", "surrogateescape") if store.exists(CARD) else ""
        store.write(CARD, dataset_card(storable(description), earlier).encode("utf-8", "surrogateescape"))
    store.write(DESCRIPTION, (to_json(description, indent=2) + "\n").encode())


def read_description(store: Store) -> dict[str, Any]:
    try:
        description = json.loads(store.read(DESCRIPTION))
    except (FileNotFoundError, NotADirectoryError) as error:
        cause = f"it has no {DESCRIPTION}" if store.fs.exists(store.root) else "there is no such folder"
        raise UsageError(f"{store.url} is not a dataset: {cause}") from error
    except (json.JSONDecodeError, UnicodeError, RecursionError) as error:
        raise UsageError(f"{store.url}/{DESCRIPTION} is not valid JSON: {error}") from error
    except Exception as error:  # a remote filesystem has errors of its own, as for missing credentials
        raise UsageError(f"cannot open {store.url}: {' '.join(str(error).split())}") from error
    if not isinstance(description, dict) or not {"format_version", "generator"} <= description.keys():
        raise UsageError(f"{store.url} is not a dataset: its {DESCRIPTION} was not written by Impasto")
    if description["format_version"] != FORMAT_VERSION:
        raise UsageError(
            f"{store.url} has format version {description['format_version']}, "
            f"and this Impasto reads version {FORMAT_VERSION}"
        )
    brush = {"settings": {"brush": str}} if description.get("kind") == STROKES else {}
    if field := misfit(description, _SHAPE | brush):
        raise UsageError(f"{store.url}/{DESCRIPTION} is damaged: its {field!r} is missing or wrong")
    return description
