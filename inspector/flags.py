"""The flagged samples, kept as an exclusion list that `open_dataset` takes."""

import os
import threading

from ..shards import Store
from ..shards.exclusions import amend_exclusions, parse_exclusions

DEFAULT_NAME = "flagged.txt"


class Flags:
    """The file is read at every use, so that edits made to it by hand are neither missed nor lost."""

    def __init__(self, dataset: Store, path: str | None = None) -> None:
        folder, self.name = os.path.split(path) if path else (dataset, DEFAULT_NAME)
        self.store = Store(folder)
        self.location = f"{self.store.url}/{self.name}"
        self._lock = threading.Lock()

    def read(self) -> bytes:
        try:
            return self.store.read(self.name)
        except FileNotFoundError:
            return b""

    def keys(self) -> set[str]:
        return parse_exclusions(self.read(), self.location)

    def set(self, key: str, flagged: bool) -> None:
        with self._lock:
            self.store.write(self.name, amend_exclusions(self.read(), self.location, key, flagged))
