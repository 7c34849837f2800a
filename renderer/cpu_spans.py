"""What the CPU kernels share: placing strokes, cutting them into spans, and a brush's α.

A span is the part of one stroke inside one strip of 16 pixel columns. Its rows are those that the
stroke's bounding ellipse reaches within the strip, so a slanted stroke costs its area, not its box.
"""

import math
from typing import Any

import numpy as np

from . import geometry as geo
from .geometry import CX, CY, HALF_H, HALF_W, REACH_U, REACH_V, UX, UY, VX, VY
from .jit import compiled, inlined
from .simd import WIDTH, Lanes, clamp, floor, gather_bytes, splat, sqrt, where

TILE_ROWS = 64
SLACK = 0.01  # pixels added to every footprint, against rounding


@inlined
def heading(kind: int, turns: float) -> tuple[float, float]:
    if kind == geo.ROUND:
        return 1.0, 0.0
    angle = np.float32(2 * math.pi * turns)
    return float(math.cos(angle)), float(math.sin(angle))


@compiled
def place_all(kind: int, strokes: np.ndarray, order: np.ndarray, unit: float, reach: Any) -> np.ndarray:
    """[M,8] strokes -> [M,14] placed strokes, in painting order."""
    placed = np.empty((len(order), geo.PLACED_COLUMNS), np.float32)
    for k in range(len(order)):
        i = order[k]
        stroke = (np.float64(strokes[i, 0]), np.float64(strokes[i, 1]))
        stroke = stroke + (np.float64(strokes[i, 2]), np.float64(strokes[i, 3]))
        cos, sin = heading(kind, strokes[i, 4])
        columns = geo.place(kind, stroke, np.float64(cos), np.float64(sin), unit, reach)
        for column in range(geo.RED):
            placed[k, column] = columns[column]
        for channel in range(3):
            placed[k, geo.RED + channel] = strokes[i, 5 + channel]
    return placed


@inlined
def pixel_range(low: float, high: float, count: int) -> tuple[int, int]:
    """The pixels, out of `count`, whose centres lie in [low, high]; none for NaN."""
    if not (low <= high and high >= 0 and low <= count):
        return 0, 0
    return math.ceil(max(low - 0.5 - SLACK, 0.0)), int(min(high + 0.5 + SLACK, count))


@inlined
def footprint(placed: np.ndarray, k: int, height: int, width: int) -> tuple[int, int, int, int]:
    """(top, left, bottom, right) of stroke k on the canvas; all zero if it paints nothing."""
    left, right = pixel_range(placed[k, CX] - placed[k, HALF_W], placed[k, CX] + placed[k, HALF_W], width)
    top, bottom = pixel_range(placed[k, CY] - placed[k, HALF_H], placed[k, CY] + placed[k, HALF_H], height)
    return (top, left, bottom, right) if top < bottom and left < right else (0, 0, 0, 0)


@inlined
def strip_rows(placed: np.ndarray, k: int, strip: int, height: int) -> tuple[int, int]:
    """The rows that stroke k reaches in one strip."""
    ru, rv = 1 / np.float64(placed[k, REACH_U]), 1 / np.float64(placed[k, REACH_V])
    ux, uy, vx, vy = placed[k, UX] * ru, placed[k, UY] * ru, placed[k, VX] * rv, placed[k, VY] * rv
    xx, xy, yy, det = ux * ux + vx * vx, ux * uy + vx * vy, uy * uy + vy * vy, ux * vy - uy * vx
    left = strip * WIDTH + 0.5 - placed[k, CX]
    lowest = -xy / xx * placed[k, HALF_H]  # dx of the ellipse's lowest point; its highest is opposite
    x0 = min(max(-lowest, left - SLACK), left + WIDTH - 1 + SLACK)
    x1 = min(max(lowest, left - SLACK), left + WIDTH - 1 + SLACK)
    top = (-xy * x0 - math.sqrt(max(yy - (det * x0) ** 2, 0.0))) / yy
    bottom = (-xy * x1 + math.sqrt(max(yy - (det * x1) ** 2, 0.0))) / yy
    return pixel_range(placed[k, CY] + top, placed[k, CY] + bottom, height)


