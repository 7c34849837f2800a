"""A line drawing without weights: a flow-guided difference of Gaussians.

Differences are taken across the picture's edges only, and then averaged along them, so that a contour
adds up over its length while texture cancels.
"""

import math

import cv2
import numpy as np
from skimage.filters import apply_hysteresis_threshold

from .jit import compiled

_MAX_SIDE = 640  # the scale of the contours; a larger picture is reduced to it
_ACROSS, _ALONG, _FLOW = 1.0, 2.6, 1.8  # σ of the narrower Gaussian, of the average, and of the flow field
_CHROMA = 0.6  # the weight of an edge in colour, against one in lightness
_STRONG_SHARE = 0.045  # of the pixels, which may start a line
_BOLD_SHARE, _BESIDE_BOLD = 0.004, 0.25  # but none under this of the boldest pixels' response
_WEAK = 0.45  # a line goes on down to this share of their response
_LEAST, _AMPLE = 0.3, 1.5  # a response in CIELAB units that is never a line, and one that always is
_SPECK = 16  # pixels


def find_contours(image: np.ndarray) -> np.ndarray:
    """A uint8 [H,W,3] picture's contours as float32 [H,W] ink, from 0 to 1."""
    height, width, _ = image.shape
    scale = min(1, _MAX_SIDE / max(height, width))
    size = max(1, round(width * scale)), max(1, round(height * scale))
    lab = cv2.cvtColor(cv2.resize(image, size, interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2Lab)
    lab = cv2.bilateralFilter(lab, 5, 20, 3) * np.array([100 / 255, _CHROMA, _CHROMA], np.float32)
    flow = _flow(lab)
    response = _along(_across(lab, flow), flow)
    usual, boldest = np.quantile(response[::2, ::2], [1 - _STRONG_SHARE, 1 - _BOLD_SHARE])
    strong = float(np.clip(max(usual, _BESIDE_BOLD * boldest), _LEAST, _AMPLE))
    lines = apply_hysteresis_threshold(response, _WEAK * strong, strong)
    _, pieces, stats, _ = cv2.connectedComponentsWithStats(lines.astype(np.uint8))
    lines &= (stats[:, cv2.CC_STAT_AREA] >= _SPECK)[pieces]
    ink = lines * np.clip(0.45 + 0.25 * response / strong, 0, 1)
    return cv2.resize(ink.astype(np.float32), (width, height), interpolation=cv2.INTER_LINEAR)


def _flow(lab: np.ndarray) -> np.ndarray:
    """float32 [H,W,2] unit vectors along the edges, from the structure tensor."""
    dx, dy = cv2.Scharr(lab, -1, 1, 0), cv2.Scharr(lab, -1, 0, 1)
    total = np.ones((1, 3), np.float32)
    cosine, sine = (
        cv2.GaussianBlur(cv2.transform(part, total), (0, 0), _FLOW)
        for part in (dx * dx - dy * dy, 2 * dx * dy)
    )
    normal = np.arctan2(sine, cosine) / 2
    return np.dstack([-np.sin(normal), np.cos(normal)])


@compiled
def _across(lab: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """How much darker each pixel is than its two sides, or how far it differs from them in colour."""
    height, width, _ = lab.shape
    taps = np.arange(-4.0, 5.0)
    narrow, wide = np.exp(-0.5 * (taps / _ACROSS) ** 2), np.exp(-0.5 * (taps / (1.6 * _ACROSS)) ** 2)
    kernel = wide / wide.sum() - narrow / narrow.sum()
    response = np.empty((height, width), np.float32)
    for y in range(height):
        for x in range(width):
            light = red = yellow = 0.0
            for tap in range(len(taps)):
                u = min(max(int(x + 0.5 + taps[tap] * flow[y, x, 1]), 0), width - 1)
                v = min(max(int(y + 0.5 - taps[tap] * flow[y, x, 0]), 0), height - 1)
                light += kernel[tap] * lab[v, u, 0]
                red += kernel[tap] * lab[v, u, 1]
                yellow += kernel[tap] * lab[v, u, 2]
            strongest = red if abs(red) > abs(yellow) else yellow
            # One channel decides, or an edge would get a line on each side.
            response[y, x] = light if 2 * abs(light) >= abs(strongest) else strongest
    return response


@compiled
def _along(response: np.ndarray, flow: np.ndarray) -> np.ndarray:
    height, width = response.shape
    weights = np.exp(-0.5 * (1.5 * np.arange(1, math.ceil(2 * _ALONG / 1.5) + 1) / _ALONG) ** 2)
    total = 1 + 2 * weights.sum()
    smooth = np.empty_like(response)
    for y in range(height):
        for x in range(width):
            value = response[y, x]
            for way in (-1.5, 1.5):
                u, v, du, dv = x + 0.5, y + 0.5, way * flow[y, x, 0], way * flow[y, x, 1]
                for weight in weights:
                    u, v = u + du, v + dv
                    i, j = min(max(int(u), 0), width - 1), min(max(int(v), 0), height - 1)
                    value += weight * response[j, i]
                    onward = math.copysign(1.5, du * flow[j, i, 0] + dv * flow[j, i, 1])
                    du, dv = onward * flow[j, i, 0], onward * flow[j, i, 1]
            smooth[y, x] = value / total
    return smooth
