"""The File menu's commands, and the questions that keep work from being lost."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from ...errors import UsageError
from ...renderer.painting import Painting
from ..files import export_picture, picture_format
from .document import Document
from .lane import Lane
from .recovery import Recovery

PAINTINGS = ("Paintings (*.json)",)
EXPORTS = ("Picture (*.png)", "Time-lapse (*.gif)", "Video (*.mp4)")
_Button = QMessageBox.StandardButton


class Filing(QObject):
    said = Signal(str)
    opened = Signal()  # another painting

    def __init__(self, window: QWidget, document: Document) -> None:
        super().__init__()
        self._window, self._document = window, document
        self.recovery, self.exports = Recovery(document), Lane()
        self.recovery.lane.failed.connect(lambda why: self.said.emit(f"No copy is kept for recovery: {why}"))
        self.exports.failed.connect(self._complain)

    def new(self) -> None:
        """A blank canvas like the present one."""
        if self.may_drop():
            self._document.open(self._document.painting.with_history([]), None)
            self.opened.emit()

    def open(self) -> None:
        if self.may_drop() and (path := self.choose("Open a painting", PAINTINGS)):
            with self.complaining():
                self._document.open(Painting.load(path), path)
                self.opened.emit()

    def save(self) -> bool:
        if (path := self._document.path) is None:
            return self.save_as()
        if self._document.overtaken:
            question = f"{path.name} on disk is not the version that was opened here. Replace it?"
            answer = self._ask(question, _Button.Cancel, {_Button.Yes: "Replace", _Button.No: "Save as…"})
            if answer != _Button.Yes:
                return answer == _Button.No and self.save_as()
        return self._save(path)

    def save_as(self) -> bool:
        path = self.choose("Save the painting", PAINTINGS, saving=True)
        return path is not None and self._save(path)

    def export(self) -> None:
        if path := self.choose("Export", EXPORTS, saving=True):
            with self.complaining():
                picture_format(path)
                self.said.emit(f"Writing {path.name}…")
                work = partial(export_picture, self._document.painting, path)
                self.exports.submit(work, lambda _: self.said.emit(f"Wrote {path}"))

    def may_drop(self) -> bool:
        """Whether the open painting may go: it is saved, now if need be, or the artist gives it up."""
        self._document.jumping.emit()  # nothing may be added to it behind the question
        if not self._document.unsaved:
            return True
        choices = {_Button.Save: "Save", _Button.Discard: "Discard"}
        answer = self._ask("The painting has unsaved changes.", _Button.Save, choices)
        return answer == _Button.Discard or (answer == _Button.Save and self.save())

    def offer_recovery(self) -> None:
        for orphan in self.recovery.orphans():
            with self.complaining():
                when = time.strftime("%d %B %Y at %H:%M", time.localtime(orphan.stat().st_mtime))
                choices = {_Button.Open: "Recover", _Button.Discard: "Discard", _Button.Cancel: "Later"}
                answer = self._ask(f"A studio ended with unsaved work on {when}.", _Button.Open, choices)
                if answer == _Button.Discard:
                    orphan.unlink()
                elif answer == _Button.Open:
                    self.recovery.adopt(orphan)
                    return self.opened.emit()

    def close(self) -> None:
        self.exports.close(finish=True)
        self.recovery.close()

    def choose(self, title: str, filters: tuple[str, ...], saving: bool = False) -> Path | None:
        path = self._document.path or Path("painting.json").absolute()
        dialog = QFileDialog(self._window, title, str(path.parent))
        dialog.setNameFilters(filters)
        if saving:
            dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
            dialog.setDefaultSuffix(_suffix(filters[0]))
            dialog.filterSelected.connect(lambda chosen: dialog.setDefaultSuffix(_suffix(chosen)))
            dialog.selectFile(f"{path.stem}.{_suffix(filters[0])}")
        else:
            dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
        chosen = Path(dialog.selectedFiles()[0]) if dialog.exec() else None
        dialog.deleteLater()
        return chosen

    @contextmanager
    def complaining(self) -> Iterator[None]:
        try:
            yield
        except (UsageError, OSError) as error:
            self._complain(str(error))

    def _save(self, path: Path) -> bool:
        with self.complaining():
            self._document.save(path)
            self.said.emit(f"Saved {path}")
            return True
        return False

    def _complain(self, text: str) -> None:
        self._ask(text[:1].upper() + text[1:], _Button.Cancel, {_Button.Cancel: "Close"})

    def _ask(self, text: str, default: _Button, choices: dict[_Button, str]) -> int:
        box = QMessageBox(QMessageBox.Icon.Warning, "Impasto", text, parent=self._window)
        box.setTextFormat(Qt.TextFormat.PlainText)  # it may hold a file's name
        for button, name in ({_Button.Cancel: "Cancel"} | choices).items():
            box.addButton(button).setText(name)
        box.setDefaultButton(default)
        answer = box.exec()
        box.deleteLater()
        return answer


def _suffix(name_filter: str) -> str:
    return name_filter.rpartition(".")[2].rstrip(")")
