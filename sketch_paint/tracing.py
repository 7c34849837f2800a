"""A picture as stacked, filled shapes, by vtracer."""

import io
import re

import numpy as np
import vtracer
from PIL import Image

from .easel import Easel
from .metrics import psnr
from .strokes import (
    CLOSES,
    CUBIC,
    KIND,
    OPENS,
    PAINT,
    RGB,
    SEGMENT_COLUMNS,
    STAGE,
    SWEEP,
    X0,
    X1,
    Artwork,
    Strokes,
    rectangle,
)

_PATH = re.compile(r'<path d="(M[^"]+)" fill="#(\w{6})" transform="translate\(([^,]+),([^)]+)\)"')
_DIGITS = 2  # after the point; more only make the text longer
_FLOODED = 25  # dB; a picture that is traced worse gets a second try
_RETRY_SIDE = 768  # at most


def vtracer_svg(image: np.ndarray, **options: int | str) -> str:
    file = io.BytesIO()
    Image.fromarray(image).convert("RGB").save(file, "BMP")
    return vtracer.convert_raw_image_to_svg(file.getvalue(), "bmp", **options)  # pyright: ignore[reportArgumentType]


def trace_colors(image: np.ndarray) -> Strokes:
    """Shapes that cover all of a uint8 [H,W,3] picture, at least as well as with vtracer's defaults."""
    shapes = _shapes(image)
    if (fidelity := _fidelity(shapes, image)) >= _FLOODED:
        return shapes
    # vtracer joins neighbours that are alike, so where a picture is smooth one colour floods across its
    # soft edges. They are steeper in a smaller picture.
    height, width, _ = image.shape
    scale = min(0.5, _RETRY_SIDE / max(height, width))
    size = max(1, round(width * scale)), max(1, round(height * scale))
    smaller = np.asarray(Image.fromarray(image).resize(size, Image.Resampling.LANCZOS))
    again = _shapes(smaller, color_precision=7).scaled(width / size[0], height / size[1])
    return again if _fidelity(again, image) > fidelity else shapes


def _fidelity(shapes: Strokes, image: np.ndarray) -> float:
    height, width, _ = image.shape
    artwork = Artwork(strokes=shapes.having(STAGE, PAINT), width=width, height=height)
    return psnr(Easel(artwork).image_after(len(shapes)), image)


def _shapes(image: np.ndarray, **options: int) -> Strokes:
    shapes = _parse(vtracer_svg(image, path_precision=_DIGITS, **options))
    height, width, _ = image.shape
    return shapes if len(shapes) else rectangle(width, height, image.mean(axis=(0, 1)) / 255)


def trace_ink(ink: np.ndarray) -> Strokes:
    """The outlines of a bool [H,W] picture."""
    return _parse(vtracer_svg(~ink, colormode="binary", filter_speckle=2, path_precision=_DIGITS))


def _parse(svg: str) -> Strokes:
    """vtracer writes only absolute moves and cubics, so all its numbers are read at once, six to a row."""
    found = [path for path in _PATH.findall(svg) if "C" in path[0]]
    if not found:
        return Strokes.of(np.empty(0), [])
    data, colors, xs, ys = zip(*found, strict=True)
    text = " ".join(data).replace("M", "nan 0 0 0 ").replace("C", "").replace("Z", "")
    rows = np.fromstring(text, sep=" ").reshape(-1, 6)
    counts = [path.count("C") for path in data]
    is_move = np.isnan(rows[:, 0])
    curves = np.flatnonzero(~is_move)
    shift = np.repeat(np.array([xs, ys], float).T, counts, axis=0)
    segments = np.zeros((len(curves), SEGMENT_COLUMNS))
    segments[:, KIND], segments[:, OPENS] = CUBIC, is_move[curves - 1]
    segments[:, CLOSES] = np.append(is_move, True)[curves + 1]
    segments[:, X0:X1] = rows[curves - 1, 4:] + shift
    segments[:, X1:SWEEP] = rows[curves] + np.tile(shift, 3)
    rgb = np.frombuffer(bytes.fromhex("".join(colors)), np.uint8).reshape(-1, 3) / 255
    return Strokes.of(segments, counts).having(RGB, rgb)
