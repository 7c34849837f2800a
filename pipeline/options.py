"""How a dataclass field becomes a flag, a YAML key and a keyword argument.

A field's metadata holds its `help`, and may hold `choices`, `metavar`, `parse` (text to value),
`show` (value to text), `limits` (lowest, highest) and `location`, which marks a setting that says
where something is rather than what it is. Flags, YAML values and keyword arguments all pass through
`convert`, so they accept the same spellings and fail with the same message.
"""

import difflib
import os
import typing
from collections.abc import Iterable, Mapping
from dataclasses import Field, field, fields
from typing import Any, TypeVar

from ..errors import UsageError

T = TypeVar("T")

_TRUTH = {
    "true": True,
    "yes": True,
    "on": True,
    "1": True,
    "false": False,
    "no": False,
    "off": False,
    "0": False,
}


def option(default: T, help: str, **metadata: Any) -> T:
    return field(default=default, metadata={"help": help, **metadata})


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def show(declared: Field[Any], value: Any) -> str:
    """A value as one would type it."""
    if value is None:
        return "none"
    if isinstance(value, bool):
        return "on" if value else "off"
    return declared.metadata.get("show", str)(value)


def convert(declared: Field[Any], value: Any) -> Any:
    """The field's value from what a user gave, as text or as a Python value."""
    kinds = typing.get_args(declared.type) or (declared.type,)
    if value is None and type(None) in kinds:
        return None
    if isinstance(value, list | tuple) and "parse" in declared.metadata:
        value = ",".join(map(str, value))
    text = os.fspath(value) if isinstance(value, os.PathLike) else str(value).strip()
    try:
        return _parse(declared.metadata, kinds[0], text)
    except ValueError as error:
        raise UsageError(f"{flag(declared.name)} must be {error}, not {text!r}") from None


def _parse(metadata: Mapping[str, Any], kind: Any, text: str) -> Any:
    """Raises ValueError with a description of what would have been right."""
    if "parse" in metadata:
        return metadata["parse"](text)
    if "choices" in metadata:
        if text.lower() not in metadata["choices"]:
            raise ValueError("one of " + ", ".join(metadata["choices"]))
        return text.lower()
    if kind is bool:
        if text.lower() not in _TRUTH:
            raise ValueError("true or false")
        return _TRUTH[text.lower()]
    if kind is str:
        if not text:
            raise ValueError("a name")
        return text
    low, high = metadata["limits"]
    wanted = ValueError(f"a {'whole ' if kind is int else ''}number from {low} to {high}")
    try:
        number = kind(text.removesuffix(".0"))
    except ValueError:
        raise wanted from None
    if not low <= number <= high:
        raise wanted
    return number


def build(settings_class: type[T], values: Mapping[str, Any]) -> T:
    """An instance from those of `values` that are its fields."""
    declared = fields(typing.cast(Any, settings_class))
    return settings_class(**{f.name: convert(f, values[f.name]) for f in declared if f.name in values})


def reject_unknown(names: Iterable[str], classes: Iterable[type], also: Iterable[str] = ()) -> None:
    known = [f.name for settings_class in classes for f in fields(settings_class)] + list(also)
    for name in names:
        if name not in known:
            near = difflib.get_close_matches(name, known, n=1)
            raise UsageError(f"unknown setting {name!r}" + (f"; did you mean {near[0]!r}?" if near else ""))


def describe(settings: Any) -> dict[str, Any]:
    """The settings that decide a dataset's content, as JSON values."""
    values = {f.name: getattr(settings, f.name) for f in fields(settings) if not f.metadata.get("location")}
    return {name: list(value) if isinstance(value, tuple) else value for name, value in values.items()}
