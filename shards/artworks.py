"""Encode one sketched and painted picture as the members of a sample."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..sketch_paint.easel import Easel
from ..sketch_paint.pacing import stored_steps
from ..sketch_paint.strokes import Artwork
from ..sketch_paint.svg_writer import to_svg
from .encoding import npy, painted_record
from .kinds import MEMBERS, SKETCH_PAINT
from .png import encode_animation, encode_png
from .record import Record


def encode_artwork(
    *,
    key: str,
    source: str,
    split: str,
    crop: Sequence[float],
    target: np.ndarray,  # uint8 [H,W,3]
    artwork: Artwork,
    easel: Easel,  # the artwork's
    metrics: Mapping[str, float | None],
    variant: int = 0,
    metadata: Mapping[str, Any] | None = None,
) -> Record:
    steps, sketched = stored_steps(artwork), artwork.sketch_count
    sketch = encode_png(easel.image_after(sketched))
    canvases, final = encode_animation(lambda: easel.frames(steps.tolist()))
    members = (
        npy(artwork.strokes.paths.astype("<f4")),
        npy(artwork.strokes.segments.astype("<f4")),
        npy(steps),
        to_svg(artwork).encode(),
        canvases,
        encode_png(target),
        encode_png(final),
        sketch,
    )
    facts = {
        "width": artwork.width,
        "height": artwork.height,
        "num_strokes": len(artwork),
        "background": [float(channel) for channel in artwork.background],
        "color_space": "srgb",
    }
    return painted_record(
        {"key": key, "source": source, "split": split, "variant": variant, **facts},
        crop,
        metrics,
        metadata,
        [sketched, len(artwork) - sketched],
        dict(zip(MEMBERS[SKETCH_PAINT][1:], members, strict=True)),
    )
