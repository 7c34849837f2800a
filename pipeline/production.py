"""Takes planned shards through the workers, a few at a time, until each is written."""

from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ..shards import Record, ShardInfo
from .fleet import Fleet
from .outcomes import JobError, Rejected
from .plan import Plan, PlannedShard
from .progress import Progress
from .records import Task
from .scheduler import Scheduler
from .staging import Staging
from .status import reason_kind
from .worker import Outcome

_MOST_VARIANTS_AT_ONCE = 16
_ASSEMBLY_SECONDS = 600  # and one more for each sample
_ASSEMBLY_ATTEMPTS = 3


@dataclass
class _OpenShard:
    planned: PlannedShard
    missing: int = 0  # samples that workers have still to make
    decided: dict[int, Record] = field(default_factory=dict)  # rows that no worker staged, by index
    outcomes: Counter[tuple[str, str]] = field(default_factory=Counter)
    attempts: int = 0


class Production:
    def __init__(
        self,
        plan: Plan,
        shards: Sequence[PlannedShard],
        staging: Staging,
        progress: Progress,
        decided: Callable[[Task], Rejected | None],
        written: Callable[[ShardInfo], None],
    ) -> None:
        self._plan, self._shards, self._progress = plan, deque(shards), progress
        self._decided, self._written = decided, written
        self._open: dict[int, _OpenShard] = {}
        staging.create()
        self._staged = staging.waiting()

    def run(self, fleet: Fleet, timeout: float, variants: int, tick: Callable[[], None]) -> None:
        staged = sum(len(self._staged.get(shard.number, ())) for shard in self._shards)
        self._progress.done += staged
        total = sum(shard.size for shard in self._shards) - staged
        self._scheduler = Scheduler(
            fleet, total, timeout, min(variants, _MOST_VARIANTS_AT_ONCE), self._finished
        )
        self._scheduler.run(self._open_next, tick)

    def open_shards(self) -> dict[int, list[tuple[str, str, int]]]:
        """Status, kind of reason and count, for the work that no shard shows yet."""
        return {
            n: [(*kind, count) for kind, count in shard.outcomes.items()] for n, shard in self._open.items()
        }

    def _open_next(self) -> bool:
        if not self._shards:
            return False
        planned = self._shards.popleft()
        shard = self._open[planned.number] = _OpenShard(planned)
        staged = self._staged.pop(planned.number, ())
        tasks = [task for task in self._plan.tasks(planned) if task.index not in staged]
        shard.missing = len(tasks)
        if not tasks:
            self._assemble(shard)
        for task in tasks:
            if rejection := self._decided(task):
                self._finished(task, rejection)
            else:
                self._scheduler.add([task])
        return True

    def _finished(self, task: Task, result: Outcome | Rejected) -> None:
        shard = self._open[task.shard]
        if isinstance(result, Rejected):
            record = shard.decided[task.index] = task.rejected(result)
            result = record.status, record.reason
        if not shard.attempts:  # a sample that is made again has been counted
            shard.outcomes[result[0], reason_kind(result[1])] += 1
            self._progress.done += 1
        shard.missing -= 1
        if not shard.missing:
            self._assemble(shard)

    def _assemble(self, shard: _OpenShard) -> None:
        planned = shard.planned

        def done(result: ShardInfo | list[int]) -> None:
            if isinstance(result, ShardInfo):
                del self._open[planned.number]
                self._written(result)
            elif shard.attempts > _ASSEMBLY_ATTEMPTS:
                raise JobError(
                    f"the samples of shard {planned.number} keep vanishing from the output's storage"
                )
            elif result:
                tasks, shard.missing = self._plan.tasks(planned), len(result)
                self._scheduler.add(tasks[index] for index in result)
            else:
                self._assemble(shard)

        shard.attempts += 1
        arguments = (planned.number, planned.split, planned.size, shard.decided)
        self._scheduler.add_chore("assemble", arguments, _ASSEMBLY_SECONDS + planned.size, done)
