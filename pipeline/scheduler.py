"""Feeds tasks to a fleet, repeats what a lost worker held, and finds the input that killed it."""

import math
from collections import Counter, deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from .fleet import Fleet, Member, WorkerHung, WorkerLost
from .outcomes import Failed, JobError
from .records import Task

# A task is given up after three deaths or two hangs. After the first, which may be chance, it runs alone.
# A batch's first death is not counted: it runs again whole, as a GPU takes as long for one task as for all.
_DEATH, _HANG, _GUILTY = 2, 3, 5
_CHORE_ATTEMPTS = 6


@dataclass
class _Chore:
    method: str
    arguments: tuple[Any, ...]
    seconds: float
    done: Callable[[Any], None]
    attempts: int = 0


class Scheduler:
    """Workers `process` lists of tasks. `finished` gets each task with its result, or with `Failed`."""

    def __init__(
        self, fleet: Fleet, total: int, timeout: float, cpu_batch: int, finished: Callable[[Task, Any], None]
    ) -> None:
        self._fleet, self._total, self._timeout, self._cpu_batch = fleet, total, timeout, cpu_batch
        self._finished = finished
        self._tasks: deque[Task] = deque()
        self._suspects: deque[list[Task]] = deque()
        self._chores: deque[_Chore] = deque()
        self._blame: Counter[tuple[int, int]] = Counter()
        self._reserved: set[Member] = set()  # running a suspect, or draining in order to
        self._unfinished = 0

    def add(self, tasks: Iterable[Task]) -> None:
        for task in tasks:
            self._tasks.append(task)
            self._unfinished += 1

    def add_chore(
        self, method: str, arguments: tuple[Any, ...], seconds: float, done: Callable[[Any], None]
    ) -> None:
        """Has the next free worker run `method`, before any further task."""
        self._chores.append(_Chore(method, arguments, seconds, done))
        self._unfinished += 1

    def run(self, feed: Callable[[], bool], tick: Callable[[], None]) -> None:
        """Runs until all is done. `feed` adds more work when the queue runs low, or returns False."""
        fleet, more = self._fleet, True
        while more or self._unfinished:
            wanted = self._batch_size() * fleet.shape.depth * max(1, fleet.capacity)
            while more and len(self._tasks) + len(self._chores) < wanted:
                more = feed()
            self._dispatch()
            if self._unfinished:
                fleet.step()
                tick()

    def _batch_size(self) -> int:
        most = self._fleet.shape.batch_size if self._fleet.shape.gpus else self._cpu_batch
        return max(
            1, min(most, math.ceil(self._total / max(1, self._fleet.capacity)))
        )  # a small job is shared too

    def _dispatch(self) -> None:
        depth = self._fleet.shape.depth
        members = [member for member in self._fleet.members if member.ready and len(member.calls) < depth]
        draining = 0
        for member in sorted(members, key=lambda member: len(member.calls)):
            if member in self._reserved:
                continue
            if self._chores:
                self._send_chore(member, self._chores.popleft())
            elif self._suspects and not member.calls:
                self._send(member, self._suspects.popleft(), alone=True)
            elif self._suspects and not draining:
                draining += 1
            elif self._tasks:
                count = min(self._batch_size(), len(self._tasks))
                self._send(member, [self._tasks.popleft() for _ in range(count)], alone=False)

    def _send(self, member: Member, tasks: list[Task], alone: bool) -> None:
        # A worker that was dead already says nothing about the suspect.
        alive = member.remote.where() if alone else None
        if alone:
            self._reserved.add(member)

        def done(results: list[Any]) -> None:
            self._reserved.discard(member)
            for task, result in zip(tasks, results, strict=True):
                self._finish(task, result)

        def failed(error: BaseException) -> None:
            self._reserved.discard(member)
            if len(tasks) > 1 and not alone and not isinstance(error, WorkerHung):
                self._suspects.append(tasks)
                return
            proven = alive is None or (alive.done() and alive.exception() is None)
            for task in tasks:
                self._suspect(task, error, proven)

        # Batches are far quicker than their tasks one by one, and the timeout is far above either.
        seconds = self._timeout * math.sqrt(len(tasks)) * (1 + len(member.calls))
        self._fleet.watch(member, member.remote.call("process", tasks), seconds, done, failed)

    def _suspect(self, task: Task, error: BaseException, proven: bool) -> None:
        place = task.shard, task.index
        self._blame[place] += proven * (_HANG if isinstance(error, WorkerHung) else _DEATH)
        if self._blame[place] <= _GUILTY:
            self._suspects.append([task])
        elif isinstance(error, WorkerHung):
            self._finish(task, Failed(f"hung: no result in {self._timeout:g} seconds (--timeout)"))
        elif isinstance(error, WorkerLost):
            self._finish(task, Failed("crashed: it killed its worker each time"))
        else:
            self._finish(task, Failed(f"crashed: it broke its worker: {type(error).__name__}: {error}"))

    def _finish(self, task: Task, result: Any) -> None:
        self._unfinished -= 1
        self._blame.pop((task.shard, task.index), None)
        self._finished(task, result)

    def _send_chore(self, member: Member, chore: _Chore) -> None:
        def done(result: Any) -> None:
            self._unfinished -= 1
            chore.done(result)

        def failed(error: BaseException) -> None:
            chore.attempts += 1
            if chore.attempts == _CHORE_ATTEMPTS:
                raise JobError(
                    f"workers keep failing to {chore.method} a shard: {error or 'they do not answer'}"
                )
            self._chores.append(chore)

        self._fleet.watch(
            member, member.remote.call(chore.method, *chore.arguments), chore.seconds, done, failed
        )
