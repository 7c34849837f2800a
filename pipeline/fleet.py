"""Keeps as many workers alive as the cluster can hold, as they die and as nodes come and go."""

import math
import queue
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, Protocol

from ..errors import UsageError
from .outcomes import JobError
from .settings import RunOptions

_GPU_DEPTH = 3  # one batch being decoded, one on the device, one being encoded
_MOST_THREADS = 16  # beside a GPU; each holds MediaPipe's networks, and more would wait for Python's lock
_START_SECONDS = 1800  # to download models and compile kernels
_POLL_SECONDS = 1.0
_SPARE = 2  # the fewest workers asked for beyond the present nodes: an autoscaler's cue to add more
_START_DEATHS = 5  # in a row, for each worker, before the job gives up
_GPU_ADVICE = " (Triton needs a recent GPU, a C compiler and Python's headers; --device cpu needs none)"


class WorkerLost(Exception):
    """A worker's process or node has died."""


class WorkerHung(WorkerLost):
    """A worker has not answered in time, and was killed."""


@dataclass(frozen=True)
class Hardware:
    cores: int
    gpus: int
    nodes: frozenset[str]


@dataclass(frozen=True)
class Shape:
    """What each worker takes, and how it is fed."""

    device: str = "cpu"
    gpus: float = 0
    batch_size: int = 1
    depth: int = 1  # calls in flight


class Remote(Protocol):
    def where(self) -> Future[tuple[str, int]]:
        """Once it has been placed: its node, and that node's cores for each GPU."""
        ...

    def call(self, method: str, *arguments: Any) -> Future[Any]: ...

    def kill(self) -> None: ...


class Nodes(Protocol):
    attached: bool

    def hardware(self) -> Hardware: ...

    def spawn(self, worker: object, shape: Shape) -> Remote: ...


@dataclass(eq=False)
class _Call:
    deadline: float
    done: Callable[[Any], None]
    failed: Callable[[BaseException], None]


@dataclass(eq=False)
class Member:
    remote: Remote
    node: str | None = None
    ready: bool = False
    broken: str = ""  # why it could not start; it keeps its place, so that no other is put there
    calls: list[_Call] = field(default_factory=list)


class Fleet:
    """All callbacks run inside `step`, on the caller's thread."""

    def __init__(
        self, nodes: Nodes, worker: object, options: RunOptions, most: int, note: Callable[[str], None]
    ) -> None:
        self._nodes, self._worker, self._options, self._note = nodes, worker, options, note
        self._most = min(options.workers or most, most)
        self._answers: queue.SimpleQueue[tuple[Member, _Call, Future[Any]]] = queue.SimpleQueue()
        self._next_poll = 0.0
        self._start_deaths = 0
        self._said: set[str] = set()
        self.shape = Shape()
        self.capacity = 0  # workers that the present nodes hold
        self.members: list[Member] = []

    def close(self) -> None:
        for member in self.members:
            member.remote.kill()
        self.members = []

    def step(self) -> None:
        """Waits a moment for answers, and handles them."""
        if time.monotonic() >= self._next_poll:
            self._poll()
        try:
            member, call, future = self._answers.get(timeout=_POLL_SECONDS / 4)
        except queue.Empty:
            return
        if call in member.calls:
            if (error := future.exception()) is None:
                member.calls.remove(call)
                call.done(future.result())
            elif isinstance(error, JobError):
                raise error
            elif member.ready or isinstance(error, WorkerLost):
                self._lose(member, error)
            else:
                member.calls.remove(call)
                self._cannot_start(member, error)

    def watch(
        self,
        member: Member,
        future: Future[Any],
        seconds: float,
        done: Callable[[Any], None],
        failed: Callable[[BaseException], None],
    ) -> None:
        """Calls `done` with the answer, or `failed` once the worker is gone."""
        call = _Call(time.monotonic() + seconds, done, failed)
        member.calls.append(call)
        future.add_done_callback(lambda _: self._answers.put((member, call, future)))

    def _poll(self) -> None:
        now, hardware = time.monotonic(), self._nodes.hardware()
        # If this process was suspended, as by Ctrl-Z, its workers may have been too.
        asleep = max(0.0, now - self._next_poll - _POLL_SECONDS) if self._next_poll else 0.0
        self._next_poll = now + _POLL_SECONDS
        shape = self._shape_for(hardware)
        for member in list(self.members):
            for call in member.calls:
                call.deadline += asleep
            if shape != self.shape or (member.node and member.node not in hardware.nodes):
                self._lose(member, WorkerLost("its node has gone"))
            elif any(now > call.deadline for call in member.calls):
                self._lose(member, WorkerHung())
        self.shape = shape
        room = hardware.gpus * round(1 / shape.gpus) if shape.gpus else hardware.cores
        self.capacity = min(room, self._most)
        if not room and not self._nodes.attached:
            raise UsageError("Ray finds no GPU on this machine; use --device cpu")
        if not room:
            self._say_once(f"Waiting for a node with a {'GPU' if shape.gpus else 'CPU'} to join the cluster")
        if any(member.ready for member in self.members):
            for cause in {member.broken for member in self.members if member.broken}:
                self._say_once(f"Going on without a worker that could not start: {cause}")
        wanted = min(room + max(room, _SPARE) * self._nodes.attached, self._most)
        for _ in range(wanted - len(self.members)):
            self._spawn()

    def _shape_for(self, hardware: Hardware) -> Shape:
        """`auto` turns to GPUs when the first appears, since an autoscaling cluster starts with none."""
        options = self._options
        if self.shape.gpus or not (options.device == "cuda" or (options.device == "auto" and hardware.gpus)):
            return self.shape
        fixed = not self._nodes.attached and options.workers and hardware.gpus
        sharing = options.workers_per_gpu or (
            math.ceil((options.workers or 1) / hardware.gpus) if fixed else 1
        )
        return Shape("cuda", math.floor(10_000 / sharing) / 10_000, options.batch_size, _GPU_DEPTH)

    def _spawn(self) -> None:
        member = Member(self._nodes.spawn(self._worker, self.shape))
        self.members.append(member)

        def placed(place: tuple[str, int]) -> None:
            member.node, cores = place
            threads = min(max(2, int(cores * self.shape.gpus)), _MOST_THREADS) if self.shape.gpus else 0
            starting = member.remote.call("start", self.shape.device, threads, self.shape.batch_size)
            self.watch(member, starting, _START_SECONDS, started, died)

        def started(_: None) -> None:
            member.ready, self._start_deaths = True, 0

        def died(error: BaseException) -> None:
            self._start_deaths += not any(other.ready for other in self.members)
            if self._start_deaths > _START_DEATHS * max(_SPARE, 2 * self.capacity):
                raise JobError(f"workers keep dying as they start: {error or 'they do not answer'}")

        self.watch(member, member.remote.where(), math.inf, placed, died)

    def _cannot_start(self, member: Member, error: BaseException) -> None:
        is_users = isinstance(error, UsageError)
        member.broken = " ".join((str(error) if is_users else f"{type(error).__name__}: {error}").split())
        if sum(bool(other.broken) for other in self.members) >= max(1, self.capacity):
            if is_users:
                raise UsageError(member.broken)
            advice = _GPU_ADVICE if self.shape.gpus else ""
            raise JobError(f"no worker could start: {member.broken}{advice}")

    def _lose(self, member: Member, error: BaseException) -> None:
        member.remote.kill()
        self.members.remove(member)
        calls, member.calls = member.calls, []
        for call in calls:
            call.failed(error)

    def _say_once(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            self._note(text)