@compiled
def bin_spans(placed: np.ndarray, height: int, width: int) -> tuple[np.ndarray, np.ndarray, int]:
    """Sorts spans into tiles of 16 × TILE_ROWS pixels, numbered along each row of tiles.

    Returns (stroke, first row, end row) per span in painting order, each tile's first span, and the
    most rows that one tile's spans add up to.
    """
    strips = width // WIDTH
    tiles = strips * ((height + TILE_ROWS - 1) // TILE_ROWS)
    room = 0
    for k in range(len(placed)):
        top, left, bottom, right = footprint(placed, k, height, width)
        room += ((right - left) // WIDTH + 2) * ((bottom - top) // TILE_ROWS + 2)
    found = np.empty((room, 4), np.int32)
    starts = np.zeros(tiles + 2, np.int64)
    rows = np.zeros(tiles, np.int64)
    count = 0
    for k in range(len(placed)):
        top, left, bottom, right = footprint(placed, k, height, width)
        for strip in range(left // WIDTH, (right + WIDTH - 1) // WIDTH):
            first, last = strip_rows(placed, k, strip, height)
            first, last = max(first, top), min(last, bottom)
            while first < last:
                band = first // TILE_ROWS
                end = min(last, (band + 1) * TILE_ROWS)
                tile = band * strips + strip
                found[count, 0], found[count, 1], found[count, 2], found[count, 3] = k, first, end, tile
                starts[tile + 2] += 1
                rows[tile] += end - first
                count += 1
                first = end
    deepest = 0
    for tile in range(tiles):
        starts[tile + 2] += starts[tile + 1]
        deepest = max(deepest, rows[tile])
    spans = np.empty((count, 3), np.int32)
    for i in range(count):
        at = starts[found[i, 3] + 1]
        starts[found[i, 3] + 1] += 1
        spans[at, 0], spans[at, 1], spans[at, 2] = found[i, 0], found[i, 1], found[i, 2]
    return spans, starts, deepest


@inlined
def coverage(kind: int, u: Lanes, v: Lanes, radius: Lanes, tip: np.ndarray) -> tuple[Lanes, Lanes, Lanes]:
    """α at full opacity, and what its derivative needs: ∂α/∂u and ∂α/∂v for a tip, the distance for round."""
    if kind == geo.ROUND:
        distance = sqrt(u * u + v * v)
        return clamp(radius - distance, 0.0, 1.0), distance, distance
    if kind == geo.GAUSSIAN:
        square = u * u + v * v
        # exp(-square/2) as the 16th power of a Taylor series about the middle of its range.
        t = (geo.GAUSSIAN_CUTOFF / 2 - clamp(square, 0.0, geo.GAUSSIAN_CUTOFF)) * (1 / 32)
        e = (((((t * (1 / 120) + 1 / 24) * t + 1 / 6) * t + 0.5) * t + 1.0) * t + 1.0) * 255 ** (-1 / 32)
        e = e * e
        e = e * e
        e = e * e
        return where(square < geo.GAUSSIAN_CUTOFF, e * e, 0.0), u, v
    rows, columns = tip.shape  # the tip's, plus three
    x_scale, y_scale = splat(np.float32(columns - 3) * 0.5), splat(np.float32(rows - 3) * 0.5)
    x = clamp(u * x_scale + (x_scale + 1.5), 0.0, columns - 1)
    y = clamp(v * y_scale + (y_scale + 1.5), 0.0, rows - 1)
    i, j = floor(x), floor(y)
    x, y = x - i, y - j
    a, b, c, d = gather_bytes(tip, j * columns + i)
    upper, lower = a + x * (b - a), c + x * (d - c)
    slope = (b - a) + y * ((d - c) - (b - a))
    value = (upper + y * (lower - upper)) * (1 / 255)
    return value, slope * (x_scale * (1 / 255)), (lower - upper) * (y_scale * (1 / 255))
