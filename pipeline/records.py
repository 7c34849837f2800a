"""What flows through a job: an input as it was found, and the task of making one sample from it."""

from dataclasses import dataclass, field
from typing import Any

from ..shards import Record
from .locations import file_name, without_secrets
from .outcomes import Rejected

MAP_KINDS = ("regions", "normals", "attention")


@dataclass(kw_only=True)
class Input:
    location: str  # the image's file, or the tar or Parquet file that holds it
    member: str | None = None  # its name in a tar, or its row in a table
    name: str | None = None  # its own file name, if that is not the location's
    span: tuple[int, int] | None = None  # offset and size in a tar
    column: str | None = None  # in a Parquet file
    id: str | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    maps: dict[str, str] = field(default_factory=dict)  # locations of the user's own guide maps
    problem: str | None = None  # why it has failed already

    @property
    def source(self) -> str:
        location = without_secrets(self.location)
        return location if self.member is None else f"{location}#{self.member}"

    @property
    def stem(self) -> str:
        name = file_name(self.name or self.location)
        return name.rpartition(".")[0] or name


@dataclass(frozen=True, kw_only=True)
class Task:
    shard: int
    index: int  # in the shard
    split: str
    key: str
    variant: int
    input: Input

    def rejected(self, why: Rejected, timings: dict[str, float] | None = None) -> Record:
        return Record(
            key=self.key,
            source=self.input.source,
            status=why.status,
            reason=without_secrets(" ".join(str(why).split()))[:500],
            variant=self.variant,
            metadata=self.input.metadata,
            timings=timings or {},
        )
