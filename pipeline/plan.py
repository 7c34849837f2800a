"""Which input goes into which shard. The plan is stored with the dataset, and only ever grows.

Each run that brings new inputs adds one file, an Arrow record batch to a shard, so that neither
planning nor running holds more than the keys and a few shards in memory.
"""

import io
import json
import re
import shutil
import tempfile
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import count
from typing import IO

import pyarrow as pa

from ..errors import UsageError
from ..shards import Store
from .keys import Splitter, base_key, variant_key
from .locations import without_secrets
from .moves import Moves
from .records import Input, Task
from .settings import SPLITS, DatasetSettings

PLAN_VERSION = b"1"
_NAME = re.compile(r"plan-\d{6}\.arrow")
_SCHEMA = pa.schema(
    [
        ("key", pa.string()),
        ("variant", pa.int32()),
        ("split", pa.string()),
        ("input", pa.string()),  # JSON
        ("shard", pa.int32()),
    ],
    metadata={b"format_version": PLAN_VERSION},
)
_to_json = json.JSONEncoder(default=str, separators=(",", ":")).encode


@dataclass(frozen=True)
class PlannedShard:
    number: int
    split: str
    size: int
    part: int  # which of the plan's files holds it
    batch: int


class Plan:
    def __init__(self, state: Store) -> None:
        self._state = state
        self._parts: list[pa.ipc.RecordBatchFileReader] = []
        self._unsaved: IO[bytes] | None = None
        self._secrets: dict[str, str] = {}  # URLs with their passwords, which are never stored
        self.shards: list[PlannedShard] = []
        for name in filter(_NAME.fullmatch, state.names()):
            try:
                if name != self._name(len(self._parts)):
                    raise ValueError("the part before it is missing")
                self._add(state.reading(name) if state.is_local else io.BytesIO(state.read(name)))
            except (pa.ArrowException, ValueError, OSError) as error:
                raise UsageError(f"cannot read the job's plan {state.url}/{name}: {error}") from None

    def keys(self, shard: PlannedShard) -> list[str]:
        return self._parts[shard.part].get_batch(shard.batch)["key"].to_pylist()

    def tasks(self, shard: PlannedShard) -> list[Task]:
        tasks = []
        for index, row in enumerate(self._parts[shard.part].get_batch(shard.batch).to_pylist()):
            item = Input(**json.loads(row.pop("input")))
            item.location = self._secrets.get(item.location, item.location)
            item.maps = {kind: self._secrets.get(url, url) for kind, url in item.maps.items()}
            tasks.append(Task(index=index, input=item, **row))
        return tasks

    def extend(
        self, inputs: Iterable[Input], settings: DatasetSettings, known: Collection[str], first: int
    ) -> int:
        """Plans shards, numbered from `first`, for the keys that are not `known`.

        Returns how many inputs were named more than once. Nothing is stored before `save`.
        """
        file = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as the plan
        splitter = Splitter(settings)
        filling: dict[str, list[tuple[str, int, str, str]]] = {split: [] for split in SPLITS}
        sources: dict[str, int] = {}  # by base key; a hash, since a million paths take room
        samples, repeated, numbers = 0, 0, count(first)
        moves = None  # read only when a known id comes again
        with pa.ipc.new_file(file, _SCHEMA, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:

            def write(rows: list[tuple[str, int, str, str]]) -> None:
                columns = [*zip(*rows, strict=True), [next(numbers)] * len(rows)]
                writer.write_batch(pa.record_batch(list(map(list, columns)), schema=_SCHEMA))
                rows.clear()

            for item in inputs:
                self._hide_secrets(item)
                base, source = base_key(item), hash(item.source)
                if base in sources:
                    if sources[base] != source:
                        raise UsageError(
                            f"{item.source} has the name and the id {item.id!r} of another input"
                        )
                    repeated += 1
                    continue
                sources[base] = source
                if item.id is not None and variant_key(base, 0) in known:
                    moves = moves or Moves(task for shard in self.shards for task in self.tasks(shard))
                    moves.check(base, item)
                split, text = splitter(item), None
                for variant in range(settings.variants):
                    if (key := variant_key(base, variant)) not in known:
                        text = text or _to_json({name: value for name, value in vars(item).items() if value})
                        filling[split].append((key, variant, split, text))
                        samples += 1
                        if len(filling[split]) == settings.shard_size:
                            write(filling[split])
            for rows in filter(None, filling.values()):
                write(rows)
        if settings.split_by and sources and not splitter.grouped:
            raise UsageError(f"--split-by {settings.split_by}: no input has a value in such a column")
        if samples:
            self._unsaved = file
            self._add(file)
        else:
            file.close()
        return repeated

    def save(self) -> None:
        if self._unsaved:
            self._unsaved.seek(0)
            with self._state.writing(self._name(len(self._parts) - 1)) as file:
                shutil.copyfileobj(self._unsaved, file)
            self._unsaved = None

    @staticmethod
    def _name(part: int) -> str:
        return f"plan-{part:06d}.arrow"

    def _add(self, file: IO[bytes]) -> None:
        # One thread, since Arrow's own would each need the GIL to read a Python file.
        reader = pa.ipc.open_file(file, options=pa.ipc.IpcReadOptions(use_threads=False))
        if (reader.schema.metadata or {}).get(b"format_version") != PLAN_VERSION:
            raise ValueError("it was written by another version of Impasto")
        for index in range(reader.num_record_batches):
            batch = reader.get_batch(index)
            number, split = batch["shard"][0].as_py(), batch["split"][0].as_py()
            self.shards.append(PlannedShard(number, split, len(batch), len(self._parts), index))
        self._parts.append(reader)

    def _hide_secrets(self, item: Input) -> None:
        item.location = self._hidden(item.location)
        if item.maps:
            item.maps = {kind: self._hidden(url) for kind, url in item.maps.items()}
        for name, value in item.metadata.items():
            if isinstance(value, str) and "://" in value:
                item.metadata[name] = without_secrets(value)

    def _hidden(self, location: str) -> str:
        hidden = without_secrets(location)
        if hidden != location and self._secrets.setdefault(hidden, location) != location:
            raise UsageError(f"two inputs differ only in a password or token, which is not stored: {hidden}")
        return hidden
