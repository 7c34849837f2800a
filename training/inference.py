"""The trained models on pictures and paintings, rather than on latents and boxes."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from ..errors import UsageError
from ..renderer.painting import Painting
from ..renderer.strokes import canonical
from ..shards.boxes import from_box
from ..shards.squares import scaled_shape, to_square
from .trained import Trained


@torch.no_grad()
def predict_target(model: Trained, canvas: np.ndarray, keep_detail: bool = False) -> np.ndarray:
    """A uint8 [H,W,3] canvas -> the portrait it is heading for, with the model's size as its longer side.

    `keep_detail` spares the canvas the VAE's losses, for a second pass through the decoder.
    """
    _require(model, "target")
    latent = model.latent(canvas)
    [square] = model.vae.decode(model.network.predict(latent).float().cpu().numpy())
    if keep_detail:
        square = over_canvas(
            to_square(canvas, len(square)), model.vae.decode(latent.cpu().numpy())[0], square
        )
    height, width = scaled_shape(canvas.shape, len(square))
    return square[:height, :width]


def over_canvas(canvas: np.ndarray, decoded_canvas: np.ndarray, decoded_prediction: np.ndarray) -> np.ndarray:
    """The canvas's own pixels, plus the change that the model made to the VAE's picture of them."""
    return (canvas.astype(np.int16) + decoded_prediction - decoded_canvas).clip(0, 255).astype(np.uint8)


def continue_painting(
    model: Trained, painting: Painting, count: int, seed: int = 0, refresh: int = 40, temperature: float = 1.0
) -> Painting:
    """`painting` with `count` more strokes, unrefined. The canvas is encoded anew every `refresh` strokes."""
    _require(model, "stroke")
    if (painting.brush.name, painting.color_space) != (model.card.brush, model.card.color_space):
        raise UsageError(
            f"the model knows the {model.card.brush} brush in {model.card.color_space}, "
            f"and the painting has the {painting.brush.name} brush in {painting.color_space}"
        )
    if count < 0 or refresh < 1 or not 0 <= temperature < math.inf:
        raise UsageError("the count and the temperature must be at least 0, and refresh at least 1")
    generator = torch.Generator().manual_seed(seed)
    for done in range(0, count, refresh):
        latent, strokes = (
            model.latent(painting.image()),
            torch.tensor(painting.strokes).to(model.device)[None],
        )
        for _ in range(min(refresh, count - done)):
            stroke = model.network.sample(latent, strokes, temperature=temperature, generator=generator)
            strokes = torch.cat([strokes, stroke], 1)
        painting = replace(painting, strokes=strokes[0].cpu().numpy(), labels=None)
    return painting


def fill_region(
    model: Trained, label: str, box: Sequence[float] | np.ndarray, count: int | None = None, seed: int = 0
) -> np.ndarray:
    """float32 [count,8] strokes for a box (left, top, right, bottom); by default the label's usual count."""
    _require(model, "region")
    network, box = model.network, np.asarray(box, np.float32)
    known = [name for name, length in zip(model.card.labels, network.typical_lengths, strict=True) if length]
    if label not in known:
        raise UsageError(f"the model has learnt no region {label!r}; choose from {', '.join(known)}")
    if count is not None and not 1 <= count <= network.config.max_strokes:
        raise UsageError(f"a region takes 1 to {network.config.max_strokes} strokes, not {count}")
    if box.shape != (4,) or not (box[2:] > box[:2]).all():
        raise UsageError("a box is (left, top, right, bottom), with some width and height")
    [local] = network.sample(model.card.labels.index(label), 1, count, torch.Generator().manual_seed(seed))
    return canonical(
        torch.from_numpy(from_box(local.cpu().numpy(), box, model.card.brush)), model.brush
    ).numpy()


def _require(model: Trained, kind: str) -> None:
    if model.card.model != kind:
        raise UsageError(f"this needs the {kind} model, not the {model.card.model} model")
