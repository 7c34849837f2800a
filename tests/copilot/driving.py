"""The studio's real window, worked as an artist works it."""

import time
from contextlib import contextmanager

import numpy as np
from PySide6.QtCore import QEvent, QPointF, Qt, QTimer
from PySide6.QtGui import QImage, QInputDevice, QKeySequence, QPointingDevice, QTabletEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QLineEdit, QListView

LEFT, NONE = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton
PRESS, MOVE, RELEASE = QEvent.Type.TabletPress, QEvent.Type.TabletMove, QEvent.Type.TabletRelease


class Hand:
    def __init__(self, studio):
        self.studio = studio
        abilities = QInputDevice.Capability.Position | QInputDevice.Capability.Pressure
        kinds = QInputDevice.DeviceType.Stylus, QPointingDevice.PointerType.Pen
        self.pen = QPointingDevice("pen", 1, *kinds, abilities, 1, 3)

    def tablet(self, kind, x, y, pressure=0.0, seconds=0.0):
        """Through the window, which finds the widget as it does for a driver's event."""
        studio = self.studio
        at = studio.canvas.mapTo(studio, studio.canvas.to_widget(x, y))
        buttons = (NONE if kind == MOVE else LEFT, NONE if kind == RELEASE else LEFT)
        rest = (0, 0, 0, 0, 0, Qt.KeyboardModifier.NoModifier, *buttons)
        event = QTabletEvent(kind, self.pen, at, QPointF(studio.mapToGlobal(at)), pressure, *rest)
        event.setTimestamp(5000 + round(1000 * seconds))
        QApplication.sendEvent(studio.windowHandle(), event)

    def draw(self, samples, lift=True):
        for index, sample in enumerate(samples):
            self.tablet(MOVE if index else PRESS, *sample)
            QApplication.processEvents()
        if lift:
            self.tablet(RELEASE, *samples[-1][:2])

    def lasso(self, corners):
        self.key("L")
        self.draw([(x, y, 0.5, 0) for x, y in np.reshape(corners, (-1, 2))])
        self.key("B")

    def key(self, keys):
        self.studio.activateWindow()
        QApplication.processEvents()
        QTest.keySequence(self.studio.windowHandle(), QKeySequence(keys))

    def settle(self):
        until(lambda: not any(lane.pending for lane in self.studio.assistant.lanes))

    def shown(self):
        """The canvas on the screen, as Qt last drew it, without asking for a new drawing."""
        QApplication.processEvents()
        studio = self.studio
        frame = (
            studio.canvas.frame().toRect().translated(studio.canvas.mapTo(studio, studio.rect().topLeft()))
        )
        return pixels(studio.screen().grabWindow(studio.winId()).copy(frame))


def pixels(pixmap):
    image = pixmap.toImage().convertToFormat(QImage.Format.Format_RGBX8888)
    return np.array(image.constBits()).reshape(image.height(), image.width(), 4)[..., :3]


def until(condition, patience=90):
    deadline = time.monotonic() + patience
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.003)
        QApplication.processEvents()


@contextmanager
def answering(*answers):
    """Gives each dialog in turn a button's text or a path. Yields what the dialogs said."""
    left, asked, timer = list(answers), [], QTimer(interval=5)

    def answer():
        if (dialog := QApplication.activeModalWidget()) is None:
            return
        choice = left.pop(0) if left else None
        if isinstance(dialog, QFileDialog):
            asked.append(dialog.windowTitle())
            if choice is None:
                return dialog.reject()
            dialog.findChild(QListView, "listView").clearSelection()
            dialog.findChild(QLineEdit, "fileNameEdit").setText(str(choice))
            return QTimer.singleShot(0, dialog.accept)  # so that a further question is answered too
        asked.append(dialog.text())
        buttons = [button for button in dialog.buttons() if button.text() == choice]
        return buttons[0].click() if buttons else dialog.reject()

    timer.timeout.connect(answer)
    timer.start()
    try:
        yield asked
    finally:
        timer.stop()
    assert len(asked) == len(answers), asked
