"""The batch job: plan what is new, make what is missing, and keep the dataset sound throughout."""

import dataclasses
import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from functools import partial
from typing import Any

from ..errors import UsageError
from ..shards import ShardInfo, Store, read_rows, write_description
from . import output
from .cluster import Cluster, connect
from .devices import choose_device
from .duplicates import Duplicates
from .fingerprints import Fingerprinter, read_fingerprints
from .fleet import Fleet
from .inputs import InputFinder
from .keys import base_of, variant_key
from .lock import JobLock, state_of
from .map_folder import with_maps_of_their_own
from .method import Method
from .options import describe
from .outcomes import Failed, Rejected, Skipped
from .plan import Plan, PlannedShard
from .production import Production
from .progress import Progress
from .records import Input, Task
from .settings import DatasetSettings, ManifestOptions, RunOptions
from .sharing import Probe, sample_locations
from .staging import Staging
from .status import Status, read_status
from .worker import NO_ROOM, Worker, cannot_write

_DESCRIBE_SECONDS = 10  # between rewrites of dataset.json
_REPORT_SECONDS = 0.5


def run_job(
    method: Method,
    inputs: Sequence[str],
    destination: str,
    arrangement: DatasetSettings,
    manifests: ManifestOptions,
    options: RunOptions,
    progress: Progress,
    svg: bool = False,  # whether SVG files are inputs too
    maps: str | None = None,  # the folder of the user's own guide maps
) -> Status:
    """Raises `UsageError` for a wrong call, and `JobError` if the work has to stop."""
    store = Store(destination)
    own_folder = os.path.realpath(store.root) if store.is_local else store.url
    found = InputFinder(manifests, own_folder, progress.note, svg).find(inputs)
    if maps:
        found = with_maps_of_their_own(found, maps)
    if not options.address:
        options = dataclasses.replace(options, device=choose_device(options.device))
    job = Job(method, store, arrangement, options, progress, svg)
    try:
        job.read_existing()  # before taking the lock, which writes
        with job.lock, closing(progress):
            job.read_existing()
            job.plan_additions(found)
            job.run()
    except OSError as error:
        stopped = cannot_write(store, error)
        if job.began or error.errno in NO_ROOM:
            raise stopped from error
        raise UsageError(str(stopped)) from error
    return read_status(store)


