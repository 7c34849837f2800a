"""Inputs of each kind, and other programs' view of an SVG file."""

import io
from functools import cache

import numpy as np
import resvg_py
from PIL import Image, ImageDraw
from skimage import data

from impasto.sketch_paint.evolution import construct, sequence

CURVES = """
<rect x="10" y="10" width="60" height="40" fill="#c33"/>
<path d="M20 90 Q60 20 100 90 Z" fill="#36c" fill-opacity="0.6"/>
<path d="M5 110 C40 60 90 140 150 100" fill="none" stroke="#063" stroke-width="5" stroke-linecap="round"/>
<circle cx="120" cy="35" r="22" fill="gold" stroke="black" stroke-width="2"/>
<g transform="rotate(25 110 85)"><ellipse cx="110" cy="85" rx="30" ry="12" fill="purple"/></g>
"""


def svg(body, size='viewBox="0 0 160 120"'):
    xlink = 'xmlns:xlink="http://www.w3.org/1999/xlink"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {xlink} {size}>{body}</svg>'


def shown(text):
    """An SVG file as resvg draws it."""
    return np.array(Image.open(io.BytesIO(resvg_py.svg_to_bytes(text, background="#fff"))).convert("RGB"))


@cache
def photo(size=(160, 128)):
    return np.array(Image.fromarray(data.astronaut()[:410]).resize(size, Image.Resampling.LANCZOS))


@cache
def painted(size=(160, 128)):
    return sequence(construct(photo(size)))


def drawing(*lines, width=3, size=(200, 160), paper="white"):
    image = Image.new("RGB", (4 * size[0], 4 * size[1]), paper)
    for line in lines:
        ImageDraw.Draw(image).line([4 * value for value in line], "#222", 4 * width)
    return np.array(image.reduce(4))
