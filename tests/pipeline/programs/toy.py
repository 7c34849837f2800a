"""A `Method` that costs next to nothing and misbehaves on request, for testing the job's machinery.

An input's name says what it does to its worker. Run as a program, this is `impasto` with the toy in
place of the painter.
"""

import os
import signal
import sys
import threading
import time
from pathlib import Path

from impasto.pipeline.images import Picture
from impasto.pipeline.options import describe
from impasto.pipeline.outcomes import Skipped
from impasto.pipeline.reading import open_input
from impasto.shards import Record


class ToyMethod:
    kind = "strokes"
    labels = ("background",)
    timeout = 60
    memory = 2e8
    locations = ()
    max_megapixels = 300

    def __init__(self, settings):
        self.settings = describe(settings)
        self.files = {"tip.png": b"tip"}
        self.pause = float(os.environ.get("TOY_PAUSE", 0))
        self.log = os.environ.get("TOY_LOG")

    def prepare(self):
        return {"toy": {"name": "toy", "revision": os.environ.get("TOY_REVISION", "1"), "license": "none"}}

    def start(self, device):
        return ToyMaker(self, device)


class ToyMaker:
    metrics = ("psnr",)
    steps = ()

    def __init__(self, method, device):
        self.method, self.device = method, device
        self.busy = threading.Lock()

    def load(self, item):
        with open_input(item) as file:
            picture = Picture(file)
            pixels = picture.resized(picture.whole, (self.method.settings["size"],) * 2)
        if item.stem.startswith("faceless"):
            raise Skipped("no face")
        return item.stem, pixels

    def make(self, batch):
        assert self.busy.acquire(blocking=False), "two batches are on the device at once"
        try:
            for (name, _), _ in batch:
                if name.endswith("crash"):
                    os.kill(os.getpid(), signal.SIGKILL)
                if name.startswith("hang"):
                    time.sleep(3600)
                if name.startswith("raise"):
                    raise ZeroDivisionError("a bug")
            time.sleep(self.method.pause)
            if self.method.log:
                with Path(self.method.log).open("a") as log:
                    log.write(
                        "".join(f"{os.getpid()} {self.device} {len(batch)} {n}\n" for (n, _), _ in batch)
                    )
            return [pixels.tobytes() + bytes([variant]) for (_, pixels), variant in batch]
        finally:
            self.busy.release()

    def record(self, task, made):
        return Record(
            key=task.key,
            source=task.input.source,
            status="ok",
            variant=task.variant,
            metadata=task.input.metadata,
            metrics={"psnr": 30.0},
            members={"json": b"{}", "pixels": made},
        )

    def check(self):
        pass


if __name__ == "__main__":
    import toy

    from impasto.cli.main import main
    from impasto.pipeline import stroke_method

    stroke_method.StrokeMethod = toy.ToyMethod
    sys.exit(main())
