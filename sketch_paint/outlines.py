"""A stroke's outline as straight edges: around a shape, or along both sides of a pen line.

A pen line is the union of a quadrilateral for each piece, and a wedge or disc for each join and cap.
All wind the same way, so the non-zero rule fills them as one.
"""

import math

import numpy as np

from .jit import compiled
from .strokes import CAP, CIRCULAR, CLOSES, JOIN, KIND, LINE, MITER, OPENS, QUADRATIC, SWEEP, WIDTH, X0

_TOLERANCE = 0.03  # pixels between a curve and its straight pieces
_MAX_PIECES = 256  # of one segment
_ROUND, _SQUARE_CAP, _MITER_JOIN = 0, 2, 2
_SMOOTH = 0.98  # the cosine of a turn so slight that every kind of join looks the same


@compiled
def _pieces(segment: np.ndarray) -> int:
    x0, y0, x1, y1, x2, y2, x3, y3 = segment[X0:SWEEP]
    if segment[KIND] == LINE:
        return 1
    if segment[KIND] >= CIRCULAR:
        bend = segment[SWEEP] ** 2 * max(math.hypot(x0 - x1, y0 - y1), math.hypot(x2 - x1, y2 - y1))
    else:
        bend = 6 * max(
            math.hypot(x0 - 2 * x1 + x2, y0 - 2 * y1 + y2), math.hypot(x1 - 2 * x2 + x3, y1 - 2 * y2 + y3)
        )
    return 1 + int(min(math.sqrt(bend / (8 * _TOLERANCE)), _MAX_PIECES))


@compiled
def _coordinate(segment: np.ndarray, axis: int, t: float) -> float:
    p0, p1, p2, p3 = segment[X0 + axis : SWEEP : 2]
    s = 1 - t
    if t == 1:
        return p3
    if segment[KIND] >= CIRCULAR:
        return p1 + (p0 - p1) * math.cos(t * segment[SWEEP]) + (p2 - p1) * math.sin(t * segment[SWEEP])
    if segment[KIND] == QUADRATIC:
        return s * s * p0 + 2 * s * t * p1 + t * t * p3
    return s * s * s * p0 + 3 * s * t * (s * p1 + t * p2) + t * t * t * p3


@compiled
def flatten(segments: np.ndarray) -> np.ndarray:
    """float64 [P,4] points along a stroke: x, y, whether it opens a subpath, and whether it closes one."""
    points, count = np.zeros((sum([_pieces(segment) + 1 for segment in segments]), 4)), 0
    for segment in segments:
        if segment[OPENS] or not count:
            points[count, 0], points[count, 1], points[count, 2] = segment[X0], segment[X0 + 1], 1
            count += 1
        pieces = _pieces(segment)
        for piece in range(1, pieces + 1):
            x, y = _coordinate(segment, 0, piece / pieces), _coordinate(segment, 1, piece / pieces)
            if abs(x - points[count - 1, 0]) + abs(y - points[count - 1, 1]) > 1e-4:
                points[count, 0], points[count, 1] = x, y
                count += 1
        points[count - 1, 3] = segment[CLOSES]
    return points[:count]


@compiled
def path_lengths(segments: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    lengths = np.zeros(len(offsets) - 1)
    for stroke in range(len(lengths)):
        points = flatten(segments[offsets[stroke] : offsets[stroke + 1]])
        for i in range(1, len(points)):
            if not points[i, 2]:
                lengths[stroke] += math.hypot(
                    points[i, 0] - points[i - 1, 0], points[i, 1] - points[i - 1, 1]
                )
    return lengths


@compiled
def edges_of(path: np.ndarray, segments: np.ndarray) -> list[tuple[complex, complex]]:
    """Directed edges, with x + iy for a point."""
    flat = flatten(segments)
    edges, begin = [(0j, 0j)][:0], 0
    points = flat[:, 0] + 1j * flat[:, 1]
    for end in range(1, len(points) + 1):
        if end < len(points) and not flat[end, 2]:
            continue
        if path[WIDTH]:
            _line(edges, points[begin:end], flat[end - 1, 3] > 0 and end - begin > 2, path)
        else:
            for i in range(begin, end):
                edges.append((points[i], points[i + 1 if i + 1 < end else begin]))
        begin = end
    return edges


@compiled
def _line(edges: list[tuple[complex, complex]], points: np.ndarray, closed: bool, path: np.ndarray) -> None:
    radius, first, last = path[WIDTH] / 2, 1 + 0j, 1 + 0j
    for i in range(len(points) - 1):
        a, b = points[i], points[i + 1]
        heading = (b - a) / abs(b - a)
        _bar(edges, a, b, 1j * heading * radius)
        if i:
            _join(edges, a, last, heading, path)
        else:
            first = heading
        last = heading
    if closed:
        _join(edges, points[0], last, first, path)
        return
    for point, outward in ((points[0], -first), (points[-1], last)):
        if path[CAP] == _ROUND:
            _disc(edges, point, radius)
        elif path[CAP] == _SQUARE_CAP:
            _bar(edges, point, point + outward * radius, 1j * outward * radius)


@compiled
def _join(
    edges: list[tuple[complex, complex]], point: complex, before: complex, after: complex, path: np.ndarray
) -> None:
    radius, turn = path[WIDTH] / 2, after / before
    if path[JOIN] == _ROUND and turn.real < _SMOOTH:
        _disc(edges, point, radius)
        return
    # The two corners on the outside of the turn, in the order that winds as a bar does.
    a, b = (-1j * before, -1j * after) if turn.imag > 0 else (1j * after, 1j * before)
    pointed = path[JOIN] == _MITER_JOIN and path[MITER] ** 2 * (1 + turn.real) >= 2
    tip = (a + b) / (1 + turn.real if pointed else 2)
    _quadrilateral(edges, point, point + a * radius, point + tip * radius, point + b * radius)


@compiled
def _bar(edges: list[tuple[complex, complex]], a: complex, b: complex, across: complex) -> None:
    _quadrilateral(edges, a - across, b - across, b + across, a + across)


@compiled
def _quadrilateral(
    edges: list[tuple[complex, complex]], a: complex, b: complex, c: complex, d: complex
) -> None:
    for edge in ((a, b), (b, c), (c, d), (d, a)):
        edges.append(edge)


@compiled
def _disc(edges: list[tuple[complex, complex]], centre: complex, radius: float) -> None:
    sides = 4 + int(min(math.pi * math.sqrt(radius / (2 * _TOLERANCE)), _MAX_PIECES))
    last = centre + radius
    for side in range(1, sides + 1):
        corner = centre + radius * np.exp(2j * math.pi * (side % sides) / sides)
        edges.append((last, corner))
        last = corner
