"""The batch job, and one portrait's way through the product. Names load on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api import generate, sketch_paint
    from .outcomes import JobError
    from .painter import Painted, paint
    from .status import Status, read_status

__all__ = ["JobError", "Painted", "Status", "generate", "paint", "read_status", "sketch_paint"]

_MODULES = {
    "generate": "api",
    "sketch_paint": "api",
    "JobError": "outcomes",
    "Painted": "painter",
    "paint": "painter",
    "Status": "status",
    "read_status": "status",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)
