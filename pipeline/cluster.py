"""Ray: a private cluster on this machine, or an attachment to a running one. Only this module imports it."""

import logging
import os
import secrets
import socket
import subprocess
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any
from unittest import mock

from ..errors import UsageError
from .devices import usable_cores
from .enclosure import Enclosure, enclosure
from .fleet import Hardware, Shape, WorkerLost
from .outcomes import JobError

_ONE_THREAD = ("OMP", "OPENBLAS", "MKL", "NUMBA", "NUMEXPR")
_WORKER_ENVIRONMENT = {f"{library}_NUM_THREADS": "1" for library in _ONE_THREAD}
_QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
}
_PRIVATE = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # listen on loopback only
    "RAY_AUTH_MODE": "token",  # and not to this machine's other users
    "RAY_worker_niceness": "0",  # niced workers starve on a busy machine
    "RAY_process_group_cleanup_enabled": "0",  # workers stay in the enclosure's group
    "RAY_enable_metrics_collection": "0",
    "RAY_task_events_report_interval_ms": "0",
}
_TOKEN = secrets.token_hex(32)  # Ray reads it once a process
_OBJECT_STORE_BYTES = 80 << 20  # the least that Ray takes; samples never pass through it


@contextmanager
def connect(address: str | None, workers: int | None, most: int, memory: float) -> Iterator["Cluster"]:
    """Attaches to `address`, or starts a cluster for `workers`, but for at most `most`.

    Without `workers` there is one a core, as far as each gets `memory` bytes.
    """
    with ExitStack() as stack:
        private = {} if address else _PRIVATE | {"RAY_AUTH_TOKEN": os.environ.get("RAY_AUTH_TOKEN", _TOKEN)}
        with mock.patch.dict(os.environ, _QUIET | private):
            import ray

            if ray.is_initialized():  # the caller's own cluster, which stays theirs
                cluster = Cluster(ray, attached=True)
            else:
                cluster = Cluster(ray, attached=bool(address))
                place = None if address else stack.enter_context(enclosure())
                stack.callback(ray.shutdown)
                with _hushed():
                    _start(ray, place, workers, most, memory) if place else _attach(ray, str(address))
        yield cluster


def _start(ray: Any, place: Enclosure, workers: int | None, most: int, memory: float) -> None:
    from ray._common.utils import get_system_memory  # honours a container's limit

    fitting = max(1, min(_cores(), int(get_system_memory() / memory)))
    with (
        mock.patch.dict(os.environ, _WORKER_ENVIRONMENT),
        # The API server probes the cloud's metadata addresses, even with the dashboard and statistics off.
        mock.patch("ray._private.services.start_api_server", return_value=(None, None)),
        mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),  # if Ray was imported earlier
        # The autoscaler and the log relay have nothing to do here, and each takes 80 MB and half a second.
        mock.patch("ray._private.node.Node.start_monitor"),
        mock.patch("ray._private.node.Node.start_log_monitor"),
        mock.patch(
            "ray._private.services.ConsolePopen", partial(subprocess.Popen, process_group=place.group)
        ),
    ):
        try:
            ray.init(
                address="local",
                num_cpus=min(workers or fitting, most),
                include_dashboard=False,
                object_store_memory=_OBJECT_STORE_BYTES,
                log_to_driver=False,
                logging_level=logging.CRITICAL,
                _temp_dir=place.folder,
            )
        except Exception as error:
            raise JobError(f"Ray did not start: {_last_line(error)}") from error


def _cores() -> int:
    """Those that this process may use, within a container's quota."""
    from ray._private.utils import get_num_cpus

    return min(int(get_num_cpus(override_docker_cpu_warning=True)), usable_cores())


def _attach(ray: Any, address: str) -> None:
    host, _, port = address.rpartition("://")[2].rpartition(":")
    try:
        if address != "auto":
            if not port.isdigit():
                raise ValueError("an address is HOST:PORT, or auto")
            socket.create_connection(
                (host.strip("[]"), int(port)), timeout=10
            ).close()  # Ray would try for minutes
        ray.init(address=address, log_to_driver=False, logging_level=logging.CRITICAL)
    except Exception as error:
        raise UsageError(f"cannot attach to Ray at {address}: {_last_line(error)}") from error


