"""PaintCopilot's three models, their trainer and their evaluation. Names load on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .evaluation import evaluate
    from .inference import continue_painting, fill_region, predict_target
    from .trained import Trained, load_model
    from .trainer import train

__all__ = ["Trained", "continue_painting", "evaluate", "fill_region", "load_model", "predict_target", "train"]
_HOMES = {"Trained": "trained", "load_model": "trained", "evaluate": "evaluation", "train": "trainer"}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES.get(name, 'inference')}", __name__), name)
