"""How far a dataset's job has come, and what became of its inputs."""

import os
from collections import Counter
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from ..shards import Store, finished_shards, read_description
from ..shards.index import TIMING_PREFIX, latest_rows, read_shards
from .lock import running_job, state_of
from .output import marked_damaged
from .plan import Plan
from .staging import Staging

_EXAMPLES = 3


@dataclass(frozen=True)
class Reason:
    status: str  # skipped or failed
    kind: str
    count: int
    examples: list[tuple[str, str]]  # source and whole reason


@dataclass(frozen=True)
class Running:
    host: str
    pid: int
    action: str | None = None
    done: int = 0
    total: int = 0
    workers: int = 0
    rate: float | None = None  # images a second, lately


@dataclass(frozen=True, kw_only=True)
class Status:
    url: str
    painted: int
    skipped: int
    failed: int
    staged: int  # finished by a run that stopped, and waiting for their shards
    remaining: int
    reasons: list[Reason]
    splits: dict[str, int]
    shards: int
    unfinished_shards: int
    damaged_shards: int  # as `impasto verify` last found
    mean_psnr: float | None
    seconds: dict[str, float] = field(default_factory=dict)  # a worker's mean time for one sample, by step
    example_key: str | None = None
    running: Running | None = None

    @property
    def complete(self) -> bool:
        return not self.unfinished_shards and not self.damaged_shards

    @property
    def total(self) -> int:
        return self.painted + self.skipped + self.failed + self.staged + self.remaining


def reason_kind(reason: str | None) -> str:
    return (reason or "").partition(": ")[0]


def read_status(dataset: str | os.PathLike[str] | Store) -> Status:
    """Changes nothing, so it is safe beside a running job."""
    store = Store(dataset)
    listed = {shard["number"] for shard in read_description(store)["shards"]}
    lease, staged, plan = running_job(store), Staging(store).waiting(), Plan(state_of(store))
    numbers = finished_shards(store)
    sample = next(iter(read_shards(store, numbers[:1]).values()), None)
    timings = [name for name in getattr(sample, "column_names", ()) if name.startswith(TIMING_PREFIX)]
    read = read_shards(store, numbers, ["key", "source", "status", "reason", "split", "psnr", *timings])
    tables = {number: table for number, table in read.items() if isinstance(table, pa.Table)}
    unfinished = [shard for shard in plan.shards if shard.number not in tables]
    rows = latest_rows(tables.values())
    if any(shard.part for shard in unfinished):  # a failure that is being retried counts as remaining
        last = {key: shard.number for shard in unfinished if shard.part for key in plan.keys(shard)}
        again = [key for key in rows.filter(pc.field("status") == "failed")["key"].to_pylist() if key in last]
        rows = rows.filter(~pc.field("key").isin(pa.array(again, pa.string())))
    ok, others = rows.filter(pc.field("status") == "ok"), rows.filter(pc.field("status") != "ok")

    counts: Counter[tuple[str, str]] = Counter({("ok", ""): len(ok)})
    examples: dict[tuple[str, str], list[tuple[str, str]]] = {}
    for batch in others.select(["status", "reason", "source"]).to_batches(10_000):
        for row in batch.to_pylist():
            kind = row["status"], reason_kind(row["reason"])
            counts[kind] += 1
            if counts[kind] <= _EXAMPLES:
                examples.setdefault(kind, []).append((row["source"], row["reason"]))
    progress = dict(lease["progress"]) if lease else {}
    open_shards = progress.pop("open_shards", {})
    waiting = remaining = 0
    for shard in unfinished:
        known = open_shards.get(str(shard.number), [])
        counts.update({(status, kind): count for status, kind, count in known})
        counted = sum(count for *_, count in known)
        uncounted = max(0, len(staged.get(shard.number, ())) - counted)
        waiting, remaining = waiting + uncounted, remaining + shard.size - counted - uncounted

    def total(status: str) -> int:
        return sum(count for (other, _), count in counts.items() if other == status)

    def mean(column: str) -> float | None:
        return (
            ok.group_by([]).aggregate([(column, "mean")])[0][0].as_py() if column in ok.column_names else None
        )

    return Status(
        url=store.url,
        painted=total("ok"),
        skipped=total("skipped"),
        failed=total("failed"),
        staged=waiting,
        remaining=remaining,
        reasons=[
            Reason(*kind, n, examples.get(kind, [])) for kind, n in counts.most_common() if kind[0] != "ok"
        ],
        splits={entry["values"]: entry["counts"] for entry in ok["split"].value_counts().to_pylist()},
        shards=len(tables),
        unfinished_shards=len(listed.union(numbers, (shard.number for shard in unfinished)) - tables.keys()),
        damaged_shards=len(marked_damaged(store)),
        mean_psnr=mean("psnr"),
        seconds={
            name.removeprefix(TIMING_PREFIX): value for name in timings if (value := mean(name)) is not None
        },
        example_key=ok["key"][0].as_py() if len(ok) else None,
        running=Running(lease["host"], lease["pid"], **progress) if lease else None,
    )
