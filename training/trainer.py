"""One training loop for the three models, on Accelerate.

A step's batch, noise and learning rate depend only on the seed, the step and the rank. So a checkpoint
needs no generator's state, and a resumed run repeats the loss curve of one that was never stopped.
"""

import atexit
import math
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator, InitProcessGroupKwargs
from filelock import FileLock, Timeout
from tqdm import tqdm

from ..errors import UsageError
from ..shards import Dataset
from ..shards.stream import Stream
from .checkpoint import Card, Groups, model_path, read_checkpoint, write_checkpoint
from .feed import choose_device, of_split, open_strokes, task_for
from .monitor import Monitor
from .plan import choose_preset, plan, resumed
from .settings import TrainSettings
from .trained import Trained, build_network, marks
from .vae import DEFAULT_VAE, Vae, fast_dtype

CLIP_NORM = 1.0
WARMUP = 0.05  # share of the steps
OBSERVED_PORTRAITS = 1000  # enough for a mean
VALIDATION_PORTRAITS = 100


def train(model: str, dataset: str | Path, output: str | Path, settings: TrainSettings | None = None) -> Card:
    """Trains or resumes `output`/MODEL.safetensors. Under torchrun or `accelerate launch`, on every rank."""
    settings, folder = settings or TrainSettings(), Path(output).expanduser()
    preset = choose_preset(model, settings)
    if "://" in str(output) or folder.is_file():
        raise UsageError(f"models go into a local folder, and {output} is not one")
    everything = open_strokes(dataset, settings.exclude)
    data, validation = of_split(everything, "train"), of_split(everything, "validation")
    accelerator = _accelerator(settings)
    rank, ranks, main = accelerator.process_index, accelerator.num_processes, accelerator.is_main_process
    if not data:
        accelerator.print("The dataset has no train split, so every sample is trained on", file=sys.stderr)
        data, validation = everything, validation.only([])
    if preset.batch_size % ranks:
        raise UsageError(f"--batch-size {preset.batch_size} does not divide among {ranks} processes")
    vae = None if model == "region" else Vae(settings.vae or DEFAULT_VAE, accelerator.device)
    card, path = plan(model, data, settings, preset, vae), model_path(folder, model)

    with ExitStack() as stack:
        if main:
            stack.enter_context(_locked(path))
        card = resumed(card, folder, data, settings)
        if card.step >= card.steps:
            accelerator.print(f"{path} already has {card.step:,} steps; pass more --steps to train on")
            return read_checkpoint(path)[0]

        torch.manual_seed(card.seed)
        network = build_network(card)
        if card.step:
            accelerator.print(f"Resuming {path} at step {card.step:,}", file=sys.stderr)
            saved = read_checkpoint(path, ["network", "optimizer", "run"])[1]
            network.load_state_dict(saved["network"])
        else:
            saved = None
            network.observe(data, data.keys[:: math.ceil(len(data) / OBSERVED_PORTRAITS)])
        optimizer = _optimizer(network.to(accelerator.device), card)
        wrapped, optimizer = accelerator.prepare(network, optimizer)
        losses = _restore(saved, optimizer, accelerator) if saved else []

        trained = Trained(network, card, data.brush, frozenset(), vae)
        validation = validation.only(validation.keys[:VALIDATION_PORTRAITS])
        task = task_for(trained, data, settings.latent_cache, rank, ranks)
        held_out = task_for(trained, validation, settings.latent_cache, rank, ranks) if validation else None
        accelerator.wait_for_everyone()  # each rank has encoded a share of the latents
        stream = Stream(task, card.seed, rank=rank, world_size=ranks)
        batches = stream.batches(card.batch_size // ranks, card.step, preset.workers)
        monitor = stack.enter_context(Monitor(folder, trained, data, held_out)) if main else None
        provenance = _provenance(data)

        steps, start = range(card.step, card.steps), time.monotonic()
        bar = tqdm(steps, model, card.steps, initial=card.step, unit="step", disable=None if main else True)
        for step in stack.enter_context(bar):
            batch = {name: rows.to(accelerator.device) for name, rows in next(batches).items()}
            torch.manual_seed(int(np.random.SeedSequence([card.seed, step, rank]).generate_state(1)[0]))
            rate = card.learning_rate * schedule(step, card.steps)
            for group in optimizer.param_groups:
                group["lr"] = rate
            parts = wrapped(batch, step / card.steps)
            accelerator.backward(parts["loss"])
            accelerator.clip_grad_norm_(network.parameters(), CLIP_NORM)
            optimizer.step()
            optimizer.zero_grad()

            means: Any = accelerator.reduce(torch.stack(list(parts.values())).detach(), "mean")
            values = dict(zip(parts, means.tolist(), strict=True))
            if not math.isfinite(values["loss"]):
                raise UsageError(
                    f"the loss diverged at step {step + 1:,}; --restart with a lower --learning-rate"
                )
            losses.append(values["loss"])
            card = replace(card, step=step + 1)
            if monitor:
                bar.set_postfix_str(f"loss {values['loss']:.4f}", refresh=False)
                monitor.log(card.step, values | {"learning_rate": rate})
                if card.step % preset.checkpoint_every == 0 or card.step == card.steps:
                    state = _state(optimizer, accelerator, losses)
                    write_checkpoint(
                        path, card, {"network": network.state_dict(), "data": provenance, **state}
                    )
                    monitor.review(card.step)
        accelerator.wait_for_everyone()
        took = tqdm.format_interval(time.monotonic() - start)
        accelerator.print(f"Wrote {path}: {card.step:,} steps on {card.portraits:,} portraits, in {took}")
    return card


def schedule(step: int, steps: int) -> float:
    """The learning rate's factor: a linear warm-up, then half a cosine."""
    warmup = math.ceil(WARMUP * steps)
    if step < warmup:
        return (step + 1) / warmup
    return (1 + math.cos(math.pi * (step - warmup) / (steps - warmup))) / 2


def _accelerator(settings: TrainSettings) -> Accelerator:
    device, precision = choose_device(settings.device), settings.precision
    if precision == "auto":
        native = fast_dtype(torch.device(device)) == torch.bfloat16
        precision = "bf16" if native else "no" if device == "cpu" else "fp16"
    if (device, precision) == ("cpu", "fp16"):
        raise UsageError("--precision fp16 needs a GPU; a CPU takes bf16")
    # Ranks wait for each other's encoding, which is uneven after a resume.
    handlers: list[Any] = [InitProcessGroupKwargs(backend=None, timeout=timedelta(hours=6))]
    try:
        accelerator = Accelerator(cpu=device == "cpu", mixed_precision=precision, kwargs_handlers=handlers)
    except ValueError as error:
        if "already been initialized" not in str(error):
            raise
        raise UsageError("Accelerate keeps a process's first precision and device; start another") from error
    except NotImplementedError as error:  # GeForce 40 cards, unless `accelerate launch` has set up NCCL
        raise UsageError(str(error)) from error
    atexit.register(accelerator.state.destroy_process_group)  # no sooner: a script may train the next model
    return accelerator


def _optimizer(network: torch.nn.Module, card: Card) -> torch.optim.AdamW:
    matrices = [parameter for parameter in network.parameters() if parameter.ndim > 1]
    others = [parameter for parameter in network.parameters() if parameter.ndim <= 1]
    groups = [{"params": matrices}, {"params": others, "weight_decay": 0.0}]
    return torch.optim.AdamW(groups, card.learning_rate, weight_decay=card.weight_decay, fused=True)


def _state(optimizer: Any, accelerator: Accelerator, losses: list[float]) -> Groups:
    moments = optimizer.state_dict()["state"]
    run = {"losses": torch.tensor(losses)}
    if accelerator.scaler:
        scaler = accelerator.scaler.state_dict()
        run["scaler"] = torch.tensor([scaler["scale"], scaler["_growth_tracker"]])
    return {
        "optimizer": {
            f"{index}.{name}": value for index in moments for name, value in moments[index].items()
        },
        "run": run,
    }


def _restore(saved: Groups, optimizer: Any, accelerator: Accelerator) -> list[float]:
    """The reverse of `_state`. Returns the losses so far."""
    moments: dict[int, dict[str, torch.Tensor]] = {}
    for key, value in saved["optimizer"].items():
        index, _, name = key.partition(".")
        moments.setdefault(int(index), {})[name] = value
    optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
    if accelerator.scaler and "scaler" in saved["run"]:
        scale, growth = saved["run"]["scaler"].tolist()
        scaler = accelerator.scaler
        scaler.load_state_dict(scaler.state_dict() | {"scale": scale, "_growth_tracker": int(growth)})
    return saved["run"]["losses"].tolist()


def _provenance(dataset: Dataset) -> dict[str, torch.Tensor]:
    tip = {"tip_png": torch.tensor(list(dataset.tip_png), dtype=torch.uint8)} if dataset.tip_png else {}
    return {"marks": marks(dataset), **tip}


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(path.with_name(f".{path.stem}.lock")).acquire(timeout=0)
    except Timeout:
        raise UsageError(f"another process is training {path}") from None
    with lock:
        for partial in path.parent.glob(f".{path.name}.*.partial"):  # left by a killed run
            partial.unlink()
        yield
