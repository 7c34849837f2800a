"""Ink as the pen lines that run down its middle.

The ink is thinned to a skeleton, which is walked from its ends. At a junction the pen takes the
straightest way on, as a hand does where lines cross. Each walk is then fitted with lines and cubics.
"""

import cv2
import numpy as np
from skimage.morphology import skeletonize

from .jit import compiled
from .strokes import CUBIC, KIND, LINE, OPENS, SEGMENT_COLUMNS, WIDTH, X0, Strokes

_AROUND = np.array([1, 1j, -1, -1j, 1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j])  # x + iy, the nearer ones first
_MEMORY = 5  # pixels over which the pen's heading is taken, behind it and ahead
_SHARPEST = 0.3  # the cosine of the greatest turn at a junction
_SWELLING = 1.8  # a line ends where the ink has become this many times wider or narrower, and a pixel more
_TOLERANCE = 0.7  # pixels between a curve and the skeleton


def pen_lines(ink: np.ndarray, shortest: float) -> Strokes:
    """Black lines as wide as the bool [H,W] ink. A thin one under `shortest` pixels is left out."""
    padded = np.pad(ink, 1).astype(np.uint8)
    skeleton = skeletonize(padded)
    # Distances are between pixels' centres, and a line of even width has its skeleton off its middle.
    widths = np.maximum(2 * cv2.distanceTransform(padded, cv2.DIST_L2, cv2.DIST_MASK_5) - 0.6, 0)
    segments, counts, line_widths = _lines(skeleton, widths, float(shortest))
    return Strokes.of(segments, counts).having(WIDTH, line_widths)


@compiled
def _at(image: np.ndarray, point: complex) -> float:
    return image[int(point.imag), int(point.real)]


@compiled
def _lines(
    skeleton: np.ndarray, widths: np.ndarray, shortest: float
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
            points = _smoothed(np.array(walk)) - (0.5 + 0.5j)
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
            if onward != here + step and (cosine < 0.8 or not heading):
                continue
            options += 1
            if cosine > straightest:
                best, straightest = onward, cosine
        usual, width = total / len(walk), _at(widths, best)
        swells = max(usual, width) > _SWELLING * min(usual, width) + 1
        if not options or swells or (options > 1 and straightest < _SHARPEST):
            break
        free[int(best.imag), int(best.real)] = False
        walk.append(best)
        total += width
    for step in _AROUND:  # touch the line that this one runs into, or its own start
        if _at(skeleton, here + step) and heading and (step / heading).real > 0:
            walk.append(here + step)
            break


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
