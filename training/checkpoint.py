"""A model's file: safetensors with its weights, its optimiser's state, and a card of how it was made."""

import json
from collections.abc import Collection
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from ..errors import UsageError
from ..shards import Dataset, Store

FORMAT_VERSION = 1
Groups = dict[str, dict[str, Tensor]]  # tensors by the first part of their name, then by the rest


@dataclass(frozen=True, kw_only=True)
class Card:
    model: str
    config: dict[str, Any]  # the network's
    brush: str
    tip: str | None  # a digest
    color_space: str
    labels: list[str]
    size: int | None  # this and the next three are None for the Region Sampler, which sees no canvas
    canvases: int | None
    vae: str | None
    vae_digest: str | None
    dataset: str  # a digest of the training samples
    portraits: int
    preset: str
    seed: int
    batch_size: int
    learning_rate: float
    weight_decay: float
    steps: int
    step: int = 0

    def check_brush(self, dataset: Dataset, name: str) -> None:
        """Refuses a dataset whose strokes mean something other than this model's."""
        color_space = dataset[0].info["color_space"]
        if dataset.brush.name != self.brush:
            difference = f"the {self.brush} brush, and {dataset.store.url} has the {dataset.brush.name} brush"
        elif dataset.tip_digest != self.tip:
            difference = f"another brush tip than that of {dataset.store.url}"
        elif color_space != self.color_space:
            difference = (
                f"{self.color_space} colours, and {dataset.store.url} has {color_space} (another --recipe)"
            )
        else:
            return
        raise UsageError(f"{name} was trained on {difference}")


def model_path(folder: str | Path, model: str) -> Path:
    return Path(folder).expanduser() / f"{model}.safetensors"


def write_checkpoint(path: Path, card: Card, groups: Groups) -> None:
    tensors = {
        f"{group}.{name}": tensor.detach().cpu().contiguous()
        for group, members in groups.items()
        for name, tensor in members.items()
    }
    metadata = {"format_version": str(FORMAT_VERSION), "impasto": json.dumps(asdict(card))}
    Store(path.parent).write(path.name, save(tensors, metadata))


def read_checkpoint(path: Path, wanted: Collection[str] = ()) -> tuple[Card, Groups]:
    groups: Groups = {group: {} for group in wanted}
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            if "impasto" not in metadata:
                raise UsageError(f"{path} was not written by `impasto train`")
            if (version := metadata.get("format_version")) != str(FORMAT_VERSION):
                raise UsageError(
                    f"{path} has format version {version}, and this Impasto reads {FORMAT_VERSION}"
                )
            for key in file.keys():  # noqa: SIM118 (not a dict)
                group, _, name = key.partition(".")
                if group in groups:
                    groups[group][name] = file.get_tensor(key).clone()
    except SafetensorError as error:
        raise UsageError(f"{path} is damaged: {error}") from error
    try:
        card = Card(**json.loads(metadata["impasto"]))
    except (ValueError, TypeError) as error:
        raise UsageError(f"{path} is damaged: its card is unreadable") from error
    if path != model_path(path.parent, card.model):
        raise UsageError(f"{path} holds a {card.model} model, not a {path.stem} model")
    return card, groups