@contextmanager
def _hushed() -> Iterator[None]:
    """Starts Ray without its warnings, its reports of each worker's death, or its SIGTERM handler."""
    with (
        warnings.catch_warnings(action="ignore"),
        mock.patch("ray._private.worker.listen_error_messages"),
        mock.patch("ray._private.utils.set_sigterm_handler"),
    ):
        yield


def _last_line(error: BaseException) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[-1].strip()


class Cluster:
    def __init__(self, ray: Any, attached: bool) -> None:
        self._ray, self.attached = ray, attached
        self._environment = {"runtime_env": {"env_vars": _WORKER_ENVIRONMENT}} if attached else {}
        self._host = ray.remote(_Host)

    def hardware(self) -> Hardware:
        nodes = {node["NodeID"]: node["Resources"] for node in self._nodes()}
        return Hardware(
            cores=sum(int(node.get("CPU", 0)) for node in nodes.values()),
            gpus=sum(int(node.get("GPU", 0)) for node in nodes.values()),
            nodes=frozenset(nodes),
        )

    def spawn(self, worker: object, shape: Shape) -> "_Actor":
        resources = {"num_gpus": shape.gpus, "num_cpus": 0} if shape.gpus else {"num_cpus": 1}
        options = self._host.options(max_concurrency=shape.depth, **resources, **self._environment)
        return _Actor(self._ray, options.remote(worker))

    def check_nodes(self, check: Callable[[], None]) -> None:
        """Runs `check` on every node that could take a worker, and raises what it raises."""
        ray, task = self._ray, self._ray.remote(num_cpus=0, max_retries=0)(_run)
        on_node = ray.util.scheduling_strategies.NodeAffinitySchedulingStrategy
        checks = {
            task.options(scheduling_strategy=on_node(node["NodeID"], soft=False)).remote(check): node
            for node in self._nodes()
            if node["Resources"].get("CPU") or node["Resources"].get("GPU")
        }
        for reference in ray.wait(list(checks), num_returns=len(checks), timeout=120)[0] if checks else ():
            try:
                ray.get(reference)
            except ray.exceptions.RayTaskError as error:
                if isinstance(error.cause, UsageError):
                    raise error.cause from None
                node = checks[reference]["NodeManagerHostname"]
                raise UsageError(f"Impasto does not run on the node {node}: {_last_line(error)}") from None
            except ray.exceptions.RayError:
                pass  # the node has gone, as nodes may; each worker checks again when it starts

    def _nodes(self) -> list[dict[str, Any]]:
        return [node for node in self._ray.nodes() if node["Alive"]]


def _run(function: Callable[[], None]) -> None:
    function()


class _Host:
    """The actor that holds a worker, which so needs to know nothing of Ray."""

    def __init__(self, worker: object) -> None:
        self._worker = worker

    def call(self, method: str, *arguments: Any) -> Any:
        return getattr(self._worker, method)(*arguments)

    def where(self) -> tuple[str, int]:
        import ray

        node = ray.get_runtime_context().get_node_id()
        resources = next(entry["Resources"] for entry in ray.nodes() if entry["NodeID"] == node)
        return node, _cores() // max(1, int(resources.get("GPU", 1)))


class _Actor:
    def __init__(self, ray: Any, handle: Any) -> None:
        self._ray, self._handle = ray, handle

    def where(self) -> Future[tuple[str, int]]:
        return self._future(self._handle.where.remote())

    def call(self, method: str, *arguments: Any) -> Future[Any]:
        return self._future(self._handle.call.remote(method, *arguments))

    def kill(self) -> None:
        self._ray.kill(self._handle)

    def _future(self, reference: Any) -> Future[Any]:
        """Fails with what the worker raised, or with `WorkerLost`."""
        plain: Future[Any] = Future()

        def settle(future: Future[Any]) -> None:
            if (error := future.exception()) is None:
                plain.set_result(future.result())
            elif isinstance(error, self._ray.exceptions.RayTaskError):
                plain.set_exception(getattr(error, "cause", error))
            else:
                plain.set_exception(WorkerLost(_last_line(error)))

        reference.future().add_done_callback(settle)
        return plain
