"""What a user may say about a training run. Imports nothing heavy, since the flags come from here."""

from dataclasses import dataclass, field
from typing import Any

MODELS = ("target", "stroke", "region")


def _option(default: Any, help: str, **metadata: Any) -> Any:
    return field(default=default, metadata={"help": help, **metadata})


@dataclass(frozen=True, kw_only=True)
class RunSettings:
    """Shared by training and evaluation."""

    seed: int = _option(0, "seed of everything random", limits=(0, 2**31 - 1))
    exclude: str | None = _option(None, "list of keys to leave out", location=True)
    device: str = _option("auto", "where to run", choices=("auto", "cpu", "cuda"))
    vae: str | None = _option(
        None, "the VAE's repository or folder (default: the model's own, or stabilityai/sd-vae-ft-mse)"
    )
    latent_cache: str | None = _option(
        None, "folder for encoded canvases (default: ~/.cache/impasto/latents)", location=True
    )


@dataclass(frozen=True, kw_only=True)
class TrainSettings(RunSettings):
    """None takes the preset's value."""

    preset: str = _option("cpu", "size of the model and the run", choices=("cpu", "paper"))
    steps: int | None = _option(None, "optimiser steps; more than before trains on", limits=(1, 10**9))
    batch_size: int | None = _option(None, "examples a step, over all processes", limits=(1, 65536))
    learning_rate: float | None = _option(None, "peak learning rate", limits=(1e-8, 1))
    size: int | None = _option(None, "canvas size in pixels, a multiple of 16", limits=(16, 2048))
    canvases: int | None = _option(None, "canvases to encode for each portrait", limits=(2, 20001))
    precision: str = _option(
        "auto",
        "mixed precision; auto is bf16 where the hardware has it",
        choices=("auto", "no", "bf16", "fp16"),
    )
    workers: int | None = _option(None, "loader processes for each training process", limits=(0, 256))
    checkpoint_every: int | None = _option(None, "steps between checkpoints", limits=(1, 10**9))
    restart: bool = _option(False, "replace the model in MODELS instead of resuming it")


@dataclass(frozen=True, kw_only=True)
class EvaluateSettings(RunSettings):
    split: str | None = _option(None, "a split, or all (default: test, else validation, else all)")
    only: str | None = _option(None, "evaluate this model alone", choices=MODELS)
    portraits: int = _option(100, "the most portraits to evaluate on", limits=(1, 10**6))
    lpips: bool = _option(True, "measure LPIPS, which downloads VGG-16 (550 MB) once; on by default")
