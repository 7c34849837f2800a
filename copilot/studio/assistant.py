"""The workflows, run off the drawing thread, and their results merged into what was painted meanwhile."""

import gc
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import islice
from threading import Event

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal

from ...errors import UsageError
from ...renderer.painting import Painting
from ...renderer.polygon import Polygon
from ..settings import MAX_COUNT, MAX_SEED, AssistSettings
from ..workflows import Copilot, Step
from .document import Document
from .lane import Lane

PAUSE_MS = 300  # without a change, before the intent is predicted anew


class Assistant(QObject):
    """Each kind of work has its own thread, so that a quick one never waits behind a slow one."""

    said = Signal(str)
    intent_changed = Signal()
    running_changed = Signal()

    def __init__(self, document: Document, copilot: Copilot, settings: AssistSettings) -> None:
        super().__init__()
        self.document, self.copilot, self.settings = document, copilot, settings
        self.lasso: Polygon | None = None
        self.intent: np.ndarray | None = None  # the latest target
        self.no_intent = ""  # why there is none
        self.running: str | None = None  # the workflow that the artist is waiting for
        self._stop, self._jumped = Event(), Event()  # set when a workflow's, or any, result is unwanted
        self._drawing = False
        self.lanes = self._workflows, self._brush, self._intents = Lane(), Lane(), Lane()
        self._workflows.failed.connect(self._fail)
        self._brush.failed.connect(self.said)
        self._intents.failed.connect(self._lose_intent)
        self._workflows.idle.connect(self.stop)
        self._pause = QTimer(self, singleShot=True, interval=PAUSE_MS)
        self._pause.timeout.connect(self._predict)
        self._predicted: tuple[object, object] = (None, None)
        document.changed.connect(self._pause.start)
        document.jumping.connect(self._abandon)
        self._intents.submit(self._warm_up)
        self._pause.start()

    def choose(self, **settings: float) -> None:
        self.settings = replace(self.settings, **settings)

    def use_reference(self, reference: np.ndarray | None) -> None:
        self.copilot.reference = reference
        self.forget_intent()

    def forget_intent(self) -> None:
        self._abandon()
        self._predicted = (None, None)
        self._lose_intent("")
        self._pause.start()

    def pen_down(self) -> None:
        self._drawing = True
        if self.running == "Complete":
            self.stop()

    def pen_up(self) -> None:
        self._drawing = False

    def optimize(self) -> None:
        stop = self._begin("Optimize")
        work = partial(self.copilot.optimize, strength=self.settings.strength, lasso=self.lasso, stop=stop)
        self._submit(self._workflows, "Optimize", work, stop)

    def inpaint(self, label: str) -> None:
        if self.lasso is None:
            return self.said.emit("Draw a lasso first (L), and choose what to fill it with")
        work = partial(self.copilot.inpaint, lasso=self.lasso, label=label, seed=self._next_seed())
        self._submit(self._workflows, "Inpaint", work, self._begin("Inpaint"))

    def brush(self) -> None:
        """Toward the intent on show: a new one would take several times as long as the refit."""
        options = {"strength": self.settings.strength, "lasso": self.lasso, "target": self.intent}
        self._submit(self._brush, "Dynamic Brush", partial(self.copilot.brush, **options), self._jumped)

    def complete(self) -> None:
        """Until it is stopped."""
        stop, chosen = self._begin("Complete"), self.settings
        options = (self.lasso, chosen.refresh, chosen.temperature, self._next_seed())
        steps = self.copilot.steps(self.document.painting, *options)

        def lay(step: Step) -> None:
            if not stop.is_set():
                self.document.edit("Complete", [*self.document.painting.history, step.mark], gesture=stop)
                self._show_intent(step.target)

        def work() -> None:
            for step in islice(steps, 0 if stop.is_set() else MAX_COUNT):
                if stop.is_set():
                    break
                self._workflows.post(partial(lay, step))

        self._workflows.submit(work)

    def stop(self) -> None:
        """At once: whatever the running workflow still produces is dropped."""
        self._stop.set()
        self.running = None
        self.running_changed.emit()

    def close(self) -> None:
        self._abandon()
        self._pause.stop()
        for lane in self.lanes:
            lane.close()

    def _begin(self, name: str) -> Event:
        self._stop.set()
        self._stop, self.running = Event(), name
        self.running_changed.emit()
        return self._stop

    def _abandon(self) -> None:
        self.stop()
        self._jumped.set()
        self._jumped = Event()

    def _fail(self, message: str) -> None:
        self.stop()
        self.said.emit(message)

    def _next_seed(self) -> int:
        seed = self.settings.seed
        self.choose(seed=(seed + 1) % (MAX_SEED + 1))
        return seed

    def _submit(self, lane: Lane, name: str, work: Callable[[Painting], Painting], stop: Event) -> None:
        before = self.document.painting

        def merge(after: Painting) -> None:
            if stop.is_set():
                return
            now, refitted = (
                self.document.painting.history,
                dict(zip(before.history, after.history, strict=False)),
            )
            merged = (*(refitted.get(mark, mark) for mark in now), *after.history[len(before.history) :])
            if merged != now:
                self.document.edit(name, merged)
            else:
                where = " wholly inside the lasso" if self.lasso else ""
                self.said.emit(f"{name} changed nothing: no stroke{where} could come closer to the intent")

        def run() -> Painting:
            after = before if stop.is_set() else work(before)
            self.copilot.canvases.surface(after)  # painted here, so that the drawing thread finds it ready
            return after

        lane.submit(run, merge)

    def _warm_up(self) -> None:
        self.copilot.warm_up()
        gc.freeze()  # or a full collection would stop the ink to walk through every library's objects

    def _predict(self) -> None:
        if self._drawing or self.running or self._intents.pending:
            return self._pause.start()
        wanted = painting, reference = self.document.painting, self.copilot.reference
        if all(new is old for new, old in zip(wanted, self._predicted, strict=True)):
            return
        self._predicted = wanted

        def work() -> np.ndarray:
            if reference is None and "target" not in self.copilot.models:
                raise UsageError("No target model. Run `impasto train target`, or open a reference.")
            return self.copilot.target(painting)

        self._intents.submit(work, lambda target: self._predicted is wanted and self._show_intent(target))

    def _show_intent(self, target: np.ndarray) -> None:
        if target is not self.intent:
            self.intent = target
            self.intent_changed.emit()

    def _lose_intent(self, reason: str) -> None:
        self.intent, self.no_intent = None, reason
        self.intent_changed.emit()
