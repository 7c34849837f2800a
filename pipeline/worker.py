"""What a worker process does: make samples from inputs, and shards from samples."""

import dataclasses
import errno
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from typing import Any, TypeVar

from ..shards import Record, ShardInfo, Store, write_shard
from .keys import base_of
from .method import Method
from .outcomes import Failed, JobError, Rejected
from .records import Input, Task
from .sharing import Probe
from .staging import SampleLost, Staging
from .stopwatch import timed

T = TypeVar("T")

Outcome = tuple[str, str | None]  # a row's status and reason; all that returns to the driver

_WRITE_PAUSES = (1, 4, 15, 60)  # seconds between attempts while remote storage fails
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Worker:
    """On a CPU, one thread does everything in turn.

    On a GPU, `process` is called several times at once: while one call holds the device, the
    threads decode the next call's inputs and encode the previous call's canvases.
    """

    def __init__(self, method: Method, dataset: Store, probe: Probe) -> None:
        self._method, self._dataset, self._probe = method, dataset, probe

    def start(self, device: str, threads: int = 0, batch_size: int = 1) -> None:
        self._probe.check()
        self._staging, self._device, self._batch_size = Staging(self._dataset), threading.Lock(), batch_size
        self._map: Callable[..., Iterable[Any]] = ThreadPoolExecutor(threads).map if threads else map
        self._maker = self._method.start(device)
        self._maker.check()

    def process(self, tasks: Sequence[Task]) -> list[Outcome]:
        """Makes and stages the tasks' samples. An input's variants, being neighbours, share its loading."""
        inputs = [list(variants) for _, variants in groupby(tasks, lambda task: base_of(task.key))]
        loads = [load for loads in self._map(self._load, inputs) for load in loads]
        with self._device:
            made = self._make(
                [(loaded, task.variant) for task, (loaded, _) in zip(tasks, loads, strict=True)]
            )
        return list(self._map(self._stage, tasks, made, (timings for _, timings in loads)))

    def assemble(
        self, shard: int, split: str, size: int, decided: Mapping[int, Record]
    ) -> ShardInfo | list[int]:
        """Writes a shard from its staged samples and `decided` rows, or returns the indexes that are lost."""
        staged = [index for index in range(size) if index not in decided]

        def records() -> Iterator[Record]:
            waiting = self._staging.read(shard, staged)
            return (decided[index] if index in decided else next(waiting) for index in range(size))

        metrics, steps = self._maker.metrics, ("load", *self._maker.steps)
        try:
            info = self._writing(lambda: write_shard(self._dataset, shard, split, records(), metrics, steps))
        except SampleLost:
            return self._staging.lost(shard, staged)
        self._writing(lambda: self._staging.remove(shard, staged))
        return info

    def _load(self, variants: list[Task]) -> list[tuple[Any, dict[str, float]]]:
        timings: dict[str, float] = {}
        with timed(timings, "load", shared_by=len(variants)):
            loaded = self._attempt(self._load_with_room, variants[0].input)
        return [(loaded, timings)] * len(variants)

    def _load_with_room(self, item: Input) -> Any:
        """Finding faces uses the GPU too, which another call's batch may have filled."""
        try:
            return self._maker.load(item)
        except Exception as error:
            if isinstance(error, Rejected) or not _is_out_of_memory(error):
                raise
        with self._device:
            return self._maker.load(item)

    def _make(self, batch: list[tuple[Any, int]]) -> list[Any]:
        results = [loaded for loaded, _ in batch]
        pending = [index for index, loaded in enumerate(results) if not isinstance(loaded, Rejected)]
        alone: set[int] = set()  # of a batch that failed, to find the input at fault
        while pending:
            taken = pending[: 1 if pending[0] in alone else self._batch_size]
            try:
                made = self._maker.make([batch[index] for index in taken])
            except Exception as error:
                if len(taken) == 1:
                    made = [self._rejection(error)]
                elif _is_out_of_memory(error):
                    self._batch_size = len(taken) // 2
                    continue
                else:
                    alone.update(taken)
                    continue
            for index, result in zip(taken, made, strict=True):
                results[index] = result
            del pending[: len(taken)]
        return results

    def _stage(self, task: Task, made: Any, timings: dict[str, float]) -> Outcome:
        record = made if isinstance(made, Rejected) else self._attempt(self._maker.record, task, made)
        if isinstance(record, Rejected):
            record = task.rejected(record)
        record = dataclasses.replace(record, timings={**timings, **record.timings})
        self._writing(lambda: self._staging.put(task.shard, task.index, record))
        return record.status, record.reason

    def _attempt(self, step: Callable[..., T], *arguments: Any) -> T | Rejected:
        try:
            return step(*arguments)
        except Rejected as rejection:
            return rejection.with_traceback(None)  # its frames hold the decoded image
        except Exception as error:
            with self._device:
                return self._rejection(error)

    def _rejection(self, error: Exception) -> Rejected:
        """Blames the input only if the worker is still sound: one with a broken GPU would fail them all."""
        if isinstance(error, Rejected):
            return error
        error.__traceback__ = None  # frees the tensors of the failed attempt
        self._maker.check()
        return Failed(f"error: {type(error).__name__}: {error}")

    def _writing(self, write: Callable[[], T]) -> T:
        pauses = iter(() if self._dataset.is_local else _WRITE_PAUSES)
        while True:
            try:
                return write()
            except SampleLost:
                raise
            except Exception as error:
                lasting = isinstance(error, PermissionError) or getattr(error, "errno", None) in NO_ROOM
                if lasting or (pause := next(pauses, None)) is None:
                    raise cannot_write(self._dataset, error) from None
                time.sleep(pause)


def cannot_write(dataset: Store, error: Exception) -> JobError:
    cause = getattr(error, "strerror", None) or error
    if getattr(error, "errno", None) == errno.ENOSPC:
        cause = "the disk is full (no space left on device)"
    return JobError(f"cannot write to {dataset.url}: {' '.join(str(cause).split())}")


def _is_out_of_memory(error: Exception) -> bool:
    # By its text, since cuBLAS, cuDNN and Triton report failed allocations as plain RuntimeErrors.
    return (
        isinstance(error, MemoryError)
        or "out of memory" in str(error).lower()
        or "ALLOC_FAILED" in str(error)
    )
