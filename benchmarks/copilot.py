"""The copilot's latencies in the real window, its time on larger paintings, and its effect on portraits.

python benchmarks/copilot.py MODELS [--only ink brush ...] [--dataset DATASET]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from matplotlib import cbook
from PIL import Image, ImageOps
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QInputDevice, QPointingDevice, QTabletEvent
from PySide6.QtWidgets import QApplication
from scipy import ndimage
from skimage.metrics import peak_signal_noise_ratio as psnr

from impasto.copilot import Copilot, save_painting
from impasto.copilot.settings import DEFAULTS
from impasto.copilot.studio.app import start
from impasto.renderer import BRUSH_NAMES, Brush
from impasto.renderer.marks import Mark
from impasto.renderer.painting import Painting
from impasto.renderer.polygon import Polygon
from impasto.renderer.stylus import Pen, PenPath
from impasto.shards import open_dataset

SIDE, RATE = 512, 200  # pixels; a tablet's samples a second
LASSO = "0.25,0.05,0.75,0.05,0.85,0.45,0.5,0.3,0.15,0.45"
PRESS, MOVE, RELEASE = QEvent.Type.TabletPress, QEvent.Type.TabletMove, QEvent.Type.TabletRelease


def swing(centre: np.ndarray, angle: float, length: float, count: int) -> np.ndarray:
    """[count,4] samples of a bowed line whose pressure swells and falls."""
    t, along = np.linspace(-0.5, 0.5, count), np.array([np.cos(angle), np.sin(angle)])
    xy = centre + length * (np.outer(t, along) + np.outer(0.3 * t**2, along[::-1] * (1, -1)))
    return np.column_stack([xy, 0.85 - 2 * t**2, np.arange(count) / RATE])


def pen_painting(portrait: np.ndarray, count: int) -> Painting:
    """Synthetic pen strokes, large to small, along the portrait's edges and in roughly its colours."""
    random, soft, marks = np.random.default_rng(0), ndimage.gaussian_filter(portrait / 255, (4, 4, 0)), []
    down, across = np.gradient(ndimage.gaussian_filter(soft.mean(2), 6))
    for index in range(count):
        size, centre = 0.3 / (index + 12) ** 0.5, random.random(2)
        at = tuple((centre[::-1] * SIDE).astype(int))
        pen = Pen(size=size, color=tuple((soft[at] + random.normal(0, 0.04, 3)).clip(0, 1)))
        samples = swing(centre, np.arctan2(across[at], -down[at]), size * random.uniform(3, 8), 30)
        marks.append(Mark(PenPath(pen, samples), Brush.of("tip"), author="artist"))
    return Painting.blank(SIDE, SIDE).with_history(marks)


def report(name: str, seconds: list[float]) -> None:
    median, high, most = 1000 * np.quantile(seconds, (0.5, 0.99, 1))
    print(
        f"{name:<46} median {median:6.1f} ms   99% {high:6.1f}   max {most:6.1f}   n={len(seconds)}",
        flush=True,
    )


