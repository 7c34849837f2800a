"""impasto studio: the desktop program."""

import argparse
import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ..copilot.settings import AssistSettings, CanvasSettings
from ..errors import UsageError
from ..pipeline.options import build
from .assist import add_sources
from .flags import add_flags, given

_DISPLAYS = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")


def add_parser(subparsers: Any) -> None:
    summary = "paint with a tablet or a mouse, with the trained models as a copilot"
    parser = subparsers.add_parser("studio", help=summary, description=f"P{summary[1:]}.")
    parser.add_argument("painting", nargs="?", metavar="PAINTING.json", help="to open, or to start")
    add_sources(parser)
    add_flags(parser, CanvasSettings)
    add_flags(parser, AssistSettings, ["strength", "refresh", "temperature", "seed", "device"])
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    settings, canvas = build(AssistSettings, given(args)), build(CanvasSettings, given(args))
    path = Path(args.painting).expanduser() if args.painting else None
    if path and not path.exists() and path.suffix.lower() != ".json":
        raise UsageError(f"{path} does not exist, and a new painting's name must end in .json")
    if not find_spec("PySide6"):
        raise UsageError("PySide6 is missing: install Impasto with its [studio] extra")
    if sys.platform == "linux" and not any(map(os.environ.get, _DISPLAYS)):  # Qt would abort
        raise UsageError("there is no display for the studio; `impasto assist` needs none")
    try:
        from ..copilot.studio import app
    except ImportError as error:
        raise UsageError(f"the studio cannot load a library: {error}") from error
    from ..copilot.workflows import Copilot
    from ..renderer.painting import Painting

    painting = Painting.load(path) if path and path.exists() else Painting.blank(*canvas.size)
    return app.run(painting, path, Copilot(args.models, args.reference, settings.device), settings)
