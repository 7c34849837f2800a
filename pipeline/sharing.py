"""Whether another machine sees the same files as the driver."""

import socket
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version

from ..errors import UsageError
from .locations import folder_of, kind_of, without_secrets
from .plan import Plan, PlannedShard

_SAMPLES = 16


@dataclass(frozen=True)
class Probe:
    dataset: str
    marker: str  # a file that only this job can have put into the dataset
    inputs: Sequence[str]  # a few that the driver can see
    version: str = version("impasto")

    def check(self) -> None:
        """Runs on the other machine."""
        node = socket.gethostname()
        if (installed := version("impasto")) != self.version:
            raise UsageError(f"the node {node} has Impasto {installed}, and this one {self.version}")
        for location, shown in [(self.marker, self.dataset), *((place, place) for place in self.inputs)]:
            if not _is_visible(location):
                raise UsageError(
                    f"workers on {node} cannot see {without_secrets(shown)}; put inputs and output "
                    "on storage that every node reaches under the same name, such as NFS or S3"
                )


def sample_locations(plan: Plan, shards: Sequence[PlannedShard]) -> list[str]:
    """A few inputs that this machine can see, from different folders and from all through the job."""
    spread = [*shards[:: max(1, len(shards) // _SAMPLES)], shards[-1]]
    by_folder = {
        folder_of(task.input.location): task.input.location for s in spread for task in plan.tasks(s)
    }
    locations = list(by_folder.values())
    return list(filter(_is_visible, locations[:: max(1, len(locations) // _SAMPLES)]))


def _is_visible(location: str) -> bool:
    try:
        return kind_of(location) is not None
    except Exception:  # missing credentials or drivers, as each filesystem reports them
        return False
