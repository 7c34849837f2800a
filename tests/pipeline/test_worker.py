"""The worker in this process, in both its shapes."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from harness import write_pictures
from toy import ToyMaker, ToyMethod

from impasto.pipeline.records import Input, Task
from impasto.pipeline.settings import PaintSettings
from impasto.pipeline.sharing import Probe
from impasto.pipeline.staging import Staging
from impasto.pipeline.worker import Worker
from impasto.shards import Store, read_rows

OK = ("ok", None)


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path / "out")
    Staging(store).create()
    return store


def started(store, threads=0, batch_size=1):
    worker = Worker(ToyMethod(PaintSettings(size=32)), store, Probe(store.url, store.url, []))
    worker.start("cuda" if threads else "cpu", threads, batch_size)
    return worker


def tasks_for(tmp_path, names, variants=1):
    paths = sorted(write_pictures(tmp_path / "in", names).iterdir())
    pairs = [(path, variant) for path in paths for variant in range(variants)]
    return [
        Task(
            shard=0,
            index=n,
            split="train",
            key=f"{path.stem}-{v}",
            variant=v,
            input=Input(location=str(path)),
        )
        for n, (path, v) in enumerate(pairs)
    ]


def spy(monkeypatch, step, before):
    original = getattr(ToyMaker, step)
    monkeypatch.setattr(
        ToyMaker, step, lambda self, *arguments: (before(*arguments), original(self, *arguments))[1]
    )


def test_decoding_and_encoding_go_on_while_the_device_is_busy(tmp_path, store, monkeypatch):
    tasks, worker = tasks_for(tmp_path, 3), started(store, threads=3, batch_size=64)
    fitting, together = threading.Event(), threading.Barrier(3, timeout=30)
    spy(monkeypatch, "record", lambda task, _: task.index == 0 and (fitting.set(), together.wait()))
    spy(monkeypatch, "make", lambda batch: batch[0][0][0] == "p001" and together.wait())
    spy(monkeypatch, "load", lambda item: item.stem == "p002" and together.wait())
    with ThreadPoolExecutor(3) as calls:
        first = calls.submit(worker.process, tasks[:1])
        assert fitting.wait(30)
        others = [calls.submit(worker.process, [task]) for task in tasks[1:]]
        assert [call.result() for call in (first, *others)] == [[OK]] * 3


def test_a_gpu_out_of_memory_gets_smaller_batches_from_then_on(tmp_path, store, monkeypatch):
    sizes = []

    def small_gpu(batch):
        sizes.append(len(batch))
        if len(batch) > 20:
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")

    spy(monkeypatch, "make", small_gpu)
    tasks, worker = tasks_for(tmp_path, 64), started(store, threads=2, batch_size=64)
    assert worker.process(tasks) == worker.process(tasks) == [OK] * 64
    assert sizes == [64, 32] + [16] * 8


def test_an_input_that_meets_a_full_gpu_is_loaded_again(tmp_path, store, monkeypatch):
    tasks, worker = tasks_for(tmp_path, 2), started(store, threads=1, batch_size=64)

    def needs_the_device(item):
        if not worker._device.locked():
            raise torch.OutOfMemoryError("CUDA out of memory")

    spy(monkeypatch, "load", needs_the_device)
    assert worker.process(tasks) == [OK] * 2


def test_one_bad_input_does_not_fail_its_batch(tmp_path, store):
    tasks = tasks_for(tmp_path, ["a", "faceless", "raise", "z"])
    outcomes = started(store, threads=2, batch_size=64).process(tasks)
    assert outcomes == [OK, ("skipped", "no face"), ("failed", "error: ZeroDivisionError: a bug"), OK]


def test_a_broken_worker_blames_no_input(tmp_path, store, monkeypatch):
    def broken(*_):
        raise RuntimeError("CUDA error: an illegal memory access was encountered")

    worker = started(store)
    spy(monkeypatch, "make", broken)
    spy(monkeypatch, "check", broken)
    with pytest.raises(RuntimeError):
        worker.process(tasks_for(tmp_path, 1))
    assert not Staging(store).waiting()


def test_variants_are_loaded_once(tmp_path, store, monkeypatch):
    loaded = []
    spy(monkeypatch, "load", loaded.append)
    assert started(store).process(tasks_for(tmp_path, 2, variants=3)) == [OK] * 6
    assert len(loaded) == 2


def test_a_shard_is_in_input_order_and_torn_samples_are_asked_for_again(tmp_path, store):
    tasks, worker = tasks_for(tmp_path, 5), started(store)
    worker.process(tasks[::-1])
    _, torn, gone, flipped, _ = sorted((tmp_path / "out/.job/samples").iterdir())
    torn.write_bytes(torn.read_bytes()[:-40])
    gone.unlink()
    flipped.write_bytes(flipped.read_bytes()[:1500] + b"wrong" + flipped.read_bytes()[1505:])
    assert worker.assemble(0, "train", 5, {}) == [1, 2, 3]
    assert store.names() == [".job"]
    worker.process(tasks[1:4])
    assert worker.assemble(0, "train", 5, {}).count == 5
    assert read_rows(store, 0)["key"].to_pylist() == [task.key for task in tasks]
    assert not Staging(store).waiting()
