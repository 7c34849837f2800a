"""Makes inputs, runs jobs as processes, and reads what they leave."""

import hashlib
import os
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

from impasto.shards import Store, read_index

TOY = [sys.executable, str(Path(__file__).with_name("toy.py"))]
IMPASTO = [sys.executable, "-m", "impasto.cli.main"]


def picture(seed, size=(48, 64)):
    """A smooth picture that is like no other seed's."""
    noise = np.random.default_rng(seed).integers(256, size=(16, 16, 3), dtype=np.uint8)
    return Image.fromarray(noise).resize(size, Image.Resampling.BICUBIC)


def write_pictures(folder, names):
    folder.mkdir(parents=True, exist_ok=True)
    for name in (f"p{number:03d}" for number in range(names)) if isinstance(names, int) else names:
        picture(list(name.encode())).save(folder / f"{name}.png")
    return folder


def digests(folder, pattern="*.tar"):
    files = [path for path in folder.glob(pattern) if path.is_file()]
    assert files
    return {str(path.relative_to(folder)): hashlib.sha256(path.read_bytes()).hexdigest() for path in files}


def outcomes(dataset):
    """Each input's latest status and reason, by its file's stem."""
    rows = read_index(Store(dataset)).to_pylist()
    return {Path(row["source"]).stem: (row["status"], row["reason"]) for row in rows}


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


class Run:
    """A command in a process group of its own. Whatever it starts can be found by an inherited variable."""

    def __init__(self, command, *arguments, **environment):
        self._tag = uuid.uuid4().hex
        self._seen = set()
        self.process = subprocess.Popen(
            [*command, *map(str, arguments)],
            env=os.environ | {"IMPASTO_TEST_RUN": self._tag, "SPT_NOENV": "1"} | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        with suppress(AssertionError):  # the job's warden gets time to remove Ray's folder
            wait_for(lambda: not self.processes(), seconds=5)
        for process in self.processes():
            with suppress(psutil.Error):
                process.kill()
        self.process.communicate()

    def finish(self):
        self.stdout, self.stderr = self.process.communicate(timeout=400)
        # All but the progress bar.
        self.messages = [line for line in self.stderr.splitlines() if line.strip() and "%|" not in line]
        return self.process.returncode

    def wait_for(self, condition):
        def check():
            assert self.process.poll() is None, self.process.communicate()
            return condition()

        return wait_for(check)

    def processes(self):
        with suppress(psutil.Error):
            self._seen.update(psutil.Process(self.process.pid).children(recursive=True))
        alive = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                ours = process in self._seen or process.environ().get("IMPASTO_TEST_RUN") == self._tag
                if ours and process.status() != psutil.STATUS_ZOMBIE:
                    alive.append(process)
        return alive

    def workers(self):
        found = []
        for process in self.processes():
            with suppress(psutil.Error):
                if "_Host" in " ".join(process.cmdline()[:1]):
                    found.append(process)
        return found
