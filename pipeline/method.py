"""All that a job knows about how an input becomes a sample."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from ..shards import Record
from .records import Input, Task


class Maker(Protocol):
    """Lives on a worker, with its models loaded. Any step may raise `Skipped` or `Failed`."""

    metrics: Sequence[str]  # the columns that its records fill
    steps: Sequence[str]  # and their timings

    def load(self, item: Input) -> Any:
        """Read one input. Called from several threads on a GPU worker."""
        ...

    def make(self, batch: Sequence[tuple[Any, int]]) -> Sequence[Any]:
        """Do the device's work on loaded inputs, each with its variant."""
        ...

    def record(self, task: Task, made: Any) -> Record:
        """Encode one result. Called from several threads on a GPU worker."""
        ...

    def check(self) -> None:
        """Run on a tiny input of its own, which compiles what is needed and proves the worker sound."""
        ...


class Method(Protocol):
    """Lives on the driver, is sent to the workers, and loads no model."""

    kind: str
    labels: Sequence[str]
    timeout: float  # seconds after which one input counts as hung
    memory: float  # bytes that a worker needs
    settings: Mapping[str, Any]  # what decides the samples, for dataset.json
    files: Mapping[str, bytes]  # to lie beside the shards
    locations: Sequence[str]  # what workers must reach besides the inputs
    max_megapixels: float

    def prepare(self) -> Mapping[str, Any]:
        """Make sure that the models can be had, and describe them."""
        ...

    def start(self, device: str) -> Maker: ...
