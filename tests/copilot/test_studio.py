import gc
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QColor
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QToolBar

from impasto.cli.main import main
from impasto.copilot import Copilot, save_painting
from impasto.copilot.studio.recovery import recovery_folder
from impasto.copilot.studio.window import Studio
from impasto.renderer import BRUSH_NAMES
from impasto.renderer.painting import Painting

from .drawing import LASSO, arc, doodle, error, outside, reread
from .driving import LEFT, MOVE, RELEASE, Hand, answering, pixels, until

ACROSS, DOWN = arc((0.2, 0.3), (0.8, 0.4)), arc((0.4, 0.2), (0.3, 0.7))


@pytest.fixture
def open_studio(tmp_path, monkeypatch):
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "excepthook", lambda *failure: failures.append(failure))  # raised in a slot
    QApplication.instance() or QApplication(["impasto"])
    studios, failures = [], []

    def open_studio(painting=None, path=None, copilot=None):
        studios.append(studio := Studio(painting or Painting.blank(96, 96), path, copilot or Copilot()))
        studio.show()
        assert QTest.qWaitForWindowActive(studio)
        studio.tools.radius.setValue(16)  # 4 pixels
        return studio, Hand(studio)

    yield open_studio
    for studio in studios:
        studio.assistant.close()
        studio.filing.close()
        studio.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.unfreeze()
    assert not failures


def history(studio):
    return studio.document.painting.history


def in_step(studio):
    """Whether the canvas shows what the file would replay."""
    return np.array_equal(studio.canvas.pixels, reread(studio.document.painting).image())


@pytest.mark.parametrize("brush", BRUSH_NAMES)
def test_ink_follows_the_pen_and_is_recorded(open_studio, brush):
    studio, hand = open_studio(doodle(5, height=70))
    studio.tools.brushes.setCurrentText(brush)
    studio.tools.set_colour(QColor(255, 0, 0))
    hand.draw(ACROSS, lift=False)
    screen = hand.shown()
    x, y = (ACROSS[-1, :2] * max(screen.shape)).astype(int)
    assert screen[y, x, 0] > 200 > screen[y, x, 1]
    assert np.abs(screen.astype(int) - pixels(studio.canvas.grab(studio.canvas.frame().toRect()))).max() < 24
    hand.tablet(RELEASE, *ACROSS[-1, :2])
    mark = history(studio)[5]
    assert (mark.author, mark.brush.name, mark.path.pen.color) == ("artist", brush, (1, 0, 0))
    assert mark.path.samples == pytest.approx(ACROSS, abs=1e-3) and in_step(studio)


def test_a_mouse_paints_at_full_pressure_and_picks_colours(open_studio):
    studio, hand = open_studio()
    canvas, first = studio.canvas, studio.tools.colour
    start, end = (canvas.to_widget(x, 0.5).toPoint() for x in (0.2, 0.8))
    hand.key("]")
    QTest.mousePress(canvas, LEFT, pos=start)
    QTest.mouseMove(canvas, end)
    QTest.mouseRelease(canvas, LEFT, pos=end)
    [mark] = history(studio)
    assert mark.path.samples[:, 2].tolist() == [1, 1] and mark.path.pen.size == pytest.approx(2**2.25 / 96)
    studio.tools.set_colour(QColor("blue"))
    QTest.mouseClick(canvas, Qt.MouseButton.RightButton, pos=(start + end) / 2)
    assert studio.tools.colour == first and len(history(studio)) == 1


def test_a_loaded_tip_is_painted_with_and_saved(open_studio):
    studio, hand = open_studio()
    Image.fromarray(tip := np.eye(8, dtype=np.uint8) * 255).save("tip.png")
    with answering("tip.png"):
        studio.tools.load_tip.click()
    hand.draw(ACROSS)
    assert np.array_equal(reread(studio.document.painting).history[0].brush.tip, tip) and in_step(studio)


