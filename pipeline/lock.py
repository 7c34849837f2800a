"""One job at a time on a dataset.

On one machine the kernel's lock decides, and it ends with its process however that ends. Between
machines a lease decides: a file that the job rewrites every few seconds, and that carries its
progress for `impasto status`.
"""

import fcntl
import hashlib
import json
import os
import re
import socket
import tempfile
import threading
import time
import uuid
from contextlib import suppress
from typing import Any, Self

from ..errors import UsageError
from ..shards import Store
from .outcomes import JobError

STATE = ".job"
LEASE_SECONDS = 60
_RENEW_SECONDS = 2
_LEASE = re.compile(r"lease-[0-9a-f]+")


def state_of(dataset: Store) -> Store:
    return Store(f"{dataset.url}/{STATE}")


def running_job(dataset: Store) -> dict[str, Any] | None:
    """The lease of the job that is at work on `dataset`, if there is one."""
    return next((lease for lease in _leases(state_of(dataset)).values() if _is_alive(dataset, lease)), None)


class JobLock:
    def __init__(self, dataset: Store) -> None:
        self._dataset, self._state = dataset, state_of(dataset)
        self._name = f"lease-{uuid.uuid4().hex}"
        self._stop = threading.Event()
        self._renewer = threading.Thread(target=self._keep_renewing, daemon=True)
        self._lost = False
        self._descriptor: int | None = None
        self.marker = f"{self._state.url}/{self._name}"
        self.progress: dict[str, Any] = {}  # replaced whole, never changed in place

    def __enter__(self) -> Self:
        self._created = self._dataset.is_local and not os.path.exists(self._dataset.root)
        try:
            if self._dataset.is_local:
                os.makedirs(self._dataset.root, exist_ok=True)
            try:
                self._descriptor = _kernel_lock(self._dataset, fcntl.LOCK_EX, patience=0.5)
            except BlockingIOError:
                raise self._refusal(running_job(self._dataset)) from None
            # Write, then look: of two jobs that start together, at least one sees the other.
            self._renew()
            for name, lease in _leases(self._state).items():
                if name != self._name:
                    if self._outlives_lock(lease) and _is_fresh(lease):
                        raise self._refusal(lease)
                    self._state.remove(name)
            self._state.remove_partials()
        except BaseException:
            self._release()
            raise
        self._renewer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._renewer.join()
        self._release()

    def check(self) -> None:
        if self._lost:
            raise JobError(f"another job took over {self._dataset.url} while this one gave no sign of life")

    def _outlives_lock(self, lease: dict[str, Any]) -> bool:
        """Whether the lease's job could be alive although this one holds the kernel's lock."""
        return self._descriptor is None or lease["reach"] != _reach(self._dataset)

    def _refusal(self, lease: dict[str, Any] | None) -> UsageError:
        message = f"another job is running on {self._dataset.url}"
        if lease:
            message += f" (process {lease['pid']} on {lease['host']})"
            if lease["reach"] != _reach(self._dataset):
                message += f"; if it has died, its lock ends within {LEASE_SECONDS} seconds"
        return UsageError(message)

    def _renew(self) -> None:
        lease = {
            "format_version": 1,
            "host": socket.gethostname(),
            "reach": _reach(self._dataset),
            "pid": os.getpid(),
            "renewed": time.time(),
            "progress": self.progress,
        }
        self._state.write(self._name, json.dumps(lease).encode())

    def _keep_renewing(self) -> None:
        while not self._stop.wait(_RENEW_SECONDS):
            with suppress(Exception):  # a full disk or an outage is reported by the work itself
                if not self._state.exists(self._name):
                    self._lost = True
                    return
                self._renew()

    def _release(self) -> None:
        with suppress(Exception):  # the lease runs out by itself
            self._state.remove(self._name)
        if self._dataset.is_local:
            with suppress(OSError):  # a job that never began leaves no folder behind
                os.rmdir(self._state.root)
                if self._created:
                    os.rmdir(self._dataset.root)
        if self._descriptor is not None:
            os.close(self._descriptor)


def _reach(dataset: Store) -> str:
    """Equal for two jobs if each would notice the other's kernel lock."""
    if dataset.is_local:
        with suppress(OSError), open("/proc/sys/kernel/random/boot_id") as file:
            return file.read().strip()  # shared by a machine's containers, unlike its name
        return socket.gethostname()
    return f"{socket.gethostname()}:{_lock_file(dataset)}"


def _lock_file(dataset: Store) -> str:
    name = f"impasto-{os.getuid()}-{hashlib.sha256(dataset.url.encode()).hexdigest()[:16]}.lock"
    return os.path.join(tempfile.gettempdir(), name)


def _kernel_lock(dataset: Store, kind: int, patience: float = 0) -> int | None:
    """A locked descriptor, or None on a filesystem without locks. Raises BlockingIOError if it is held."""
    if dataset.is_local:
        descriptor = os.open(dataset.root, os.O_RDONLY)
    else:
        descriptor = os.open(_lock_file(dataset), os.O_RDONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    deadline = time.monotonic() + patience  # `status` holds the lock for an instant
    while True:
        try:
            fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
            return descriptor
        except OSError as error:
            held = isinstance(error, BlockingIOError)
            if held and time.monotonic() < deadline:
                time.sleep(0.05)
                continue
            os.close(descriptor)
            if held:
                raise
            return None


def _leases(state: Store) -> dict[str, dict[str, Any]]:
    leases = {}
    for name in filter(_LEASE.fullmatch, state.names()):
        with suppress(FileNotFoundError, ValueError):
            leases[name] = json.loads(state.read(name))
    return leases


def _is_fresh(lease: dict[str, Any]) -> bool:
    return time.time() - lease["renewed"] < LEASE_SECONDS


def _is_alive(dataset: Store, lease: dict[str, Any]) -> bool:
    if lease["reach"] == _reach(dataset):
        try:
            descriptor = _kernel_lock(dataset, fcntl.LOCK_SH)
        except BlockingIOError:
            return True
        if descriptor is not None:
            os.close(descriptor)
            return False
    return _is_fresh(lease)