class Session:
    """A studio with 2,000 pen strokes on its canvas. Times are wall-clock, and end once Qt has drawn."""

    def __init__(self, models: str, portrait: np.ndarray) -> None:
        self.studio = start(pen_painting(portrait, 2000), None, Copilot(models), DEFAULTS)
        self.document, self.assistant = self.studio.document, self.studio.assistant
        kinds = QInputDevice.DeviceType.Stylus, QPointingDevice.PointerType.Pen
        self._pen = QPointingDevice("pen", 1, *kinds, QInputDevice.Capability.Pressure, 1, 3)
        self._random = np.random.default_rng(1)
        self.until(lambda: self.assistant.intent is not None or bool(self.assistant.no_intent))

    def until(self, condition: Callable[[], bool]) -> float:
        begun = time.perf_counter()
        while not condition():
            time.sleep(0.001)
            QApplication.processEvents()
        QApplication.processEvents()
        return time.perf_counter() - begun

    def wait(self, seconds: float) -> None:
        end = time.perf_counter() + seconds
        self.until(lambda: time.perf_counter() > end)

    def rest(self) -> None:
        self.wait(0.4)
        self.until(lambda: not any(lane.pending for lane in self.assistant.lanes))

    def stroke(self, brush: str, radius: int) -> list[float]:
        """Each event's time to the screen, pen-down and pen-up included: 250 px in a quarter of a second."""
        studio, times = self.studio, []
        studio.tools.brushes.setCurrentText(brush)
        studio.tools.radius.setValue(round(8 * np.log2(radius)))
        samples = swing(self._random.uniform(0.3, 0.7, 2), self._random.uniform(0, 7), 0.5, 50)
        left, none = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton
        for kind, (x, y, pressure, _) in zip([PRESS, *[MOVE] * 48, RELEASE], samples, strict=True):
            at = studio.canvas.mapTo(studio, studio.canvas.to_widget(x, y))
            buttons = (none if kind == MOVE else left, none if kind == RELEASE else left)
            rest = (studio.mapToGlobal(at), pressure, 0, 0, 0, 0, 0, Qt.KeyboardModifier.NoModifier, *buttons)
            due = time.perf_counter() + max(1 / RATE - sum(times[-1:]), 0)
            time.sleep(max(due - time.perf_counter(), 0))  # waking late counts
            QApplication.sendEvent(studio.windowHandle(), QTabletEvent(kind, self._pen, at, *rest))
            QApplication.processEvents()
            times.append(time.perf_counter() - due)
        path = self.document.painting.history[-1].path
        assert path and np.allclose(path.samples[:, :2], samples[:-1, :2], atol=0.02), "the pen missed"
        return times

    def undo_all(self) -> None:
        while self.document.undos:
            self.document.undo()

    def ink(self) -> None:
        self.rest()
        for radius in (12, 128):
            report(
                f"ink, radius {radius} px", [t for name in BRUSH_NAMES * 2 for t in self.stroke(name, radius)]
            )
        self.assistant.optimize()
        report("ink, while Optimize runs", [t for name in BRUSH_NAMES * 2 for t in self.stroke(name, 12)])
        self.assistant.stop()
        undos = []
        while self.document.undos:
            begun = time.perf_counter()
            self.document.undo()
            QApplication.processEvents()
            undos.append(time.perf_counter() - begun)
        report("undo", undos)

    def brush(self) -> None:
        """With pauses, so that the intent is being predicted during some of the strokes."""
        self.rest()
        self.studio.commands["Dynamic Brush"].trigger()
        inks, lane = [], self.assistant.lanes[1]
        for radius in (4, 12, 48):
            times = []
            for index, name in enumerate(BRUSH_NAMES * 3):
                self.wait(0.35 * (index % 2))
                inks += self.stroke(name, radius)
                times.append(inks[-1] + self.until(lambda: not lane.pending))
            report(f"Dynamic Brush, radius {radius} px", times)
        report("ink, while the intent is predicted", inks)
        print(f"{sum(mark.refined for mark in self.document.painting.history)} of 27 strokes were changed")
        self.studio.commands["Dynamic Brush"].trigger()
        self.undo_all()

    def inpaint(self) -> None:
        self.rest()
        self.assistant.lasso, times = Polygon.of(LASSO), []
        for label in ("hair", "face", "background", "clothing") * 2:
            begun = time.perf_counter()
            self.assistant.inpaint(label)
            self.until(lambda: not self.assistant.running)
            times.append(time.perf_counter() - begun)
        assert len(self.document.undos) == len(times)
        report("inpaint", times)
        self.assistant.lasso = None
        self.undo_all()

    def complete(self) -> None:
        for refresh, count in ((DEFAULTS.refresh, 5 * DEFAULTS.refresh), (1, 5)):
            self.rest()
            self.assistant.choose(refresh=refresh)
            self.stroke("tip", 12)  # so that the first look at the canvas is paid for
            goal = len(self.document.painting.history) + count
            self.assistant.complete()
            seconds = self.until(lambda goal=goal: len(self.document.painting.history) >= goal)
            self.undo_all()
            print(f"complete, --refresh {refresh}: {count / seconds:.1f} strokes a second", flush=True)


def scale(models: str, portrait: np.ndarray) -> None:
    """CPU seconds of the whole command, start-up included."""
    with tempfile.TemporaryDirectory() as folder:
        for count in (200, 2000):
            save_painting(pen_painting(portrait, count), path := Path(folder, "painting.json"))
            for workflow in ("optimize", "complete", f"inpaint --label hair --lasso {LASSO}", "brush"):
                command = ["assist", *workflow.split(), path, "--models", models, "-o", f"{folder}/out.json"]
                process = subprocess.Popen([sys.executable, "-m", "impasto.cli.main", *command])
                _, status, usage = os.wait4(process.pid, 0)
                assert status == 0
                seconds = usage.ru_utime + usage.ru_stime
                print(f"assist {command[1]}, {count} pen strokes: {seconds:.1f} s", flush=True)


def effect(models: str, location: str, portraits: int = 6) -> None:
    """Mean PSNR against the real portrait, from a third of a test portrait's strokes."""
    dataset, copilot, rows = open_dataset(location, "test"), Copilot(models), []
    for key in dataset.keys[:portraits]:
        whole, portrait = dataset.painting(key), dataset[key].target
        results = [begun := whole.until(len(whole.strokes) // 3)]
        for copilot.reference in (None, portrait):
            results += [copilot.optimize(begun), copilot.complete(begun, 48)]
        rows.append([psnr(portrait, result.image()) for result in results])
    names = ["before", "optimize", "complete 48", "optimize, reference", "complete 48, reference"]
    for name, value in zip(names, np.mean(rows, 0), strict=True):
        print(f"{name:<24}{value:.2f} dB on {len(rows)} portraits")


def main() -> None:
    latencies = ["ink", "brush", "inpaint", "complete"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models")
    parser.add_argument(
        "--only", nargs="+", choices=[*latencies, "scale", "effect"], default=[*latencies, "scale", "effect"]
    )
    parser.add_argument("--dataset", help="to measure the effect on its test portraits")
    args = parser.parse_args()
    photograph = Image.open(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False))
    portrait = np.asarray(ImageOps.fit(photograph, (SIDE, SIDE), centering=(0.5, 0)))
    if chosen := [name for name in latencies if name in args.only]:
        with tempfile.TemporaryDirectory() as folder:
            os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
            os.environ["XDG_DATA_HOME"] = folder  # for the recovery file
            session = Session(args.models, portrait)
            for name in chosen:
                getattr(session, name)()
            session.undo_all()
            session.studio.close()
    if "scale" in args.only:
        scale(args.models, portrait)
    if "effect" in args.only and args.dataset:
        effect(args.models, args.dataset)


if __name__ == "__main__":
    main()
