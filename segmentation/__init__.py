"""Portrait -> 15 region labels. Only the names load here; the modules that run models are heavy."""

from .labels import LABELS, PALETTE, Label

__all__ = ["LABELS", "PALETTE", "Label"]
