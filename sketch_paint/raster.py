"""Strokes as fragments: for each pixel, the strokes that can show there, from the bottom up.

Coverage is exact across each of a few scanlines in a row of pixels. Strokes are taken from the top
down, so that paint hidden under other paint leaves no fragment and the lists stay short.
"""

import math

import numpy as np

from .jit import compiled
from .outlines import edges_of
from .strokes import ALPHA, EVEN_ODD, PAINT, STAGE

# Columns of a fragment. Its alpha is from 0 to OPAQUE, and ABOVE is the pixel's next fragment or -1.
PIXEL, STROKE, COVER, ABOVE = range(4)
OPAQUE = 1024
_SCANLINES = 8
_HIDDEN = 1 / 512  # what is let through by paint that hides all below it


@compiled
def rasterise(
    paths: np.ndarray,
    segments: np.ndarray,
    offsets: np.ndarray,
    top_down: np.ndarray,
    shape: tuple[int, int],
    limit: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """int32 fragments [F,4], each pixel's lowest one, and each stroke's run of them. Stops past `limit`."""
    height, width = shape
    fragments, count = np.empty((2 * height * width, 4), np.int32), 0
    lowest, runs = np.full(height * width, -1, np.int32), np.zeros((len(paths), 2), np.int64)
    through, steps = np.ones(height * width, np.float32), np.zeros(width + 2)
    for stroke in top_down:
        path = paths[stroke]
        edges = edges_of(path, segments[offsets[stroke] : offsets[stroke + 1]])
        top, begins, crossings = _crossings(edges, height, width)
        runs[stroke, 0] = count
        for row in range((len(begins) - 1) // _SCANLINES):
            left, right = _cover(begins[row * _SCANLINES :], crossings, path[EVEN_ODD] > 0, steps)
            if count + width > len(fragments):
                fragments = np.concatenate((fragments, np.empty_like(fragments)))
            level = 0.0
            for x in range(left, right):
                level += steps[x]
                steps[x] = 0
                pixel, alpha = (top + row) * width + x, int(level * path[ALPHA] * OPAQUE + 0.5)
                if x >= width or alpha <= 0:
                    continue
                if path[STAGE] == PAINT:
                    if through[pixel] < _HIDDEN:
                        continue
                    through[pixel] *= 1 - alpha / OPAQUE
                fragments[count, PIXEL], fragments[count, STROKE] = pixel, stroke
                fragments[count, COVER], fragments[count, ABOVE] = alpha, lowest[pixel]
                lowest[pixel] = count
                count += 1
        runs[stroke, 1] = count
        if count > limit:
            break
    return fragments[:count], lowest, runs


@compiled
def _scanline(y: float, height: int) -> int:
    """The first one at or below y."""
    return math.ceil(min(max(y, 0.0), height) * _SCANLINES - 0.5)


@compiled
def _crossings(
    edges: list[tuple[complex, complex]], height: int, width: int
) -> tuple[int, np.ndarray, np.ndarray]:
    """The top row, where each scanline's crossings begin, and the crossings as x + i·direction."""
    low, high = height * _SCANLINES, 0
    for a, _ in edges:
        low, high = min(low, _scanline(a.imag, height)), max(high, _scanline(a.imag, height))
    top = low // _SCANLINES
    first = top * _SCANLINES
    begins = np.zeros(max(0, -(-high // _SCANLINES) - top) * _SCANLINES + 1, np.int64)
    for a, b in edges:
        for line in range(_scanline(min(a.imag, b.imag), height), _scanline(max(a.imag, b.imag), height)):
            begins[line - first] += 1
    begins = np.cumsum(begins)
    crossings = np.empty(begins[-1], np.complex128)
    for a, b in edges:
        slope, direction = (b.real - a.real) / (b.imag - a.imag), 1.0 if b.imag > a.imag else -1.0
        for line in range(_scanline(min(a.imag, b.imag), height), _scanline(max(a.imag, b.imag), height)):
            x = a.real + slope * ((line + 0.5) / _SCANLINES - a.imag)
            begins[line - first] -= 1
            crossings[begins[line - first]] = complex(min(max(x, 0.0), width), direction)
    return top, begins, crossings


@compiled
def _cover(begins: np.ndarray, crossings: np.ndarray, even_odd: bool, steps: np.ndarray) -> tuple[int, int]:
    """Adds one row's changes in coverage from pixel to pixel to `steps`, and says where they lie."""
    left, right = len(steps), 0
    for line in range(_SCANLINES):
        _sort(crossings, begins[line], begins[line + 1])
        winding, inside = 0, False
        for i in range(begins[line], begins[line + 1]):
            winding += int(crossings[i].imag)
            if inside == ((winding & 1 if even_odd else winding) != 0):
                continue
            inside = not inside
            x, change = crossings[i].real, (1 if inside else -1) / _SCANLINES
            column = int(x)
            steps[column] += change * (column + 1 - x)
            steps[column + 1] += change * (x - column)
            left, right = min(left, column), max(right, column + 2)
    return left, right


@compiled
def _sort(crossings: np.ndarray, begin: int, end: int) -> None:
    """Shell's sort by x: in place, and an insertion sort for the usual handful."""
    gap = 1
    while 9 * gap < end - begin:
        gap = 3 * gap + 1
    while gap:
        for i in range(begin + gap, end):
            crossing, j = crossings[i], i
            while j - gap >= begin and crossings[j - gap].real > crossing.real:
                crossings[j] = crossings[j - gap]
                j -= gap
            crossings[j] = crossing
        gap //= 3