class Job:
    def __init__(
        self,
        method: Method,
        store: Store,
        arrangement: DatasetSettings,
        options: RunOptions,
        progress: Progress,
        svg: bool = False,
    ) -> None:
        self.method, self.store, self.arrangement = method, store, arrangement
        self.options, self.progress, self._svg = options, progress, svg
        self.settings = dict(method.settings) | describe(arrangement)
        self.timeout = options.timeout or method.timeout
        self.lock, self.state = JobLock(store), state_of(store)
        self.began = False
        self._retried: dict[tuple[int, str], int] = {}  # (shard, key) to the shard of its next attempt
        self._originals: Mapping[str, str] = {}
        self._described = self._reported = 0.0

    def read_existing(self) -> None:
        self.description = output.read_existing(self.store, self.method.kind, self.settings)
        self.models: Mapping[str, Any] = self.description["models"] if self.description else {}
        shards = self.description["shards"] if self.description else []
        self._listed: dict[int, int] = {shard["number"]: shard["count"] for shard in shards}

    def plan_additions(self, inputs: Iterable[Input]) -> None:
        self.plan = Plan(self.state)
        self.finished, self.damaged = output.survey(self.store)
        self.damaged |= self._listed.keys() - self.finished.keys()
        known = self._latest_shards()
        if self.options.retry_failed:
            for number, key in output.failures(self.store, self.finished.values()):
                if known.get(key) == number:
                    del known[key]
        first = max([-1, *(shard.number for shard in self.plan.shards), *self.finished, *self.damaged]) + 1
        if repeated := self.plan.extend(inputs, self.arrangement, known, first):
            self.progress.note(f"Inputs named more than once, and taken once: {repeated:,}")

    def run(self) -> None:
        if pending := [shard for shard in self.plan.shards if shard.number not in self.finished]:
            self._work_on(pending)
        else:
            self._begin()
            self.progress.note("Nothing to paint: every input is accounted for")
        Staging(self.store).clear()
        was_complete = self.description and self.description["complete"]
        if pending or not was_complete or self._listed.keys() != self.finished.keys():
            self._describe(complete=True)
        for kept in output.discard_replaced(self.store, self.finished):
            self.progress.note(f"A repaired shard has lost samples, so its old tar is kept as {kept}")

    def _latest_shards(self) -> dict[str, int]:
        """Each key's last shard. A copy of a dataset may lack its hidden plan; its rows then tell."""
        planned = {shard.number: shard for shard in self.plan.shards}
        latest: dict[str, int] = {}
        for number in sorted(planned.keys() | self.finished.keys()):
            if number in planned:
                keys = self.plan.keys(planned[number])
            else:
                keys = read_rows(self.store, number, ["key"])["key"].to_pylist()
            self._retried |= {(latest[key], key): number for key in keys if key in latest}
            latest |= dict.fromkeys(keys, number)
        return latest

    def _work_on(self, pending: list[PlannedShard]) -> None:
        self.models = self.method.prepare()
        if self.description:
            output.check_models(self.store, self.description, self.models)
        needed = [*self.method.locations, *sample_locations(self.plan, pending)]
        probe = Probe(self.store.url, self.lock.marker, needed)
        with connect(
            self.options.address, self.options.workers, _size(pending), self.method.memory
        ) as cluster:
            if cluster.attached:
                cluster.check_nodes(probe.check)
            self._begin()
            if self.description:
                self._describe()  # as incomplete again
            if self.arrangement.dedupe:
                self._find_duplicates(cluster, probe, pending)
            self._produce(cluster, probe, pending)

    def _begin(self) -> None:
        """The first writes. In this order, an interruption anywhere leaves a dataset that resumes."""
        self.began = True
        self.store.remove_partials()
        if not self.description:
            self._describe()
        self.plan.save()
        for name, data in self.method.files.items():
            if not self.store.exists(name) or self.store.read(name) != data:
                self.store.write(name, data)
        for number in sorted(self.damaged):
            self.progress.note(f"Repairing shard {number}")
            output.withdraw(self.store, number, self._listed.get(number, 1))

    def _find_duplicates(self, cluster: Cluster, probe: Probe, pending: list[PlannedShard]) -> None:
        duplicates, worker = (
            Duplicates(self.state),
            Fingerprinter(probe, self.method.max_megapixels, self._svg),
        )
        options = dataclasses.replace(self.options, device="cpu")
        for part in sorted({shard.part for shard in pending} - duplicates.parts):
            shards = [shard for shard in pending if shard.part == part]
            self.progress.expect("Comparing", 0, _size(shards))
            with closing(Fleet(cluster, worker, options, _size(shards), self.progress.note)) as fleet:
                tasks, tick = map(self.plan.tasks, shards), partial(self._tick, fleet)
                found = read_fingerprints(fleet, tasks, self.timeout, self.progress, tick)
            duplicates.decide(part, found)
        self._originals = duplicates.originals()

    def _produce(self, cluster: Cluster, probe: Probe, pending: list[PlannedShard]) -> None:
        done = sum(info.inputs for info in self.finished.values())
        self.progress.expect("Painting", done, done + _size(pending))
        staging, worker = Staging(self.store), Worker(self.method, self.store, probe)
        production = Production(self.plan, pending, staging, self.progress, self._decided, self._written)
        with closing(Fleet(cluster, worker, self.options, _size(pending), self.progress.note)) as fleet:
            tick = partial(self._tick, fleet, production.open_shards)
            production.run(fleet, self.timeout, self.arrangement.variants, tick)
        self.progress.close()

    def _decided(self, task: Task) -> Rejected | None:
        """Why a task needs no worker."""
        if task.input.problem:
            return Failed(task.input.problem)
        if later := self._retried.get((task.shard, task.key)):  # in a shard under repair
            return Failed(f"retried: in shard {later}")
        if original := self._originals.get(base_of(task.key)):
            return Skipped(f"duplicate: of {variant_key(original, task.variant)}")
        return None

    def _written(self, info: ShardInfo) -> None:
        self.finished[info.number] = info
        if time.monotonic() - self._described > _DESCRIBE_SECONDS:
            self._describe()

    def _tick(self, fleet: Fleet, open_shards: Callable[[], Mapping[int, Any]] = dict) -> None:
        self.lock.check()
        self.progress.show(sum(member.ready for member in fleet.members))
        if time.monotonic() - self._reported > _REPORT_SECONDS:
            self._reported = time.monotonic()
            self.lock.progress = self.progress.summary() | {"open_shards": open_shards()}

    def _describe(self, complete: bool = False) -> None:
        write_description(
            self.store,
            settings=self.settings,
            labels=self.method.labels,
            models=self.models,
            shards=self.finished.values(),
            complete=complete,
            kind=self.method.kind,
        )
        self._described = time.monotonic()


def _size(shards: Iterable[PlannedShard]) -> int:
    return sum(shard.size for shard in shards)
