"""A model ready to use: its network, its card, and the VAE and brush it was trained with."""

import hashlib
import io
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..errors import UsageError
from ..renderer import Brush
from ..shards import Dataset
from ..shards.squares import to_square
from .checkpoint import Card, model_path, read_checkpoint
from .layers import Network
from .region_sampler import RegionConfig, RegionSampler
from .stroke_predictor import StrokeConfig, StrokePredictor
from .target_predictor import TargetConfig, TargetPredictor
from .vae import Vae

NETWORKS: dict[str, tuple[Any, Any]] = {
    "target": (TargetPredictor, TargetConfig),
    "stroke": (StrokePredictor, StrokeConfig),
    "region": (RegionSampler, RegionConfig),
}


@dataclass(frozen=True, eq=False)
class Trained:
    network: Any  # a TargetPredictor, StrokePredictor or RegionSampler
    card: Card
    brush: Brush
    seen: frozenset[int] = field(repr=False)  # the `marks` of the training portraits
    given_vae: Vae | None = None

    @property
    def device(self) -> torch.device:
        return next(self.network.parameters()).device

    @cached_property
    def vae(self) -> Vae:
        if self.card.vae is None:
            raise UsageError(f"the {self.card.model} model uses no VAE")
        vae = self.given_vae or Vae(self.card.vae, self.device)
        if vae.digest != self.card.vae_digest:
            raise UsageError(f"{vae.name} is not the VAE that the {self.card.model} model was trained with")
        return vae

    def latent(self, canvas: np.ndarray) -> Tensor:
        """A uint8 [H,W,3] canvas of any shape -> [1,4,s,s], as in training."""
        vae = self.vae
        return torch.from_numpy(vae.encode(to_square(canvas, self.card.size or 0)[None])).to(self.device)

    def has_seen(self, dataset: Dataset) -> list[bool]:
        return [not self.seen.isdisjoint(pair) for pair in marks(dataset).tolist()]


def build_network(card: Card) -> Network:
    network, config = NETWORKS[card.model]
    return network(config(**card.config))


def marks(dataset: Dataset) -> Tensor:
    """int64 [samples,2]. A portrait is recognised in another dataset by its source or by its pixels."""

    def mark(text: str) -> int:
        return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8], signed=True)

    pairs = zip(dataset.column("source"), dataset.keys, strict=True)
    return torch.tensor([[mark(source), mark(dataset.checksum(key, "target.png"))] for source, key in pairs])


def load_model(
    folder: str | Path, model: str, device: torch.device | str = "cpu", vae: Vae | None = None
) -> Trained:
    """The target, stroke or region model of a MODELS folder. Pass `vae` to share one between models."""
    if model not in NETWORKS:
        raise UsageError(f"there is no model {model!r}; choose from {', '.join(NETWORKS)}")
    if not (path := model_path(folder, model)).is_file():
        raise UsageError(f"{folder} has no {model} model; run `impasto train {model} DATASET -o {folder}`")
    card, groups = read_checkpoint(path, ["network", "data"])
    try:
        network = build_network(card)
        network.load_state_dict(groups["network"])
        tip, seen = groups["data"].get("tip_png"), groups["data"]["marks"]
    except (RuntimeError, TypeError, KeyError) as error:
        raise UsageError(f"{path} is damaged: its weights do not fit its card") from error
    brush = Brush.of(card.brush) if tip is None else Brush.from_png(io.BytesIO(tip.numpy().tobytes()))
    return Trained(network.to(device).eval(), card, brush, frozenset(seen.flatten().tolist()), vae)
