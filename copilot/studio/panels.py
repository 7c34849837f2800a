"""The controls beside the canvas: the artist's tool, and the copilot's settings."""

import math
from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QIcon, QPixmap
from PySide6.QtWidgets import (
    QColorDialog,
    QComboBox,
    QFormLayout,
    QGridLayout,
    QGroupBox,
    QLabel,
    QPushButton,
    QSlider,
    QSpinBox,
    QToolButton,
)

from ...renderer import BRUSH_NAMES, Brush
from ...renderer.painting import Painting
from ...renderer.stylus import LARGEST, SMALLEST, SMOOTHING, Pen
from ...segmentation import LABELS
from ..context import recoloured
from ..settings import MAX_COUNT
from .assistant import Assistant

NOTCHES = 8  # of the size slider, for each doubling of the radius
RADII = (0.5, 12, 256)  # pixels: the least, the first and the most
PALETTE = (
    *("#1b1713", "#4a3020", "#8a4b2a", "#c8923f", "#e6b794", "#f7f1e3"),
    *("#6f6a63", "#8e1f25", "#d9553b", "#e8c23a", "#3f6b47", "#2b447c"),
)


class ToolPanel(QGroupBox):
    def __init__(self) -> None:
        super().__init__("Brush")
        form = QFormLayout(self)
        self.tip = Brush.of("tip")
        self.brushes = _choices(BRUSH_NAMES)
        self.load_tip = QPushButton("Load a tip…")
        form.addRow("Brush", self.brushes)
        form.addRow(self.load_tip)
        least, first, most = (round(NOTCHES * math.log2(radius)) for radius in RADII)
        self.radius = _slider(form, least, first, most, lambda n: f"Radius {2 ** (n / NOTCHES):.3g} px")
        self.radius.setPageStep(NOTCHES // 4)
        self.smoothing = _slider(form, 0, round(100 * SMOOTHING), 95, lambda n: f"Smoothing {n / 100:.2f}")
        self.colour_button = QPushButton("Colour…")
        self.colour_button.setToolTip("A right click or Alt+click picks a colour from the canvas")
        self.colour_button.clicked.connect(self._ask_colour)
        form.addRow(self.colour_button)
        form.addRow(swatches := QGridLayout())
        swatches.setSpacing(0)
        for index, name in enumerate(PALETTE):
            button = QToolButton(autoRaise=True)
            button.setIcon(_swatch(QColor(name)))
            button.setAccessibleName(name)
            button.clicked.connect(lambda _=False, name=name: self.set_colour(QColor(name)))
            swatches.addWidget(button, *divmod(index, len(PALETTE) // 2))
        self.set_colour(QColor(PALETTE[1]))

    def set_colour(self, colour: QColor) -> None:
        self.colour = colour
        self.colour_button.setIcon(_swatch(colour))

    def set_brush(self, brush: Brush) -> None:
        self.tip = brush if brush.name == "tip" else self.tip
        self.brushes.setCurrentText(brush.name)

    def tool(self, painting: Painting) -> tuple[Pen, Brush]:
        size = min(max(2 ** (self.radius.value() / NOTCHES) / max(painting.shape()), SMALLEST), LARGEST)
        srgb = (self.colour.redF(), self.colour.greenF(), self.colour.blueF())
        colour = tuple(round(value, 6) for value in recoloured(srgb, "srgb", painting.color_space).tolist())
        pen, name = (
            Pen(size=size, color=colour, smoothing=self.smoothing.value() / 100),
            self.brushes.currentText(),
        )
        return pen, self.tip if name == "tip" else Brush.of(name)

    def _ask_colour(self) -> None:
        if (colour := QColorDialog.getColor(self.colour, self)).isValid():
            self.set_colour(colour)


class CopilotPanel(QGroupBox):
    def __init__(self, assistant: Assistant) -> None:
        super().__init__("Copilot")
        form, first = QFormLayout(self), assistant.settings
        self.strength = _slider(
            form, 0, round(100 * first.strength), 100, lambda n: f"Strength {n / 100:.2f}"
        )
        self.strength.setToolTip("How far Optimize and Dynamic Brush may change your strokes")
        self.strength.valueChanged.connect(lambda n: assistant.choose(strength=n / 100))
        self.refresh = QSpinBox(minimum=1, maximum=MAX_COUNT, value=first.refresh)
        self.refresh.setToolTip(
            "Strokes between Complete's looks at the canvas; 1 is the best and the slowest"
        )
        self.refresh.valueChanged.connect(lambda n: assistant.choose(refresh=n))
        form.addRow("Look every", self.refresh)
        self.label = _choices(LABELS)
        self.label.setCurrentText("hair")
        form.addRow("Inpaint", self.label)


def _choices(names: tuple[str, ...]) -> QComboBox:
    box = QComboBox()
    box.addItems(names)
    box.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # so that the letter keys stay with the workflows
    return box


def _slider(form: QFormLayout, least: int, first: int, most: int, text: Callable[[int], str]) -> QSlider:
    slider, label = QSlider(Qt.Orientation.Horizontal), QLabel(text(first))
    slider.setRange(least, most)
    slider.setValue(first)
    slider.valueChanged.connect(lambda value: label.setText(text(value)))
    form.addRow(label)
    form.addRow(slider)
    return slider


def _swatch(colour: QColor) -> QIcon:
    pixmap = QPixmap(32, 32)
    pixmap.fill(colour)
    return QIcon(pixmap)
