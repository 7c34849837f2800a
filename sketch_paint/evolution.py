"""Algorithm 1: a picture to the strokes of its sketch and of its colour, in drawing order."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from .centrelines import pen_lines
from .contours import find_contours
from .drawings import copy_drawing, is_drawing, paper_color
from .easel import Easel
from .ordering import order_strokes
from .strokes import (
    CLUSTER,
    DEPTH,
    PAINT,
    REGION,
    RGB,
    SKETCH,
    STAGE,
    WIDTH,
    X0,
    Y0,
    Artwork,
    Strokes,
    rectangle,
)
from .tracing import trace_colors, trace_ink

Sketcher = Callable[[np.ndarray], np.ndarray]  # uint8 [H,W,3] to float [H,W] ink, from 0 to 1

_INK = 0.3  # the least that makes a line
_SHORTEST_LINE = 1 / 64  # of the canvas's longer side
_THINNEST_PEN, _BROADEST_PEN = 1 / 640, 1 / 320


def construct(
    image: np.ndarray,  # uint8 [H,W,3]
    *,
    shapes: Strokes | None = None,  # those that make the picture, if it came as vectors
    treat_as: str = "auto",
    lines: str = "pen",
    sketcher: Sketcher = find_contours,
    background: Sequence[float] = (1.0, 1.0, 1.0),
) -> Artwork:
    """The strokes of both stages, not yet in order. There is always one at least."""
    height, width, _ = image.shape
    canvas = Artwork(strokes=Strokes.of(np.empty(0), []), width=width, height=height, background=background)
    if not shapes and (image == image[0, 0]).all():
        return replace(canvas, strokes=rectangle(width, height, image[0, 0] / 255).having(STAGE, PAINT))
    if treat_as == "drawing" or (treat_as == "auto" and _is_drawing(image, shapes)):
        if shapes:
            own, paper = _lifted(shapes, image, background)
        else:
            paper = paper_color(image)
            own = copy_drawing(image, paper) if lines == "pen" else trace_colors(image)
        if len(own):
            return replace(canvas, strokes=own.having(STAGE, SKETCH), background=paper)
    sketch = _sketch(sketcher(image), lines, background)
    # The ground takes away the sketch's lines where no shape does.
    paint = Strokes.stack([rectangle(width, height, background), shapes]) if shapes else trace_colors(image)
    return replace(canvas, strokes=Strokes.stack([sketch, paint.having(STAGE, PAINT)]))


def sequence(
    artwork: Artwork,
    *,
    order: str = "paper",
    proximity: float | None = None,
    regions: np.ndarray | None = None,  # uint8 [H,W] labels; strokes are then clustered within each
    random: np.random.Generator | None = None,  # to start each stage at a random place
) -> Artwork:
    """The sketch's strokes in order, then the paint's (equation 2)."""
    strokes = artwork.strokes
    if regions is not None:
        strokes = strokes.having(REGION, _regions_of(artwork, regions))
    starts, ends, lengths = strokes.starts, strokes.ends, strokes.lengths
    drawn, clusters = [], np.empty(0, int)
    for stage in (SKETCH, PAINT):
        own = np.flatnonzero(strokes.paths[:, STAGE] == stage)
        found = order_strokes(
            starts[own],
            ends[own],
            lengths[own],
            max(artwork.width, artwork.height),
            order=order,
            proximity=proximity,
            groups=strokes.paths[own, REGION],
            pen=random.random(2) * (artwork.width, artwork.height) if random else None,
        )
        drawn.append(own[found.indices])
        clusters = np.append(clusters, found.clusters + clusters.max(initial=-1) + 1)
    return replace(artwork, strokes=strokes.take(np.concatenate(drawn)).having(CLUSTER, clusters))


def _is_drawing(image: np.ndarray, shapes: Strokes | None) -> bool:
    if shapes and shapes.paths[-1, WIDTH] and shapes.paths[1:, WIDTH].all():  # lines, on one sheet at most
        return bool(shapes.paths[0, WIDTH]) or len(_lifted(shapes, image, (1, 1, 1))[0]) < len(shapes)
    return is_drawing(image)


def _lifted(
    shapes: Strokes, image: np.ndarray, background: Sequence[float]
) -> tuple[Strokes, Sequence[float]]:
    """A drawing's strokes and its paper, which is the lowest shape if that fills the canvas."""
    height, width, _ = image.shape
    lowest = shapes.take(np.arange(1))
    if Easel(Artwork(strokes=lowest, width=width, height=height)).weights()[2].sum() < 0.99 * width * height:
        return shapes, background
    above = shapes.take(np.arange(1, len(shapes)))
    return above.having(DEPTH, np.arange(len(above))), lowest.paths[0, RGB].tolist()


def _sketch(ink: np.ndarray, lines: str, background: Sequence[float]) -> Strokes:
    side = max(ink.shape)
    if lines == "pen":
        strokes = pen_lines(ink, _INK, _SHORTEST_LINE * side)
        widths = np.clip(
            strokes.paths[:, WIDTH] / 2, max(0.8, _THINNEST_PEN * side), max(1, _BROADEST_PEN * side)
        )
        strokes = strokes.having(WIDTH, widths)
    else:
        strokes = trace_ink(ink > _INK)
    if not len(strokes):
        return strokes
    x, y = (strokes.segments[:, column].astype(int) for column in (X0, Y0))
    along = ink[y.clip(0, ink.shape[0] - 1), x.clip(0, ink.shape[1] - 1)]
    pressure = np.maximum.reduceat(along, strokes.offsets[:-1]).clip(0.5, 0.9)
    grey = 1 - pressure if np.mean(background) > 0.35 else pressure  # chalk on a dark ground
    return strokes.having(RGB, np.round(255 * grey)[:, None] / 255)


def _regions_of(artwork: Artwork, regions: np.ndarray) -> np.ndarray:
    """Where most of each stroke shows. A large shape may start far from there."""
    stroke, pixel, share = Easel(artwork).weights()
    labels = int(regions.max()) + 1
    votes = np.bincount(
        stroke.astype(np.int64) * labels + regions.ravel()[pixel], share, len(artwork) * labels
    )
    return votes.reshape(-1, labels).argmax(axis=1)
