"""A task's examples as a webdataset pipeline, divided by example rather than by shard.

The Parquet files say how many examples each sample holds, so an epoch's whole order is known before a tar
is opened. Ranks and workers each take a range of that order, and a resumed run jumps to its place in it.
Only the members that a task needs are read; the stored frames, most of a tar, are passed over.
"""

import itertools
import os
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, distributed
from torch.utils.data import DataLoader, IterableDataset, get_worker_info
from webdataset.compat import FluidInterface
from webdataset.pipeline import DataPipeline

from ..errors import UsageError
from .tasks import Examples, Task

_BUFFER_BYTES, _BUFFER_EXAMPLES = 256 << 20, 8192  # the default buffer is the smaller


class Stream(DataPipeline, FluidInterface):  # pyright: ignore[reportIncompatibleMethodOverride]
    """An epoch holds each example once, but for fewer than `world_size` left over so that ranks are equal."""

    def __init__(
        self,
        task: Task,
        seed: int = 0,
        shuffle: bool = True,
        rank: int | None = None,
        world_size: int | None = None,
        buffer: int | None = None,
    ) -> None:
        joined = distributed.is_available() and distributed.is_initialized()
        if rank is None:
            rank = distributed.get_rank() if joined else int(os.environ.get("RANK", 0))
        if world_size is None:
            world_size = distributed.get_world_size() if joined else int(os.environ.get("WORLD_SIZE", 1))
        if buffer is None:
            buffer = min(_BUFFER_EXAMPLES, max(1, _BUFFER_BYTES // task.example_bytes))
        if not 0 <= rank < world_size:
            raise UsageError(f"there is no rank {rank} among {world_size}")
        if buffer < 1 or seed < 0:
            raise UsageError("the buffer must be at least 1, and the seed at least 0")
        self.task, self.seed, self.shuffled, self.buffer = task, seed, shuffle, buffer
        self._keys, self._counts = list(task.dataset.keys), np.array(task.counts(), np.int64)
        self._share = int(self._counts.sum()) // world_size
        if not self._share:
            raise UsageError(f"{task.dataset.store.url} gives too few examples for {world_size} process(es)")
        self._first = rank * self._share
        self._epoch = torch.zeros((), dtype=torch.int64).share_memory_()  # reaches persistent workers
        self._plan: tuple[int, np.ndarray, np.ndarray, np.ndarray] | None = None
        super().__init__(self._examples)

    def __len__(self) -> int:
        """This rank's examples in an epoch."""
        if len(self.pipeline) > 1 or self.repetitions != 1:  # a later stage may filter or batch them
            raise TypeError("a stream that repeats or has added stages has no length")
        return self._share

    def set_epoch(self, epoch: int) -> None:
        """Call before each epoch for a new order, as with DistributedSampler."""
        self._epoch.fill_(epoch)

    def batches(self, size: int, start: int = 0, workers: int = 0) -> Iterator[dict[str, Tensor]]:
        """Full batches for ever, from number `start`. They do not depend on the number of workers."""
        # With its own generator, since a loader otherwise draws from the one that seeds the training step.
        loader = DataLoader(
            _Blocks(self, start * size), None, num_workers=workers, generator=torch.Generator()
        )
        held: dict[str, Tensor] = {}
        for block in loader:
            held = {name: torch.cat([held[name], rows]) for name, rows in block.items()} if held else block
            while len(next(iter(held.values()))) >= size:
                yield {name: rows[:size] for name, rows in held.items()}
                held = {name: rows[size:] for name, rows in held.items()}

    def iterator(self) -> Iterator[Any]:
        """As webdataset's, but `repeat` and `with_epoch` get a new order each time round."""
        for lap in range(self.repetitions):
            source, empty = self._examples(lap), True
            for stage in self.pipeline[1:]:
                source = self.invoke(stage, source)
            for example in source:  # pyright: ignore[reportGeneralTypeIssues]
                empty = False
                yield example
            if empty:
                return

    def _examples(self, lap: int = 0) -> Iterator[dict[str, Any]]:
        (worker, workers), epoch = _worker(), int(self._epoch) + (lap << 32)
        first, last = (self._share * index // workers for index in (worker, worker + 1))
        for start in range(first, last, self.buffer):
            visits, order = self._block(epoch, start, min(start + self.buffer, last))
            places = [
                (key, rows, row) for key, rows in visits for row in range(len(next(iter(rows.values()))))
            ]
            for key, rows, row in map(places.__getitem__, order):
                yield {"__key__": key} | {name: values[row].copy() for name, values in rows.items()}
            del visits, places  # before the next block is read

    def _block(self, epoch: int, start: int, stop: int) -> tuple[list[tuple[str, Examples]], np.ndarray]:
        """Reads a range of this rank's epoch. Returns its visits, and the order to give their rows in."""
        start, stop = start + self._first, stop + self._first
        samples, offsets, bounds = self._visits(epoch)
        visits = []
        for visit in range(np.searchsorted(bounds, start, "right") - 1, np.searchsorted(bounds, stop)):
            sample, shift = int(samples[visit]), offsets[visit] - bounds[visit]
            indices = self._order(self._counts[sample], epoch, 1, sample)
            indices = indices[max(start, bounds[visit]) + shift : min(stop, bounds[visit + 1]) + shift]
            visits.append((self._keys[sample], self.task.read(self._keys[sample], np.sort(indices))))
        return visits, self._order(stop - start, epoch, 2, start)

    def _visits(self, epoch: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each visit's sample, its offset among that sample's examples, and its bounds in the epoch."""
        if self._plan is None or self._plan[0] != epoch:
            visit = self.task.visit
            each = -(-self._counts // visit)
            samples = np.repeat(np.arange(len(each)), each)
            offsets = visit * (np.arange(len(samples)) - (each.cumsum() - each)[samples])
            order = self._order(len(samples), epoch, 0, 0)
            samples, offsets = samples[order], offsets[order]
            sizes = np.minimum(visit, self._counts[samples] - offsets)
            self._plan = (epoch, samples, offsets, np.concatenate([[0], sizes.cumsum()]))
        return self._plan[1:]

    def _order(self, count: int, *place: int) -> np.ndarray:
        if not self.shuffled:
            return np.arange(count)
        return np.random.default_rng([self.seed, *place]).permutation(count)


class _Blocks(IterableDataset):
    """Epoch after epoch in whole buffers, which workers take in the turn that a DataLoader collects them."""

    def __init__(self, stream: Stream, skip: int) -> None:
        self.stream, self.skip = stream, skip

    def __iter__(self) -> Iterator[Examples]:
        stream, (worker, workers) = self.stream, _worker()
        share, buffer = stream._share, stream.buffer
        first_epoch, place = divmod(self.skip, share)
        blocks = (
            (epoch, start, max(0, place - start) if epoch == first_epoch else 0)
            for epoch in itertools.count(first_epoch)
            for start in range(place - place % buffer if epoch == first_epoch else 0, share, buffer)
        )
        for epoch, start, used in itertools.islice(blocks, worker, None, workers):
            visits, order = stream._block(epoch, start, min(start + buffer, share))
            yield {
                name: np.concatenate([rows[name] for _, rows in visits])[order[used:]]
                for name in visits[0][1]
            }


def _worker() -> tuple[int, int]:
    info = get_worker_info()
    return (info.id, info.num_workers) if info else (0, 1)
