"""A target and its guide maps to ordered, fitted strokes. docs/method.md explains both recipes."""

from .fit import fit
from .metrics import METRIC_NAMES, measure
from .subject import Fitted, Subject

__all__ = ["METRIC_NAMES", "Fitted", "Subject", "fit", "measure"]
