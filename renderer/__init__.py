"""Strokes to canvases. docs/renderer.md has the conventions and the maths.

Names load on first use, so that a program that only handles brushes does not wait for PyTorch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .brush import BRUSH_NAMES, Brush

if TYPE_CHECKING:
    from .autograd import render
    from .frames import Easel, Frame, render_image, replay
    from .reference import render_reference

__all__ = ["BRUSH_NAMES", "Brush", "Easel", "Frame", "render", "render_image", "render_reference", "replay"]
_HOMES = {"render": "autograd", "render_reference": "reference"}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES.get(name, 'frames')}", __name__), name)
