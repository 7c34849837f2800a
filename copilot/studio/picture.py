"""A widget that shows pixels as large as they fit."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

DESK, NOTE = QColor(58, 58, 62), QColor(225, 225, 225)
MARGIN = 12


class PictureView(QWidget):
    def __init__(self, side: int) -> None:
        super().__init__()
        self.pixels: np.ndarray | None = None
        self.note, self._side = "", side
        self.setMinimumSize(160, 160)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)

    def sizeHint(self) -> QSize:
        return QSize(self._side + 2 * MARGIN, self._side + 2 * MARGIN)

    def show_pixels(self, pixels: np.ndarray | None, note: str = "") -> None:
        """uint8 [H,W,3], which is not copied. The note goes below them, or in their place."""
        self.pixels, self.note = None if pixels is None else np.ascontiguousarray(pixels), note
        self.update()

    def frame(self) -> QRectF:
        """Where the pixels lie in the widget."""
        assert self.pixels is not None
        height, width, _ = self.pixels.shape
        zoom = min((self.width() - 2 * MARGIN) / width, (self.height() - 2 * MARGIN) / height)
        zoom = 1 if abs(zoom - 1) * max(width, height) < MARGIN else zoom  # sharper, and quicker to draw
        left, top = (self.width() - zoom * width) // 2, (self.height() - zoom * height) // 2
        return QRectF(left, top, zoom * width, zoom * height)

    def unit(self) -> float:
        """The length of the picture's longer side in the widget."""
        frame = self.frame()
        return max(frame.width(), frame.height())

    def to_widget(self, x: float, y: float) -> QPointF:
        return self.frame().topLeft() + QPointF(x, y) * self.unit()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(event.rect(), DESK)
            painter.setPen(NOTE)
            if self.pixels is None:
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.rect().adjusted(MARGIN, 0, -MARGIN, 0), flags, self.note)
                return
            height, width, _ = self.pixels.shape
            image = QImage(self.pixels.data, width, height, 3 * width, QImage.Format.Format_RGB888)
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(self.frame(), image)
            self.decorate(painter)

    def decorate(self, painter: QPainter) -> None:
        """Draws over the pixels."""
        frame = self.frame()
        painter.drawText(frame.translated(0, frame.height() + 4), Qt.AlignmentFlag.AlignHCenter, self.note)
