import json
import sys
import time

import pytest
from harness import Run, wait_for

from impasto.errors import UsageError
from impasto.pipeline.lock import LEASE_SECONDS, JobLock, running_job, state_of
from impasto.pipeline.outcomes import JobError
from impasto.shards import Store

HOLDER = """
import sys, time
from impasto.pipeline.lock import JobLock, Store
with JobLock(Store(sys.argv[1])):
    time.sleep(600)
"""


def foreign_lease(store, age):
    lease = {"host": "far", "reach": "far", "pid": 7, "renewed": time.time() - age, "progress": {}}
    state_of(store).write("lease-ab", json.dumps(lease).encode())


def test_a_live_job_is_respected_and_a_dead_one_replaced_at_once(tmp_path):
    store = Store(tmp_path)
    with Run([sys.executable, "-c", HOLDER], tmp_path) as holder:
        wait_for(lambda: running_job(store))
        with pytest.raises(UsageError, match=f"another job .*process {holder.process.pid}"), JobLock(store):
            pass
        holder.process.kill()
        holder.finish()
    assert running_job(store) is None
    with JobLock(store):
        assert len(state_of(store).names()) == 1


def test_a_job_on_another_machine_holds_the_lock_while_its_lease_lasts(tmp_path):
    store = Store(tmp_path)
    foreign_lease(store, age=5)
    with pytest.raises(UsageError, match="process 7 on far"), JobLock(store):
        pass
    assert state_of(store).names() == ["lease-ab"]
    foreign_lease(store, age=LEASE_SECONDS + 1)
    with JobLock(store):
        assert running_job(store)["host"] != "far"


def test_a_job_that_lost_its_lease_stops(tmp_path, monkeypatch):
    monkeypatch.setattr("impasto.pipeline.lock._RENEW_SECONDS", 0.2)
    store = Store(tmp_path)

    def take_over():
        for name in state_of(store).names():
            state_of(store).remove(name)
        lock.check()

    with JobLock(store) as lock, pytest.raises(JobError, match="took over"):
        wait_for(take_over, seconds=30)