def test_undo_and_redo_cover_the_artist_and_every_workflow(open_studio, models, begun):
    studio, hand = open_studio(begun, copilot=Copilot(models))
    until(lambda: studio.intent.pixels is not None)
    assert np.array_equal(studio.intent.pixels, studio.assistant.copilot.target(begun))
    studio.options.label.setCurrentText("face")
    states = [history(studio)]
    hand.draw(ACROSS)
    states.append(history(studio))
    for key in "ROCI":
        if key == "I":
            hand.lasso(LASSO)
        hand.key(key)
        if key == "C":
            until(lambda: len(history(studio)) > 25)
            hand.key("Esc")
        hand.settle()
        assert history(studio) != states[-1] and in_step(studio)
        states.append(history(studio))
    changed = (studio.canvas.pixels != begun.with_history(states[-2]).image()).any(2)
    assert changed.any() and not changed[outside(LASSO, begun)].any()
    for keys, expected in (("Ctrl+Z", states[-2::-1]), ("Ctrl+Shift+Z", states[1:])):
        for state in expected:
            hand.key(keys)
            assert history(studio) == state and in_step(studio)
            assert studio.isWindowModified() == (state != states[0])


def test_pen_down_stops_a_completion_at_once(open_studio, models, portrait):
    studio, hand = open_studio(copilot=Copilot(models, portrait))
    QTest.mouseClick(studio.findChild(QToolBar).widgetForAction(studio.commands["Complete"]), LEFT)
    until(lambda: len(history(studio)) >= 3)
    threading.Event().wait(0.2)  # more strokes are now on their way to the window
    before = history(studio)
    hand.draw(ACROSS, lift=False)
    hand.settle()
    assert history(studio) == before and not studio.commands["Complete"].isChecked()
    hand.tablet(RELEASE, *ACROSS[-1, :2])
    assert history(studio)[-1].author == "artist" and in_step(studio)


class Held(Copilot):
    """Its Dynamic Brush waits until the test lets it go."""

    def __init__(self, reference):
        super().__init__(reference=reference)
        self.go = threading.Event()

    def brush(self, painting, **options):
        assert threading.current_thread() is not threading.main_thread()
        assert "strength" not in options or self.go.wait(60)
        return super().brush(painting, **options)


def test_a_refined_stroke_slips_in_under_later_ones(open_studio, portrait):
    studio, hand = open_studio(copilot=(copilot := Held(portrait)))
    hand.key("D")
    hand.draw(ACROSS)
    hand.draw(DOWN)
    raw = studio.document.painting
    hand.draw(ACROSS[:6], lift=False)
    copilot.go.set()
    hand.settle()
    assert [mark.refined for mark in history(studio)] == [True, True]
    assert error(studio.document.painting, portrait) < error(raw, portrait)
    hand.key("D")
    hand.tablet(MOVE, 0.5, 0.9, 0.7, 1)
    hand.tablet(RELEASE, 0.5, 0.9)
    assert len(history(studio)) == 3 and in_step(studio)


def test_an_undone_stroke_is_not_brought_back_by_its_refinement(open_studio, portrait):
    studio, hand = open_studio(copilot=(copilot := Held(portrait)))
    hand.key("D")
    hand.draw(ACROSS)
    hand.draw(DOWN, lift=False)
    hand.key("Ctrl+Z")  # with the pen still down
    hand.key("Ctrl+Z")
    copilot.go.set()
    hand.settle()
    assert not history(studio) and in_step(studio) and len(studio.document.redos) == 2


def test_a_missing_model_is_named_and_a_reference_stands_in(open_studio, portrait):
    studio, hand = open_studio(doodle(3))
    until(lambda: "impasto train target" in studio.intent.note)
    hand.key("C")
    until(lambda: "impasto train stroke" in studio.statusBar().currentMessage())
    assert not studio.commands["Complete"].isChecked()
    Image.fromarray(portrait).save("sitter.png")
    with answering("sitter.png"):
        hand.key("Ctrl+R")
    until(lambda: np.array_equal(studio.intent.pixels, portrait))
    hand.key("O")
    until(lambda: history(studio)[0].refined)


