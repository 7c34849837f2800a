"""Ink as the pen lines that run down its middle.

The ink is thinned to a skeleton, which is walked from its ends. At a junction the pen takes the
straightest way on, as a hand does where lines cross. Each walk is then moved to the middle of its ink,
between pixels, and fitted with lines and cubics.
"""

import cv2
import numpy as np
from skimage.morphology import skeletonize

from .jit import compiled
from .strokes import CUBIC, KIND, LINE, OPENS, SEGMENT_COLUMNS, WIDTH, X0, Strokes

_AROUND = np.array([1, 1j, -1, -1j, 1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j])  # x + iy, the nearer ones first
_MEMORY = 5  # pixels over which the pen's heading is taken, behind it and ahead
_SHARPEST = 0.3  # the cosine of the greatest turn at a junction
_STRAIGHT = 0.8  # and of that across a line which is already drawn
_CROSSING = 4  # the longest way across it, in the pen's widths
_SWELLING = 1.8  # a line ends where the ink has become this many times wider or narrower, and a pixel more
_TOLERANCE = 0.7  # pixels between a curve and the skeleton


def pen_lines(tone: np.ndarray, level: float, shortest: float) -> Strokes:
    """Black lines over where a float [H,W] tone exceeds `level`, but no thin ones under `shortest` pixels."""
    excess = np.pad(tone.astype(np.float32), 1) - np.float32(level)
    padded = (excess > 0).astype(np.uint8)
    skeleton = skeletonize(padded)
    # Distances are between pixels' centres, and a line of even width has its skeleton off its middle.
    widths = np.maximum(2 * cv2.distanceTransform(padded, cv2.DIST_L2, cv2.DIST_MASK_5) - 0.6, 0)
    segments, counts, line_widths = _lines(skeleton, widths, excess, float(shortest))
    return Strokes.of(segments, counts).having(WIDTH, line_widths)


@compiled
def _at(image: np.ndarray, point: complex) -> float:
    return image[int(point.imag), int(point.real)]


