"""A painting as SVG: one element a stroke, in painting order."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..renderer.color import to_srgb
from ..sketch_paint.svg_writer import until
from .pages import data_url

if TYPE_CHECKING:
    from ..renderer.painting import Painting

_GAUSSIAN_REACH = math.sqrt(2 * math.log(255))  # in σ; beyond it α is under 1/255
_GAUSSIAN_STOPS = [(stop / 16, 255 ** -((stop / 16) ** 2)) for stop in range(16)] + [(1, 0)]
_UNIT = 100  # a tip stroke is a square of this half-side, then masked and transformed
_SQUARE = f'x="-{_UNIT}" y="-{_UNIT}" width="{2 * _UNIT}" height="{2 * _UNIT}"'
# Browsers blend in 8 bits, which starves linear colours in the shadows. A brush with hard edges blends
# few pixels, so it gains more from a slight gamma than it loses. Chromium rounds its blends down, which
# the lift (in levels) makes up for; Gaussians are gradients, which it rounds well.
_GAMMA_AND_LIFT = {"round": (1.15, 0.3), "tip": (1.15, 0.6), "gaussian": (1.0, 0.0)}


def to_svg(painting: "Painting", size: int | None = None, seconds: float | None = None) -> str:
    """With `seconds`, it paints itself in that time."""
    height, width = painting.shape(size)
    canvas, brush = f'width="{width}" height="{height}"', painting.brush.name
    definitions, gamma, developed = [], 1.0, ""
    if painting.color_space == "linear":
        gamma, lift = _GAMMA_AND_LIFT[brush]
        definitions.append(_to_srgb_filter(canvas, gamma, lift))
        developed = ' filter="url(#to-srgb)"'  # on the root: under a filtered group, blending is coarser
    colors = [_color(rgb, gamma) for rgb in painting.strokes[:, 5:].tolist()]
    if brush == "tip":
        definitions.append(_tip_mask(painting.brush.tip_png()))
    if brush == "gaussian":
        definitions += map(_bell, dict.fromkeys(colors))
    shapes = zip(painting.strokes[:, :5].tolist(), colors, strict=True)
    strokes = [_stroke(brush, shape, color, max(width, height)) for shape, color in shapes]
    if seconds:
        times = np.linspace(0, seconds, len(strokes) + 1)[1:].tolist()
        waits = (until("visibility", "hidden", time) for time in times)
        strokes = [f"<g>{wait}{stroke}</g>" for wait, stroke in zip(waits, strokes, strict=True)]
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" {canvas} '
            f'viewBox="0 0 {width} {height}"{developed}>',
            *("<defs>", *definitions, "</defs>"),
            f'<rect id="background" {canvas} fill="#{_color(painting.background, gamma)}"/>',
            '<g id="strokes">',
            *strokes,
            "</g>\n</svg>\n",
        ]
    )


def _stroke(brush: str, shape: list[float], color: str, unit: int) -> str:
    x, y, third, fourth, turns = shape
    place = f"translate({x * unit:.2f} {y * unit:.2f}) rotate({turns * 360:.2f})"
    if brush == "gaussian":
        rx, ry = (sigma * _GAUSSIAN_REACH * unit for sigma in (third, fourth))
        return f'<ellipse rx="{rx:.2f}" ry="{ry:.2f}" transform="{place}" fill="url(#bell-{color})"/>'
    paint = f'fill="#{color}" fill-opacity="{third**2.5:.4f}"'
    if brush == "round":
        return f'<circle cx="{x * unit:.2f}" cy="{y * unit:.2f}" r="{fourth * unit:.2f}" {paint}/>'
    return (
        f'<rect {_SQUARE} transform="{place} scale({fourth * unit / _UNIT:.5f})" {paint} mask="url(#tip)"/>'
    )


def _tip_mask(png: bytes) -> str:
    image = f'<image {_SQUARE} preserveAspectRatio="none" xlink:href="{data_url(png, "image/png")}"/>'
    return f'<mask id="tip" maskUnits="userSpaceOnUse" {_SQUARE}>{image}</mask>'


def _bell(color: str) -> str:
    stops = "".join(
        f'<stop offset="{offset:g}" stop-color="#{color}" stop-opacity="{alpha:.3g}"/>'
        for offset, alpha in _GAUSSIAN_STOPS
    )
    return f'<radialGradient id="bell-{color}">{stops}</radialGradient>'


def _to_srgb_filter(canvas: str, gamma: float, lift: float) -> str:
    """Browsers blend the numbers they are given, so linear colours are converted only afterwards."""
    linear = ((np.arange(256) + lift) / 255).clip(0, 1) ** gamma
    table = " ".join(f"{value:.4f}" for value in to_srgb(linear).tolist())
    curves = "".join(f'<feFunc{channel} type="table" tableValues="{table}"/>' for channel in "RGB")
    return (
        f'<filter id="to-srgb" filterUnits="userSpaceOnUse" x="0" y="0" {canvas} '
        f'color-interpolation-filters="sRGB"><feComponentTransfer>{curves}</feComponentTransfer></filter>'
    )


def _color(rgb: Sequence[float], gamma: float) -> str:
    return bytes(round(255 * channel ** (1 / gamma)) for channel in rgb).hex()
