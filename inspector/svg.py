"""A painting as SVG: one element a stroke, in painting order."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from .pages import data_url

if TYPE_CHECKING:
    from ..renderer.painting import Painting

_GAUSSIAN_REACH = math.sqrt(2 * math.log(255))  # in σ; beyond it α is under 1/255
_GAUSSIAN_STOPS = 32
_UNIT = 100  # a masked stroke is a square of this half-side, then transformed
_SQUARE = f'x="-{_UNIT}" y="-{_UNIT}" width="{2 * _UNIT}" height="{2 * _UNIT}"'


def to_svg(painting: "Painting", size: int | None = None) -> str:
    height, width = painting.shape(size)
    strokes = [
        _stroke(painting.brush.name, stroke, max(width, height)) for stroke in painting.strokes.tolist()
    ]
    canvas = f'width="{width}" height="{height}"'
    definitions, developed = _mask(painting), ""
    if painting.color_space == "linear":
        definitions, developed = definitions + _linear_to_srgb(canvas), ' filter="url(#linear-to-srgb)"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" {canvas} '
            f'viewBox="0 0 {width} {height}">',
            f"<defs>{definitions}</defs>",
            f"<g{developed}>",
            f'<rect id="background" {canvas} fill="{_color(painting.background)}"/>',
            '<g id="strokes">',
            *strokes,
            "</g>\n</g>\n</svg>\n",
        ]
    )


def _stroke(brush: str, stroke: list[float], unit: int) -> str:
    x, y, third, fourth, turns, *rgb = stroke
    paint = f'fill="{_color(rgb)}"'
    if brush != "gaussian":
        paint += f' fill-opacity="{third**2.5:.4f}"'
    if brush == "round":
        return f'<circle cx="{x * unit:.2f}" cy="{y * unit:.2f}" r="{fourth * unit:.2f}" {paint}/>'
    sides = (third * _GAUSSIAN_REACH, fourth * _GAUSSIAN_REACH) if brush == "gaussian" else (fourth, fourth)
    scale = " ".join(f"{side * unit / _UNIT:.5f}" for side in sides)
    place = f"translate({x * unit:.2f} {y * unit:.2f}) rotate({turns * 360:.2f}) scale({scale})"
    return f'<rect {_SQUARE} transform="{place}" {paint} mask="url(#brush)"/>'


def _mask(painting: "Painting") -> str:
    """The brush's shape, which every stroke shares."""
    if painting.brush.name == "round":
        return ""
    gradient = ""
    if painting.brush.name == "tip":
        tip = data_url(painting.brush.tip_png(), "image/png")
        shape = f'<image {_SQUARE} preserveAspectRatio="none" xlink:href="{tip}"/>'
    else:
        stops = "".join(
            f'<stop offset="{t:.4f}" stop-color="#fff" stop-opacity="{(t < 1) * 255 ** -(t**2):.4f}"/>'
            for t in np.linspace(0, 1, _GAUSSIAN_STOPS + 1).tolist()
        )
        gradient, shape = (
            f'<radialGradient id="bell">{stops}</radialGradient>',
            f'<rect {_SQUARE} fill="url(#bell)"/>',
        )
    return f'{gradient}<mask id="brush" maskUnits="userSpaceOnUse" {_SQUARE}>{shape}</mask>'


def _linear_to_srgb(canvas: str) -> str:
    """Browsers blend the numbers they are given, so linear colours are converted only afterwards."""
    import torch

    from ..renderer.color import to_srgb

    table = " ".join(f"{value:.4f}" for value in to_srgb(torch.linspace(0, 1, 256)).tolist())
    curves = "".join(f'<feFunc{channel} type="table" tableValues="{table}"/>' for channel in "RGB")
    return (
        f'<filter id="linear-to-srgb" filterUnits="userSpaceOnUse" x="0" y="0" {canvas} '
        f'color-interpolation-filters="sRGB"><feComponentTransfer>{curves}</feComponentTransfer></filter>'
    )


def _color(rgb: Sequence[float]) -> str:
    return "#" + bytes(round(255 * channel) for channel in rgb).hex()
