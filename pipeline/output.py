"""The dataset as a job finds it: whether the job may write there, what is finished and what is damaged."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields
from typing import Any

from ..errors import UsageError
from ..shards import (
    ShardInfo,
    Store,
    check_shard,
    finished_shards,
    read_description,
    read_rows,
    read_shard_info,
    remove_shard,
)
from ..shards.description import DESCRIPTION
from ..shards.record import shard_name, storable
from .lock import state_of
from .options import flag, show
from .settings import SETTINGS_CLASSES

_MARK = re.compile(r"damaged-(\d+)")
_KEPT = re.compile(r"replaced-(\d+)-(\d+)\.old")  # the shard, and the samples it had
_READ_THREADS = 16


def read_existing(store: Store, kind: str, settings: Mapping[str, Any]) -> dict[str, Any] | None:
    """The description of the dataset that this job continues, or None if it starts one."""
    try:
        visible = [name for name in store.names() if not name.startswith(".") and name != "lost+found"]
    except Exception as error:  # a remote filesystem has errors of its own, as for missing credentials
        raise UsageError(f"cannot open {store.url}: {' '.join(str(error).split())}") from error
    if store.fs.isfile(store.root):
        raise UsageError(f"{store.url} is a file, not a folder")
    if not visible:
        return None
    if DESCRIPTION not in visible:
        raise UsageError(
            f"{store.url} is not a dataset and is not empty (it holds {visible[0]}); choose another output"
        )
    description = read_description(store)
    if description["kind"] != kind:
        raise UsageError(
            f"{store.url} is a dataset of {description['kind']}, not of {kind}; choose another output"
        )
    declared = {f.name: f for settings_class in SETTINGS_CLASSES for f in fields(settings_class)}
    differences = []
    for name, ours, theirs in _differing(settings, description["settings"]):
        if name == "tip" and None in (ours, theirs):
            continue  # follows from the brush
        if name in declared:
            ours, theirs = show(declared[name], ours), show(declared[name], theirs)
        differences.append(f"{flag(name)} {theirs}, not {ours}")
    if differences:
        raise UsageError(
            f"{store.url} was made with {'; '.join(differences)}; use its settings or another output"
        )
    return description


def check_models(store: Store, description: Mapping[str, Any], models: Mapping[str, Any]) -> None:
    for role, ours, theirs in _differing(models, description["models"]):
        raise UsageError(f"{store.url} was made with another {role} model: {theirs}, not {ours}")


def _differing(ours: Mapping[str, Any], theirs: Mapping[str, Any]) -> list[tuple[str, Any, Any]]:
    ours = storable(ours)
    return [
        (name, ours.get(name), theirs.get(name))
        for name in {**ours, **theirs}
        if ours.get(name) != theirs.get(name)
    ]


def mark_damaged(store: Store, numbers: Iterable[int]) -> None:
    """Tells the next run about damage that only reading every byte shows."""
    for number in numbers:
        state_of(store).write(f"damaged-{number:06d}", b"")


def marked_damaged(store: Store) -> set[int]:
    return {int(match[1]) for match in map(_MARK.fullmatch, state_of(store).names()) if match}


def failures(store: Store, shards: Iterable[ShardInfo]) -> Iterator[tuple[int, str]]:
    """The shard and key of each failed row."""
    for shard in shards:
        if shard.count < shard.inputs:
            rows = read_rows(store, shard.number, ["key", "status"]).to_pylist()
            yield from ((shard.number, row["key"]) for row in rows if row["status"] == "failed")


def survey(store: Store) -> tuple[dict[int, ShardInfo], set[int]]:
    """The shards that are finished and look sound, and those that are damaged."""
    marked = marked_damaged(store)

    def info(number: int) -> ShardInfo | None:
        return None if number in marked or check_shard(store, number) else read_shard_info(store, number)

    numbers = finished_shards(store)
    with ThreadPoolExecutor(2 if store.is_local else _READ_THREADS) as pool:
        sound = {shard.number: shard for shard in pool.map(info, numbers) if shard}
    return sound, marked.union(numbers) - sound.keys()


def withdraw(store: Store, number: int, count: int) -> None:
    """Takes a damaged shard out. Its tar is kept until the repair is whole, as an input may be gone."""
    state, tar = state_of(store), f"{shard_name(number)}.tar"
    name = f"replaced-{number:06d}-{count}.old"
    if store.exists(tar) and not state.exists(name):
        kept = state.path(name)
        if store.is_local:
            os.replace(store.path(tar), kept)
        else:
            store.fs.cp_file(store.path(tar), kept)
    remove_shard(store, number)
    state.remove(f"damaged-{number:06d}")


def discard_replaced(store: Store, shards: Mapping[int, ShardInfo]) -> list[str]:
    """Deletes the old tars that have been made good, and returns the others."""
    state, kept = state_of(store), []
    for match in filter(None, map(_KEPT.fullmatch, state.names())):
        if (shard := shards.get(int(match[1]))) and shard.count >= int(match[2]):
            state.remove(match[0])
        else:
            kept.append(f"{state.url}/{match[0]}")
    return kept
