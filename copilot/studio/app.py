"""Starts the studio as a program."""

import signal
import sys
from pathlib import Path

import torch
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from ...pipeline.devices import usable_cores
from ...renderer.painting import Painting
from ..settings import AssistSettings
from ..workflows import Copilot
from .window import Studio

# Seconds that a background thread may keep Python's lock from the pen. A move needs it back a dozen times.
SWITCH_INTERVAL = 0.0003


def start(painting: Painting, path: Path | None, copilot: Copilot, settings: AssistSettings) -> Studio:
    """Shows a studio, in a process that puts the pen first."""
    sys.setswitchinterval(SWITCH_INTERVAL)
    torch.set_num_threads(max(min(usable_cores() - 1, torch.get_num_threads()), 1))
    if not QApplication.instance():
        QApplication(["impasto"])
    studio = Studio(painting, path, copilot, settings)
    studio.show()
    return studio


def run(painting: Painting, path: Path | None, copilot: Copilot, settings: AssistSettings) -> int:
    studio = start(painting, path, copilot, settings)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Qt's loop would swallow it; unsaved work is recovered
    QTimer.singleShot(0, studio.filing.offer_recovery)
    return QApplication.exec()