@compiled
def _lines(
    skeleton: np.ndarray, widths: np.ndarray, excess: np.ndarray, shortest: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    ys, xs = np.nonzero(skeleton)
    pixels, free = xs + 1j * ys, skeleton.copy()
    degrees = np.array([sum([_at(skeleton, pixel + step) for step in _AROUND]) for pixel in pixels])
    segments = np.zeros((3 * len(pixels), SEGMENT_COLUMNS), np.float32)
    counts, line_widths, used = [0][:0], [0.0][:0], 0
    # From within lines first, so that a spur is met only after the line from which it sprouts.
    for seeds in (pixels[degrees == 2], pixels):
        for seed in seeds:
            if not _at(free, seed):
                continue
            free[int(seed.imag), int(seed.real)] = False
            walk = [seed]
            for _ in range(2):
                _extend(walk, skeleton, free, widths)
                walk.reverse()
            width = _mean_width(walk, widths)
            if len(walk) < shortest and width < shortest:
                continue
            points, width = _centred(_smoothed(np.array(walk)), excess, width)
            points = _smoothed(points) - (0.5 + 0.5j)
            way = points[-1] - points[0]
            count = _fit(points if way.real + way.imag >= 0 else points[::-1].copy(), segments[used:])
            counts.append(count)
            line_widths.append(width)
            used += count
    return segments[:used], np.array(counts), np.array(line_widths)


@compiled
def _mean_width(walk: list[complex], widths: np.ndarray) -> float:
    return sum([_at(widths, point) for point in walk]) / len(walk)


@compiled
def _extend(walk: list[complex], skeleton: np.ndarray, free: np.ndarray, widths: np.ndarray) -> None:
    total = _mean_width(walk, widths) * len(walk)
    while True:
        here = walk[-1]
        heading = here - walk[max(0, len(walk) - 1 - _MEMORY)]
        best, straightest, options = here, -2.0, 0
        for step in _AROUND:
            if not _at(skeleton, here + step):
                continue
            # A line that is already drawn may be crossed, but not followed.
            onward = here + step if _at(free, here + step) else _free_beyond(free, here, step)
            if onward == here:
                continue
            ahead = _look_ahead(free, here, onward) - here
            cosine = (ahead / heading).real * abs(heading) / abs(ahead) if heading else 1.0
            if onward != here + step and (cosine < _STRAIGHT or not heading):
                continue
            options += 1
            if cosine > straightest:
                best, straightest = onward, cosine
        usual, width = total / len(walk), _at(widths, best)
        swells = max(usual, width) > _SWELLING * min(usual, width) + 1
        if not options:
            best = _across_crossing(walk, free, widths, usual)
            if best == here:
                break
        elif swells or (options > 1 and straightest < _SHARPEST):
            break
        free[int(best.imag), int(best.real)] = False
        walk.append(best)
        total += width
    for step in _AROUND:  # touch the line that this one runs into, or its own start
        if _at(skeleton, here + step) and heading and (step / heading).real > 0:
            walk.append(here + step)
            break


@compiled
def _across_crossing(walk: list[complex], free: np.ndarray, widths: np.ndarray, width: float) -> complex:
    """Where the line goes on beyond one that it crosses at a slant, or else its last point."""
    here, back = walk[-1], 1 + int(width)  # the skeleton bends toward a junction over about one width
    if len(walk) <= back + 2 * _MEMORY:
        return here
    heading = walk[-1 - back] - walk[-1 - back - 2 * _MEMORY]
    heading /= abs(heading)
    for distance in range(1, int(back + _CROSSING * width)):
        point = walk[-1 - back] + distance * heading + (0.5 + 0.5j)
        point = complex(int(point.real), int(point.imag))
        if not _at(widths, point):
            break
        for step in _AROUND:
            if _at(free, point + step):
                ahead = _look_ahead(free, here, point + step) - point - step
                if (ahead / heading).real > _STRAIGHT * abs(ahead):
                    return point + step
    return here


@compiled
def _free_beyond(free: np.ndarray, here: complex, step: complex) -> complex:
    for second in _AROUND:
        if abs(step + second) >= 2 and _at(free, here + step + second):
            return here + step + second
    return here


@compiled
def _look_ahead(free: np.ndarray, origin: complex, point: complex) -> complex:
    for _ in range(_MEMORY - 1):
        furthest = point
        for step in _AROUND:
            if _at(free, point + step) and abs(point + step - origin) > abs(furthest - origin):
                furthest = point + step
        point = furthest
    return point


@compiled
def _centred(points: np.ndarray, excess: np.ndarray, width: float) -> tuple[np.ndarray, float]:
    """The points midway between the ink's two edges, and the width there. A junction has no such edges."""
    centred, total, count, last = points.copy(), 0.0, 0, len(points) - 1
    for i in range(len(points)):
        way = points[min(i + _MEMORY // 2, last)] - points[max(i - _MEMORY // 2, 0)]
        if way:
            across = 1j * way / abs(way)
            left = _to_edge(excess, points[i], across, width / 2 + 1.5)
            right = _to_edge(excess, points[i], -across, width / 2 + 1.5)
            if np.isfinite(left + right):
                centred[i] += across * (left - right) / 2
                total, count = total + left + right, count + 1
    return centred, total / count if 2 * count > last else width


@compiled
def _to_edge(excess: np.ndarray, point: complex, way: complex, reach: float) -> float:
    """How far the ink goes on from a point; NaN if there is none, or it goes past `reach`."""
    before = 0.0
    for step in range(int(2 * reach) + 1):
        here = point + way * step / 2
        x = min(max(here.real, 0), excess.shape[1] - 1.001)
        y = min(max(here.imag, 0), excess.shape[0] - 1.001)
        i, j, s, t = int(x), int(y), x % 1, y % 1
        value = (1 - t) * ((1 - s) * excess[j, i] + s * excess[j, i + 1])
        value += t * ((1 - s) * excess[j + 1, i] + s * excess[j + 1, i + 1])
        if value <= 0:
            return (step - value / (value - before)) / 2 if step else np.nan
        before = value
    return np.nan


@compiled
def _smoothed(points: np.ndarray) -> np.ndarray:
    for _ in range(2):
        points[1:-1] = (points[:-2] + 2 * points[1:-1] + points[2:]) / 4
    return points


@compiled
def _fit(points: np.ndarray, segments: np.ndarray) -> int:
    """Writes the segments, splitting wherever one strays, and says how many there are."""
    begin, ends, count = 0, [len(points) - 1], 0
    while ends:
        part = points[begin : ends[-1] + 1]
        kind, first, second, worst = _curve(part)
        if worst:
            ends.append(begin + worst)
            continue
        segments[count, KIND], segments[count, OPENS] = kind, count == 0
        for i, point in enumerate((part[0], first, second, part[-1])):
            segments[count, X0 + 2 * i], segments[count, X0 + 2 * i + 1] = point.real, point.imag
        begin, count = ends.pop(), count + 1
    return count


@compiled
def _curve(points: np.ndarray) -> tuple[int, complex, complex, int]:
    """The kind and control points of the closest segment, and where to split it if it is not close."""
    a, b = points[0], points[-1]
    t = np.zeros(len(points))
    for i in range(1, len(points)):
        t[i] = t[i - 1] + abs(points[i] - points[i - 1])
    t = t / max(t[-1], 1e-9)
    if len(points) < 4 or np.abs(points - (a + t * (b - a))).max() < _TOLERANCE / 2:
        return LINE, a, b, 0
    s = 1 - t
    u, v, rest = 3 * s * s * t, 3 * s * t * t, points - s * s * s * a - t * t * t * b
    uu, uv, vv, ur, vr = 0.0, 0.0, 0.0, 0j, 0j
    for i in range(len(points)):
        uu, uv, vv = uu + u[i] * u[i], uv + u[i] * v[i], vv + v[i] * v[i]
        ur, vr = ur + u[i] * rest[i], vr + v[i] * rest[i]
    determinant = uu * vv - uv * uv
    if determinant < 1e-9:
        return LINE, a, b, len(points) // 2
    first, second = (vv * ur - uv * vr) / determinant, (uu * vr - uv * ur) / determinant
    errors = np.abs(rest - u * first - v * second)
    return CUBIC, first, second, int(errors.argmax()) if errors.max() > _TOLERANCE else 0
