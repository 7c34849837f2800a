"""A process group and a temporary folder that end with this process, even if it is killed.

Ray's agents otherwise outlive a killed driver by a minute, and its logs for ever.
"""

import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

# Leads the group, and waits for the end of a pipe that only this process holds.
_WARDEN = 'trap "" TERM HUP; read _; kill -s TERM 0; sleep 1; rm -rf -- "$1"; kill -s KILL 0'
_LONGEST_PARENT = 16  # the paths of Ray's sockets are some 85 characters longer, and must end by 103


@dataclass(frozen=True)
class Enclosure:
    folder: str
    group: int  # for `Popen(process_group=...)`


@contextmanager
def enclosure() -> Iterator[Enclosure]:
    parent = tempfile.gettempdir()
    folder = tempfile.mkdtemp(prefix="impasto-", dir=parent if len(parent) <= _LONGEST_PARENT else "/tmp")
    quiet = subprocess.DEVNULL
    command = ["sh", "-c", _WARDEN, "impasto", folder]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, process_group=0
    ) as warden:
        try:
            yield Enclosure(folder, warden.pid)
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(warden.pid, signal.SIGKILL)
            shutil.rmtree(folder, ignore_errors=True)
