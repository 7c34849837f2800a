"""The open painting: its undo and redo steps, and whether its file is up to date."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal

from ...renderer.marks import Mark
from ...renderer.painting import Painting
from ..canvases import check_size
from ..files import save_painting


class Change(NamedTuple):
    """Keeps the first `kept` marks and puts `tail` after them, so a step costs only what it changed."""

    name: str
    kept: int
    tail: tuple[Mark, ...]


class Document(QObject):
    changed = Signal()  # the painting, its file or its steps
    jumping = Signal()  # before undo, redo or another painting: work under way must end

    def __init__(self, painting: Painting, path: Path | None = None) -> None:
        super().__init__()
        self.open(painting, path)

    def open(self, painting: Painting, path: Path | None, recovered: bool = False) -> None:
        """A recovered painting is unsaved, and `path` is only where it came from."""
        check_size(painting)
        self.jumping.emit()
        self.painting, self.path = painting, path and path.expanduser().absolute()
        self.undos: list[Change] = []
        self.redos: list[Change] = []
        self._saved = None if recovered else painting.history
        self._seen = None if recovered else self._on_disk()
        self._gesture: object = None
        self.changed.emit()

    @property
    def unsaved(self) -> bool:
        return self.painting.history != self._saved

    @property
    def overtaken(self) -> bool:
        """Whether its file holds something that this document did not read or write."""
        return self._on_disk() not in (None, self._seen)

    def edit(self, name: str, history: Sequence[Mark], gesture: object = None) -> None:
        """Edits in a row that add marks for the same `gesture` are undone as one."""
        back = self._become(name, tuple(history))
        if gesture is None or gesture is not self._gesture:
            self.undos.append(back)
        self._gesture = gesture
        self.redos.clear()
        self.changed.emit()

    def undo(self) -> None:
        self._step(self.undos, self.redos)

    def redo(self) -> None:
        self._step(self.redos, self.undos)

    def save(self, path: Path) -> None:
        save_painting(self.painting, path)
        self.path, self._saved = path, self.painting.history
        self._seen = self._on_disk()
        self.changed.emit()

    def _step(self, source: list[Change], opposite: list[Change]) -> None:
        self.jumping.emit()  # which ends a stroke under way, and so may empty `source` or add to it
        if source:
            name, kept, tail = source.pop()
            opposite.append(self._become(name, self.painting.history[:kept] + tail))
            self._gesture = None
            self.changed.emit()

    def _become(self, name: str, history: tuple[Mark, ...]) -> Change:
        """Returns the way back."""
        old, self.painting = self.painting.history, self.painting.with_history(history)
        differences = (k for k, (a, b) in enumerate(zip(old, history, strict=False)) if a is not b)
        kept = next(differences, min(len(old), len(history)))
        return Change(name, kept, old[kept:])

    def _on_disk(self) -> tuple[int, int] | None:
        try:
            status = self.path.stat() if self.path else None
        except OSError:
            return None
        return (status.st_mtime_ns, status.st_size) if status else None