def test_save_export_and_open(open_studio):
    studio, hand = open_studio()
    hand.draw(ACROSS)
    with answering("mine", "mine.png", "mine.gif"):
        for keys in ("Ctrl+S", "Ctrl+E", "Ctrl+E"):
            hand.key(keys)
    until(lambda: not studio.filing.exports.pending)
    assert (
        np.array_equal(Image.open("mine.png"), studio.canvas.pixels) and Image.open("mine.gif").n_frames == 2
    )
    assert (
        not studio.isWindowModified()
        and Painting.load("mine.json").to_json() == studio.document.painting.to_json()
    )
    save_painting(doodle(3, width=40), "other.json")
    Path("<b>.json").write_text("{")
    with answering("<b>.json", "Close", "other.json") as asked:
        hand.key("Ctrl+O")
        hand.key("Ctrl+O")
    assert "<b>.json: it is not JSON" in asked[1]
    assert studio.canvas.pixels.shape == (96, 40, 3) and in_step(studio) and not studio.document.undos


def test_unsaved_work_is_not_dropped_unasked(open_studio, tmp_path):
    (tmp_path / "blocked").touch()
    studio, hand = open_studio(path=tmp_path / "blocked" / "mine.json")
    hand.draw(ACROSS)
    with answering("Cancel", "Cancel", "Cancel", "Save", "Close") as asked:
        for keys in ("Ctrl+N", "Ctrl+O", "Ctrl+Q", "Ctrl+Q"):
            hand.key(keys)
    assert asked[-1].startswith("Cannot write") and studio.isVisible() and len(history(studio)) == 1
    until(studio.filing.recovery.file.exists)
    with answering("Discard"):
        assert studio.close()
    assert not list(recovery_folder().iterdir())


def test_a_file_changed_by_another_program_is_not_replaced_unasked(open_studio):
    save_painting(painting := doodle(1), "mine.json")
    studio, hand = open_studio(painting, Path("mine.json"))
    hand.draw(ACROSS)
    save_painting(doodle(5), "mine.json")
    for answer, count in (("Cancel", 5), ("Replace", 2)):
        with answering(answer):
            hand.key("Ctrl+S")
        assert len(Painting.load("mine.json").history) == count


CRASH = """
import os, signal, sys
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication
from impasto.cli.main import main
from tests.copilot.drawing import arc
from tests.copilot.driving import Hand, until

def paint_and_die():
    [studio] = [widget for widget in QApplication.topLevelWidgets() if widget.isVisible()]
    Hand(studio).draw(arc((0.2, 0.2), (0.6, 0.4)))
    until(studio.filing.recovery.file.exists)
    os.kill(os.getpid(), signal.SIGKILL)

sys.excepthook = lambda *failure: (sys.__excepthook__(*failure), os._exit(1))
application = QApplication([])
QTimer.singleShot(0, paint_and_die)
main(["studio", sys.argv[1], "--size", "80x60"])
"""


def test_work_is_recovered_after_the_command_is_killed(open_studio, tmp_path):
    command = [sys.executable, "-c", CRASH, tmp_path / "mine.json"]
    assert subprocess.run(command, cwd=Path(__file__).parents[2], timeout=120).returncode == -signal.SIGKILL
    studio, hand = open_studio()
    with answering("Later", "Recover"):
        studio.filing.offer_recovery()
        studio.filing.offer_recovery()
    assert (
        len(history(studio)) == 1 and studio.canvas.pixels.shape == (60, 80, 3) and studio.isWindowModified()
    )
    with answering():  # a running studio's copy is not offered to another
        open_studio()[0].filing.offer_recovery()
    hand.key("Ctrl+S")
    assert len(Painting.load("mine.json").history) == 1
    until(lambda: not list(recovery_folder().glob("*.json")))


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere there always is a display")
def test_no_display_gets_one_line(monkeypatch, capsys):
    monkeypatch.setattr(os, "environ", {})
    assert main(["studio"]) == 2 and "no display" in capsys.readouterr().err
