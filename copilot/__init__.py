"""PaintCopilot's four workflows and its desktop studio. Names load on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .files import load_reference, save_painting
    from .workflows import Copilot

__all__ = ["Copilot", "load_reference", "save_painting"]
_HOMES = {"Copilot": "workflows"}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES.get(name, 'files')}", __name__), name)
