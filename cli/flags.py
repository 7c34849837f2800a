"""A command's flags, from the fields of a settings dataclass."""

import argparse
from collections.abc import Collection
from dataclasses import fields
from typing import Any

from ..pipeline.options import flag, show

_PREFIX = "setting_"


def add_flags(
    parser: argparse._ActionsContainer, settings_class: type, only: Collection[str] | None = None
) -> None:
    """Values stay text, and a flag that is not typed stays absent, so that a config file can supply it."""
    for declared in fields(settings_class):
        if only is not None and declared.name not in only:
            continue
        metadata, text = declared.metadata, declared.metadata["help"]
        options: dict[str, Any] = {"dest": _PREFIX + declared.name, "default": argparse.SUPPRESS}
        if declared.type is bool:
            options["action"] = argparse.BooleanOptionalAction
        else:
            kind = "N" if "limits" in metadata else "PATH" if metadata.get("location") else "NAME"
            options["metavar"] = metadata.get("metavar") or "|".join(metadata.get("choices", ())) or kind
            if declared.default is not None:
                text += f" (default: {show(declared, declared.default)})"
        parser.add_argument(flag(declared.name), help=text.replace("%", "%%"), **options)


def given(args: argparse.Namespace) -> dict[str, Any]:
    """The settings that the user typed."""
    return {
        name.removeprefix(_PREFIX): value for name, value in vars(args).items() if name.startswith(_PREFIX)
    }
