"""A job's YAML file: the flags' names as keys, plus `inputs` and `output`."""

import os
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import yaml

from ..errors import UsageError
from .options import convert, reject_unknown
from .settings import SETTINGS_CLASSES

_NOTHING = ("", "~", "null")


def read_config(path: str | os.PathLike[str], classes: Sequence[type] = SETTINGS_CLASSES) -> dict[str, Any]:
    """The file's settings, checked, under their Python names."""
    try:
        with open(path, "rb") as file:
            # As a tree of text: YAML's own typing reads 010 as eight and drops a repeated key in silence.
            return _settings_of(yaml.compose(file, yaml.BaseLoader), classes)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except (yaml.YAMLError, UsageError) as error:
        raise UsageError(f"{path}: {' '.join(str(error).split())}") from None


def _settings_of(document: yaml.Node | None, classes: Sequence[type]) -> dict[str, Any]:
    if document is None:
        return {}
    if not isinstance(document, yaml.MappingNode):
        raise UsageError("expected lines of the form 'setting: value'")
    values: dict[str, Any] = {}
    for key, node in document.value:
        name = str(key.value).strip().lower().lstrip("-").replace("-", "_").replace(" ", "_")
        items = node.value if isinstance(node, yaml.SequenceNode) else [node]
        if name in values:
            raise UsageError(f"line {key.start_mark.line + 1} sets {name} a second time")
        if not all(isinstance(item, yaml.ScalarNode) for item in items):
            raise UsageError(f"line {key.start_mark.line + 1}: {name} takes a value or a list of values")
        texts = [item.value for item in items if item.value.lower() not in _NOTHING]
        values[name] = texts if name == "inputs" or len(texts) > 1 else next(iter(texts), None)
    reject_unknown(values, classes, also=("inputs", "output"))
    for name, value in values.items():
        if value is None and name == "background":
            raise UsageError("background has no value; put a colour that starts with # in quotes")
    values = {name: value for name, value in values.items() if value is not None}
    for declared in (f for settings_class in classes for f in fields(settings_class)):
        if declared.name in values:
            values[declared.name] = convert(declared, values[declared.name])
    return values
