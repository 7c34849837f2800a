"""A background thread whose results arrive on the drawing thread."""

import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal, Slot

from ...errors import UsageError


class Lane(QObject):
    """Runs jobs one at a time, in order."""

    failed = Signal(str)
    idle = Signal()
    _posted = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.pending, self._closed = 0, False
        self._thread = ThreadPoolExecutor(1)
        self._posted.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def submit(self, work: Callable[[], Any], then: Callable[[Any], Any] = lambda result: None) -> None:
        self.pending += 1
        self._thread.submit(self._run, work, then)

    def post(self, call: Callable[[], Any]) -> None:
        """Has the drawing thread make `call`."""
        self._posted.emit(call)

    def close(self, finish: bool = False) -> None:
        """Drops all results. Waits for the jobs if they must `finish`, or else drops those not started."""
        self._closed = True
        self._thread.shutdown(wait=finish, cancel_futures=not finish)

    def _run(self, work: Callable[[], Any], then: Callable[[Any], Any]) -> None:
        try:
            self.post(partial(then, work()))
        except (UsageError, OSError) as error:
            self.post(partial(self.failed.emit, str(error)))
        except Exception as error:  # a defect must not take the painting down with it
            traceback.print_exc()
            self.post(partial(self.failed.emit, f"{type(error).__name__}: {error}"))
        self.post(self._finish)

    def _finish(self) -> None:
        self.pending -= 1
        if not self.pending:
            self.idle.emit()

    @Slot(object)
    def _deliver(self, call: Callable[[], Any]) -> None:
        try:
            if not self._closed:
                call()
        except UsageError as error:
            self.failed.emit(str(error))
