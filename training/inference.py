"""The trained models on pictures and paintings, rather than on latents and boxes."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from PIL import Image
from scipy import ndimage

from ..errors import UsageError
from ..renderer.painting import Painting
from ..renderer.strokes import canonical
from ..shards.boxes import from_box
from ..shards.squares import scaled_shape
from .trained import Trained

CHANGE_BLUR = 1 / 32  # of the longer side
CHANGE_LEVELS = 20  # of 255; a prediction that differs by less is mostly the VAE's loss of detail


@torch.no_grad()
def predict_target(model: Trained, canvas: np.ndarray, keep_detail: bool = True) -> np.ndarray:
    """A uint8 [H,W,3] canvas -> the portrait it is heading for, in the same shape.

    Without `keep_detail`, the decoded latent alone, with the model's size as its longer side.
    """
    _require(model, "target")
    [square] = model.vae.decode(model.network.predict(model.latent(canvas)).float().cpu().numpy())
    height, width = scaled_shape(canvas.shape, len(square))
    return blended(canvas, square[:height, :width]) if keep_detail else square[:height, :width]


def blended(canvas: np.ndarray, prediction: np.ndarray) -> np.ndarray:
    """The prediction where it changes the canvas's colours, and elsewhere the canvas's own sharper pixels."""
    change = prediction - _resized(canvas, prediction).astype(np.float32)
    change = ndimage.gaussian_filter(change, CHANGE_BLUR * max(change.shape[:2]), axes=(0, 1))
    share = 255 * (1 - np.exp(-np.square(change / CHANGE_LEVELS).mean(-1)))
    over, mask = (Image.fromarray(_resized(x, canvas)) for x in (prediction, share.round().astype(np.uint8)))
    return np.array(Image.composite(over, Image.fromarray(canvas), mask))


def _resized(image: np.ndarray, like: np.ndarray) -> np.ndarray:
    return np.asarray(Image.fromarray(image).resize(like.shape[1::-1], Image.Resampling.LANCZOS))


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
