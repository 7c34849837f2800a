"""The fleet and the scheduler on one GPU whose workers answer at once."""

from concurrent.futures import Future

import pytest

from impasto.pipeline import fleet
from impasto.pipeline.fleet import Fleet, Hardware, WorkerLost
from impasto.pipeline.outcomes import Failed, JobError
from impasto.pipeline.records import Input, Task
from impasto.pipeline.scheduler import Scheduler
from impasto.pipeline.settings import RunOptions


class Node:
    """Also its own remote worker. `answer(method, *arguments)` returns or raises."""

    attached = False

    def __init__(self, answer):
        self.answer = answer

    def hardware(self):
        return Hardware(cores=8, gpus=1, nodes=frozenset(["node"]))

    def spawn(self, worker, shape):
        return self

    def where(self):
        future = Future()
        future.set_result(("node", 8))
        return future

    def call(self, *arguments):
        future = Future()
        try:
            future.set_result(self.answer(*arguments))
        except Exception as error:
            future.set_exception(error)
        return future

    def kill(self):
        pass


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(fleet, "_POLL_SECONDS", 0.004)


def run(answer, count):
    results = {}
    workers = Fleet(Node(answer), None, RunOptions(device="cuda"), count, print)
    scheduler = Scheduler(workers, count, 60, 1, lambda task, result: results.update({task.index: result}))
    scheduler.add(
        Task(shard=0, index=index, split="train", key="k", variant=0, input=Input(location=""))
        for index in range(count)
    )
    scheduler.run(lambda: False, lambda: None)
    return results


def run_batches(dies, count):
    sizes = []

    def answer(method, *arguments):
        if method == "process":
            sizes.append(len(arguments[0]))
            if dies(len(sizes), [task.index for task in arguments[0]]):
                raise WorkerLost
            return ["ok"] * sizes[-1]

    return run(answer, count), sizes


def test_a_pre_empted_worker_s_batches_are_redone_whole():
    results, sizes = run_batches(lambda call, _: call == 1, 192)
    assert results == dict.fromkeys(range(192), "ok")
    assert set(sizes) == {64}


def test_only_the_batch_with_a_deadly_input_is_taken_apart():
    results, sizes = run_batches(lambda _, indexes: 70 in indexes, 192)
    assert isinstance(results.pop(70), Failed)
    assert list(results.values()) == ["ok"] * 191
    assert sizes.count(1) == 64 + 1


def test_a_gpu_that_cannot_compile_names_the_way_out():
    def answer(*_):
        raise RuntimeError("Failed to find C compiler.")

    with pytest.raises(JobError, match="Failed to find C compiler.*--device cpu"):
        run(answer, 1)
