"""Tells an input that has moved from another picture that reuses its file name and its manifest id.

Both have the key of a sample that is already planned. The second would never be painted.
"""

import os
from collections.abc import Iterable
from urllib.parse import urlsplit

from ..errors import UsageError
from .keys import base_of
from .locations import is_web
from .records import Input, Task


class Moves:
    def __init__(self, planned: Iterable[Task]) -> None:
        self._earlier = {
            base_of(task.key): (task.input.source, _summary(task.input))
            for task in planned
            if task.input.id is not None
        }

    def check(self, base: str, item: Input) -> None:
        """Raises `UsageError` unless `item` can be the input that was planned under the key `base`."""
        source, summary = self._earlier.get(base, (item.source, 0))
        if source == item.source:
            return
        held_in = source if item.member is None else source.rpartition("#")[0]
        comparable = os.path.isfile(held_in) and os.path.isfile(item.location)
        if comparable and (item.member is None or not item.metadata):
            same = os.path.getsize(held_in) == os.path.getsize(item.location)
        elif is_web(source) and is_web(item.source) and not item.metadata:
            same = urlsplit(source).hostname == urlsplit(item.source).hostname
        else:
            same = summary == _summary(item)
        if not same:
            raise UsageError(
                f"{item.source} has the name and the id {item.id!r} of {source}, which the dataset holds, "
                "but seems to be another picture: give it another id, or leave it out if it is the same"
            )


def _summary(item: Input) -> int:
    """A hash, since a million rows of metadata take room. It leaves out addresses, which move too."""
    cells = {name: str(value) for name, value in item.metadata.items()}
    return hash(frozenset((name, text) for name, text in cells.items() if "://" not in text))
