"""A run's TensorBoard log: its curves, the validation loss, and sample pictures."""

import itertools
import sys
from pathlib import Path
from typing import Self

import torch
from tensorboardX import SummaryWriter

from ..shards import Dataset
from ..shards.stream import Stream
from ..shards.tasks import Task
from .pictures import roll_outs
from .trained import Trained

POINTS = 2000  # on a curve, at most
PICTURES = 2  # in a run; each costs several passes through the VAE
VALIDATION_EXAMPLES, _BATCH = 512, 64


class Monitor:
    def __init__(self, folder: Path, model: Trained, data: Dataset, validation: Task | None) -> None:
        card = model.card
        self._model, self._shown = model, validation.dataset if validation else data
        self._reviewed, self._recent = card.step, []
        self._batches = []
        if validation:
            stream = Stream(validation, rank=0, world_size=1, buffer=VALIDATION_EXAMPLES)
            count = -(-min(len(stream), VALIDATION_EXAMPLES) // _BATCH)
            self._batches = list(itertools.islice(stream.batches(min(len(stream), _BATCH)), count))
        # TensorBoard drops what a killed run logged after its last checkpoint. The path is absolute
        # because the writer takes a name such as "s3:x" for an object store's.
        self._writer = SummaryWriter(str(folder.absolute() / "logs" / card.model), purge_step=card.step + 1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._writer.close()

    def log(self, step: int, values: dict[str, float]) -> None:
        self._recent.append(values["loss"])
        if step % -(-self._model.card.steps // POINTS) == 0:
            for name, value in values.items():
                self._writer.add_scalar(f"train/{name}", value, step)

    @torch.no_grad()
    def review(self, step: int) -> None:
        model, steps = self._model, self._model.card.steps
        line = f"step {step:,} of {steps:,}: loss {sum(self._recent) / len(self._recent):.4f}"
        model.network.eval()
        if self._batches:
            torch.manual_seed(0)  # the same noise every time, so that the curve shows only the model
            batches = (
                {name: rows.to(model.device) for name, rows in batch.items()} for batch in self._batches
            )
            loss = sum(model.network(batch, step / steps)["loss"].item() for batch in batches) / len(
                self._batches
            )
            self._writer.add_scalar("validation/loss", loss, step)
            line += f", validation {loss:.4f}"
        if PICTURES * step // steps > PICTURES * self._reviewed // steps:
            picture = roll_outs(model, self._shown, self._shown.keys[:2])
            self._writer.add_image("samples", picture, step, dataformats="HWC")
        model.network.train()
        self._writer.flush()
        self._reviewed, self._recent = step, []
        if not sys.stderr.isatty():  # where there is no progress bar
            print(line, file=sys.stderr)
