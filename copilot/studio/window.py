"""The studio's window: its layout, and each command's menu entry, button and key."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QActionGroup, QCloseEvent, QKeySequence
from PySide6.QtWidgets import QHBoxLayout, QMainWindow, QMenu, QSlider, QSplitter, QVBoxLayout, QWidget

from ...errors import UsageError
from ...renderer import Brush
from ...renderer.mark_json import MAX_TIPS
from ...renderer.marks import Mark
from ...renderer.painting import Painting
from ...renderer.polygon import Polygon
from ..files import load_reference
from ..settings import DEFAULTS, AssistSettings
from ..workflows import Copilot
from .assistant import Assistant
from .canvas import CanvasView
from .document import Document
from .filing import Filing
from .panels import CopilotPanel, ToolPanel
from .picture import PictureView

IMAGES = ("Images (*.png *.jpg *.jpeg *.webp *.tif *.tiff *.avif *.heic)", "All files (*)")
MESSAGE_MS = 15_000
_UNDER_WAY = {
    "Optimize": "Optimizing… Esc stops it",
    "Complete": "Completing… the pen or Esc stops it",
    "Inpaint": "Inpainting…",
}


class Studio(QMainWindow):
    def __init__(
        self, painting: Painting, path: Path | None, copilot: Copilot, settings: AssistSettings = DEFAULTS
    ) -> None:
        super().__init__()
        self.document = document = Document(painting, path)
        self.tools = ToolPanel()
        self.canvas = CanvasView(copilot.canvases, painting, lambda: self.tools.tool(document.painting))
        document.jumping.connect(self.canvas.lift)  # first, so that the assistant drops its refinement too
        self.assistant = assistant = Assistant(document, copilot, settings)
        self.options, self.intent = CopilotPanel(assistant), PictureView(320)
        self.filing = Filing(self, document)
        self.commands: dict[str, QAction] = {}
        self._lay_out()
        self._add_commands()
        self.resize(self.sizeHint())  # Qt would start at two thirds of the screen at most

        self.canvas.touched.connect(assistant.pen_down)
        self.canvas.released.connect(assistant.pen_up)
        self.canvas.stroked.connect(self._add_stroke)
        self.canvas.lassoed.connect(self._set_lasso)
        self.canvas.picked.connect(self.tools.set_colour)
        self.tools.load_tip.clicked.connect(self._load_tip)
        document.changed.connect(self._show_document)
        assistant.intent_changed.connect(self._show_intent)
        assistant.running_changed.connect(self._show_running)
        assistant.said.connect(self.say)
        self.filing.said.connect(self.say)
        self.filing.opened.connect(self._start_afresh)
        self._start_afresh()
        self._show_document()
        self.canvas.setFocus()

    def say(self, text: str) -> None:
        self.statusBar().showMessage(text[:1].upper() + text[1:], MESSAGE_MS)

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self.filing.may_drop():
            return event.ignore()
        self.assistant.close()
        self.filing.close()

    def _lay_out(self) -> None:
        panels, views = QVBoxLayout(), QSplitter(childrenCollapsible=False)
        panels.addWidget(self.tools)
        panels.addWidget(self.options)
        panels.addStretch()
        views.addWidget(self.canvas)
        views.addWidget(self.intent)
        self.setCentralWidget(centre := QWidget())
        row = QHBoxLayout(centre)
        row.addLayout(panels)
        row.addWidget(views, 1)
        self.statusBar()

    def _add_commands(self) -> None:
        bar, assistant, filing = self.addToolBar("Tools"), self.assistant, self.filing
        bar.setMovable(False)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)

        def add(menu: QMenu, name: str, keys: str, call: Callable[[], Any], button: bool = False) -> QAction:
            action = self.commands[name.rstrip("…")] = menu.addAction(name)
            action.setShortcuts(QKeySequence.listFromString(keys))
            action.triggered.connect(lambda: call())
            if button:
                action.setIconText(f"{name} ({keys})" if len(keys) == 1 else name)
                bar.addAction(action)
            return action

        menu = self.menuBar().addMenu("&File")
        add(menu, "New", "Ctrl+N", filing.new)
        add(menu, "Open…", "Ctrl+O", filing.open)
        add(menu, "Save", "Ctrl+S", filing.save)
        add(menu, "Save as…", "Ctrl+Shift+S", filing.save_as)
        add(menu, "Export…", "Ctrl+E", filing.export)
        menu.addSeparator()
        add(menu, "Open a reference…", "Ctrl+R", self._load_reference)
        add(menu, "Close the reference", "Ctrl+Shift+R", lambda: assistant.use_reference(None))
        menu.addSeparator()
        add(menu, "Quit", "Ctrl+Q", self.close)

        menu, tools, size = self.menuBar().addMenu("&Edit"), QActionGroup(self), self.tools.radius
        add(menu, "Undo", "Ctrl+Z", self.document.undo, True)
        add(menu, "Redo", "Ctrl+Shift+Z; Ctrl+Y", self.document.redo, True)
        for separated in (menu, bar):
            separated.addSeparator()
        for name, key in (("Paint", "B"), ("Lasso", "L")):
            tools.addAction(add(menu, name, key, self._choose_tool, True)).setCheckable(True)
        self.commands["Paint"].setChecked(True)
        add(menu, "Clear the lasso", "Ctrl+D", self.canvas.clear_lasso, True)
        add(menu, "Larger", "]", lambda: size.triggerAction(QSlider.SliderAction.SliderPageStepAdd))
        add(menu, "Smaller", "[", lambda: size.triggerAction(QSlider.SliderAction.SliderPageStepSub))
        bar.addSeparator()

        menu = self.menuBar().addMenu("&Copilot")
        add(menu, "Optimize", "O", assistant.optimize, True)
        add(menu, "Complete", "C", self._toggle_completion, True).setCheckable(True)
        add(menu, "Inpaint", "I", lambda: assistant.inpaint(self.options.label.currentText()), True)
        add(menu, "Dynamic Brush", "D", self._announce_brush, True).setCheckable(True)
        add(menu, "Refine the last stroke", "R", assistant.brush)
        add(menu, "Stop", "Esc", assistant.stop, True)
        for name in ("Optimize", "Complete", "Inpaint", "Dynamic Brush"):
            self.commands[name].setAutoRepeat(False)

    def _choose_tool(self) -> None:
        self.canvas.lassoing = self.commands["Lasso"].isChecked()

    def _toggle_completion(self) -> None:
        (self.assistant.stop if self.assistant.running == "Complete" else self.assistant.complete)()

    def _announce_brush(self) -> None:
        on = self.commands["Dynamic Brush"].isChecked()
        self.say("Each stroke is now refined as you lift the pen" if on else "Strokes stay as you paint them")

    def _add_stroke(self, mark: Mark) -> None:
        try:
            self.document.edit("Stroke", [*self.document.painting.history, mark])
        except UsageError as error:  # the painting is full
            self._show_document()
            return self.say(str(error))
        if self.commands["Dynamic Brush"].isChecked():
            self.assistant.brush()

    def _set_lasso(self, lasso: Polygon | None) -> None:
        self.assistant.lasso = lasso
        self.commands["Clear the lasso"].setEnabled(lasso is not None)

    def _load_tip(self) -> None:
        if path := self.filing.choose("Load a tip: white paints", IMAGES):
            with self.filing.complaining():
                # Room is left for the two models' tips, and for the built-in one.
                if len({mark.brush for mark in self.document.painting.history}) >= MAX_TIPS - 3:
                    raise UsageError(f"a painting holds at most {MAX_TIPS} tips")
                self.tools.set_brush(Brush.from_png(path))

    def _load_reference(self) -> None:
        if path := self.filing.choose("Open a reference", IMAGES):
            with self.filing.complaining():
                self.assistant.use_reference(load_reference(path))

    def _start_afresh(self) -> None:
        self.tools.set_brush(self.document.painting.brush)
        self.canvas.clear_lasso()
        self.assistant.forget_intent()

    def _show_document(self) -> None:
        document = self.document
        self.canvas.show_painting(document.painting)
        name = document.path.name.replace("[*]", "[*][*]") if document.path else "Untitled"
        self.setWindowTitle(f"{name}[*] – Impasto")
        self.setWindowModified(document.unsaved)
        for verb, steps in (("Undo", document.undos), ("Redo", document.redos)):
            self.commands[verb].setEnabled(bool(steps))
            self.commands[verb].setText(f"{verb} {steps[-1].name}" if steps else verb)

    def _show_intent(self) -> None:
        intent, reference = self.assistant.intent, self.assistant.copilot.reference
        caption = "Predicted intent" if reference is None else "Reference"
        self.intent.show_pixels(intent, self.assistant.no_intent or "Loading…" if intent is None else caption)

    def _show_running(self) -> None:
        running = self.assistant.running
        self.commands["Complete"].setChecked(running == "Complete")
        self.commands["Stop"].setEnabled(running is not None)
        if running:
            self.statusBar().showMessage(_UNDER_WAY[running])
        elif self.statusBar().currentMessage() in _UNDER_WAY.values():
            self.statusBar().clearMessage()
