"""The canvas: a pen's or a mouse's events as strokes, lassos and picked colours."""

import math
from collections.abc import Callable

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QInputDevice, QMouseEvent, QPainter, QPen, QPolygonF, QTabletEvent

from ...renderer import Brush
from ...renderer.frames import Box
from ...renderer.painting import Painting
from ...renderer.polygon import MAX_CORNERS, Polygon
from ...renderer.stylus import REACH, Pen
from ..canvases import Canvases
from .picture import PictureView
from .sheet import Sheet

MOUSE_PRESSURE = 1.0
LASSO_STEP = 2  # widget pixels between corners, at least
_PRESSES = (QEvent.Type.TabletPress, QEvent.Type.MouseButtonPress, QEvent.Type.MouseButtonDblClick)
_LEFT, _RIGHT = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton


class CanvasView(PictureView):
    touched = Signal()
    released = Signal()
    stroked = Signal(object)  # a Mark
    lassoed = Signal(object)  # a Polygon, or None
    picked = Signal(QColor)

    def __init__(self, canvases: Canvases, painting: Painting, tool: Callable[[], tuple[Pen, Brush]]) -> None:
        super().__init__(512)
        self.sheet, self._tool = Sheet(canvases, painting), tool
        self.lassoing = False  # which tool the next press takes
        self._corners: list[tuple[float, float]] = []
        self._down: tuple[QInputDevice.DeviceType, int] | None = None  # what is pressed, and since when
        self.show_pixels(self.sheet.pixels)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)

    def show_painting(self, painting: Painting) -> None:
        self._refresh(self.sheet.show(painting))

    def clear_lasso(self) -> None:
        self._corners = []
        self.lassoed.emit(None)
        self.update()

    def lift(self) -> None:
        """Ends the stroke or the lasso under way, if there is one."""
        if not self._down:
            return
        self._down = None
        if self.sheet.stylus:
            self.stroked.emit(self.sheet.lift())
        elif len(self._corners) < 3:
            self.clear_lasso()
        else:
            self._corners = self._corners[:: math.ceil(len(self._corners) / MAX_CORNERS)]
            self.lassoed.emit(Polygon.of(self._corners))
        self.released.emit()

    def tabletEvent(self, event: QTabletEvent) -> None:
        event.accept()  # or Qt would send it again as a mouse event
        self._point(event, event.pressure())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.deviceType() != QInputDevice.DeviceType.Stylus:  # some drivers report a pen twice
            self._point(event, MOUSE_PRESSURE)

    mouseMoveEvent = mouseReleaseEvent = mousePressEvent

    def decorate(self, painter: QPainter) -> None:
        origin, unit = self.frame().topLeft(), self.unit()
        painter.translate(origin)
        outline = QPolygonF([QPointF(x * unit, y * unit) for x, y in self._corners])
        for colour, style in (("white", Qt.PenStyle.SolidLine), ("black", Qt.PenStyle.DashLine)):
            painter.setPen(QPen(QColor(colour), 0, style))
            painter.drawPolygon(outline)

    def _point(self, event: QTabletEvent | QMouseEvent, pressure: float) -> None:
        if self._down and self._down[0] != event.deviceType():
            if event.type() != QEvent.Type.TabletPress:  # a nudged mouse or a resting palm
                return
            self.lift()
        at = (event.position() - self.frame().topLeft()) / self.unit()
        x, y = (min(max(value, REACH[0]), REACH[1]) for value in (at.x(), at.y()))
        if event.type() in _PRESSES:
            if event.button() == _RIGHT or event.modifiers() & Qt.KeyboardModifier.AltModifier:
                return self._pick(x, y)
            if event.button() == _LEFT:
                self._press(event)
        if not event.buttons() & _LEFT:
            self.lift()
        elif self._down and self.sheet.stylus:
            self._refresh(self.sheet.move(x, y, pressure, (event.timestamp() - self._down[1]) / 1000))
            if self.sheet.stylus.full:
                self._press(event)
                self._refresh(self.sheet.move(x, y, pressure, 0))
        elif self._down and all(math.dist((x, y), c) * self.unit() >= LASSO_STEP for c in self._corners[-1:]):
            self._corners.append((x, y))
            self.update()

    def _press(self, event: QTabletEvent | QMouseEvent) -> None:
        self.lift()  # its release may have gone to another window
        self.setFocus()
        self.touched.emit()
        self._down = event.deviceType(), event.timestamp()
        if self.lassoing:
            self.clear_lasso()
        else:
            self.sheet.press(*self._tool())

    def _pick(self, x: float, y: float) -> None:
        height, width, _ = self.sheet.pixels.shape
        row, column = (math.floor(value * max(height, width)) for value in (y, x))
        if 0 <= row < height and 0 <= column < width:
            self.picked.emit(QColor(*self.sheet.pixels[row, column].tolist()))

    def _refresh(self, box: Box) -> None:
        if self.pixels is not self.sheet.pixels:
            return self.show_pixels(self.sheet.pixels)
        side, (top, left, bottom, right) = max(self.sheet.pixels.shape[:2]), box
        # A pixel more each way, which smooth scaling blends in.
        corners = (
            self.to_widget((left - 1) / side, (top - 1) / side),
            self.to_widget((right + 1) / side, (bottom + 1) / side),
        )
        self.update(QRectF(*corners).toAlignedRect())
