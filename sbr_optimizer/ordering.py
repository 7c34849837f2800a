"""Where a stroke belongs in the sequence: by pass, then by region, then from large to small."""

import torch
from torch import Tensor

from .batch import Batch
from .subject import FIRST_FACE_LABEL, LABEL_COUNT

PASS_ENDS = (0.22, 0.6)  # shares of the strokes at which blocking in, and then the forms, are done
FACE_SCALE = 1.6  # a stroke on the face joins the pass of one this much larger elsewhere


class Ordering:
    """Sizes and labels are [B,N]. Without passes, everything is one pass."""

    def __init__(self, batch: Batch, passes: bool) -> None:
        self._passes = passes
        self._ends = (batch.counts * batch.tensor(PASS_ENDS)).long()
        self._cuts = torch.zeros_like(self._ends, dtype=torch.float32)[:, None]  # [B,1,2] sizes

    def divide(self, sizes: Tensor, labels: Tensor) -> None:
        """Moves the sizes that divide the passes, so that each holds its share of these strokes."""
        if self._passes:
            self._cuts = (
                _prominence(sizes, labels).sort(descending=True).values.gather(1, self._ends)[:, None]
            )

    def groups(self, sizes: Tensor, labels: Tensor) -> Tensor:
        """A number for each region of each pass, rising in painting order."""
        if not self._passes:
            return labels
        return labels + LABEL_COUNT * (_prominence(sizes, labels)[..., None] <= self._cuts).sum(-1)

    def __call__(self, sizes: Tensor, labels: Tensor) -> Tensor:
        """Indices, first stroke first."""
        return self.groups(sizes, labels).add(sizes, alpha=-0.5).argsort(dim=1, stable=True)


def _prominence(sizes: Tensor, labels: Tensor) -> Tensor:
    return torch.where(labels >= FIRST_FACE_LABEL, sizes * FACE_SCALE, sizes)
