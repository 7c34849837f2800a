"""Strokes to canvases. docs/renderer.md has the conventions and the maths."""

from .autograd import render
from .brush import BRUSH_NAMES, Brush
from .frames import Easel, Frame, render_image, replay
from .reference import render_reference

__all__ = ["BRUSH_NAMES", "Brush", "Easel", "Frame", "render", "render_image", "render_reference", "replay"]
