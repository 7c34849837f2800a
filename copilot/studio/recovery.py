"""Unsaved work, kept on disk so that it outlives a crash."""

import json
import uuid
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QLockFile, QObject, QStandardPaths, QTimer

from ...renderer.painting import Painting
from ..files import write_file
from .document import Document
from .lane import Lane

DELAY_MS = 1000  # from a change to its copy on disk


def recovery_folder() -> Path:
    data = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.GenericDataLocation)
    return Path(data, "impasto", "recovery")


class Recovery(QObject):
    """Each studio keeps one painting file, and holds a lock beside it that says that it still runs."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document, self.lane = document, Lane()
        self.file = recovery_folder() / f"{uuid.uuid4().hex}.json"
        self._lock = _lock(self.file)
        self._timer = QTimer(self, singleShot=True, interval=DELAY_MS)
        self._timer.timeout.connect(self._keep)
        document.changed.connect(self._notice)

    def orphans(self) -> Iterator[Path]:
        """The files of studios that died, newest first. No other studio is offered one at the same time."""
        dated = []
        for file in self.file.parent.glob("*.json"):
            with suppress(OSError):
                dated.append((file.stat().st_mtime, file))
        for _, file in sorted(dated, reverse=True):
            if (lock := _lock(file)).tryLock(0):
                try:
                    yield file
                finally:
                    lock.unlock()

    def adopt(self, orphan: Path) -> None:
        painting, origin = Painting.load(orphan), json.loads(orphan.read_bytes()).get("recovery_of")
        self._hold()
        self._document.open(painting, Path(origin) if isinstance(origin, str) else None, recovered=True)
        orphan.replace(self.file)

    def close(self) -> None:
        """The work has been saved or given up."""
        self._timer.stop()
        self.lane.close(finish=True)
        with suppress(OSError):
            self.file.unlink()
        self._lock.unlock()

    def _hold(self) -> None:
        self.file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not self._lock.isLocked():
            self._lock.tryLock(0)

    def _notice(self) -> None:
        if not self._timer.isActive():
            self._timer.start()

    def _keep(self) -> None:
        if self.lane.pending:
            return self._timer.start()
        if not self._document.unsaved:
            return self.lane.submit(lambda: self.file.unlink(missing_ok=True))
        painting, path = self._document.painting, self._document.path

        def write() -> None:
            self._hold()
            write_file(self.file, painting.to_json(recovery_of=path and str(path)).encode())

        self.lane.submit(write)


def _lock(file: Path) -> QLockFile:
    lock = QLockFile(str(file.with_suffix(".lock")))
    lock.setStaleLockTime(0)  # stale when its process is gone, never by age
    return lock
