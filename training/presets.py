"""The two presets. The paper gives its optimisation (section 4.4) but not its networks' sizes."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Preset:
    network: dict[str, Any]  # the fields of the model's config that do not come from the dataset
    batch_size: int
    learning_rate: float
    weight_decay: float
    size: int  # at most; never more than the dataset's own
    canvases: int | None  # encoded for each portrait; None for all
    checkpoint_every: int
    workers: int
    steps: int | None = None
    epochs: int = 0  # counts when there are no steps


def paper(model: str) -> Preset:
    transformer = {"width": 512, "depth": 8, "heads": 8}
    network, epochs, batch_size, learning_rate = {
        "target": (transformer, 500, 256, 1e-4),
        "stroke": (transformer | {"head_width": 512, "head_depth": 4, "canvas_cells": 16}, 500, 512, 1e-4),
        "region": ({"width": 256, "depth": 4, "heads": 8, "latent": 48}, 5000, 128, 1e-3),
    }[model]
    return Preset(
        network=network,
        epochs=epochs,
        batch_size=batch_size,
        learning_rate=learning_rate,
        weight_decay=0.01,
        size=512,
        canvases=None,
        checkpoint_every=1000,
        workers=4,
    )


def cpu(model: str) -> Preset:
    """Sized for a hundred or so portraits, which a larger network or a longer run would learn by heart."""
    transformer = {"width": 64, "depth": 2, "heads": 2, "mlp_ratio": 2}
    head = {"head_width": 128, "head_depth": 3, "canvas_cells": 4, "canvas_dropout": 0.3, "draws": 24}
    network, steps, batch_size = {
        "target": (transformer | {"width": 96, "depth": 4, "heads": 3, "shift": 2}, 2500, 16),
        "stroke": (transformer | head, 2500, 32),
        "region": (transformer | {"latent": 32}, 2000, 32),
    }[model]
    return Preset(
        network=network,
        steps=steps,
        batch_size=batch_size,
        learning_rate=2e-3,
        weight_decay=0.1,
        size=128,
        canvases=10,
        checkpoint_every=250,
        workers=0,
    )


PRESETS = {"cpu": cpu, "paper": paper}
