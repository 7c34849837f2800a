"""Whether JSON that was read has the fields that its readers take for granted."""

from collections.abc import Mapping
from typing import Any


def misfit(document: Mapping[str, Any], shape: Mapping[str, Any]) -> str | None:
    """The first field that lacks its shape: a type, a range, a test, `[shape]`, or a mapping of fields."""
    return next(
        (name for name in shape if name not in document or not _fits(document[name], shape[name])), None
    )


def _fits(value: Any, shape: Any) -> bool:
    if isinstance(shape, dict):
        return isinstance(value, dict) and not misfit(value, shape)
    if isinstance(shape, list):
        return isinstance(value, list) and all(_fits(item, shape[0]) for item in value)
    if isinstance(shape, range):
        return type(value) is int and value in shape
    return isinstance(value, shape) if isinstance(shape, type) else shape(value)
