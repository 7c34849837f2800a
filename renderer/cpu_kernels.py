"""The Numba kernels: one canvas, tile by tile, 16 pixels at a time.

Each tile is swept twice. From the top stroke down, the sweep gathers the canvas and tapes, for each
row of each span, α and the transmittance T of the strokes above. From the bottom up, it rebuilds the
canvas C under each stroke, which gives ∂L/∂α = T · g·(colour - C) with no division by 1 - α.
"""

from typing import Any

import numpy as np

from . import geometry as geo
from .cpu_spans import TILE_ROWS, bin_spans, coverage, heading, place_all
from .geometry import BLUE, CX, CY, GREEN, OPACITY, REACH_U, RED, UX, UY, VX, VY
from .jit import compiled, inlined
from .simd import WIDTH, Lanes, load, ramp, splat, store, total, where

Array = np.ndarray

# A tile's row holds eight vectors: an RGB canvas, one scalar plane (T, later g·C), an RGB
# gradient or residual, and the loss weight.
_R, _G, _B, _PLANE, _DR, _DG, _DB, _WEIGHT = (WIDTH * i for i in range(8))
_ROW = 8 * WIDTH
OPAQUE = 1e-10  # T below this is zero, which keeps slow denormal numbers out


@inlined
def _aligned(count: int) -> Array:
    memory = np.empty(count + WIDTH, np.float32)
    return memory[(-np.int64(memory.ctypes.data) % 64) // 4 :]


@inlined
def _frame(placed: Array, k: int, left: int, row: int) -> tuple[Lanes, Lanes]:
    dx, dy = ramp(np.float32(left + 0.5)) - placed[k, CX], splat(np.float32(row + 0.5)) - placed[k, CY]
    return dx * placed[k, UX] + dy * placed[k, UY], dx * placed[k, VX] + dy * placed[k, VY]


@inlined
def _colour(placed: Array, k: int) -> tuple[Lanes, Lanes, Lanes]:
    return splat(placed[k, RED]), splat(placed[k, GREEN]), splat(placed[k, BLUE])


@inlined
def _load3(array: Array, at: int, step: int) -> tuple[Lanes, Lanes, Lanes]:
    return load(array, at), load(array, at + step), load(array, at + 2 * step)


@inlined
def _store3(array: Array, at: int, step: int, r: Lanes, g: Lanes, b: Lanes) -> None:
    store(array, at, r)
    store(array, at + step, g)
    store(array, at + 2 * step, b)


@inlined
def _taped(kind: int) -> int:
    """Floats on the tape for one row of one span."""
    return WIDTH * (2 if kind == geo.GAUSSIAN else 3 if kind == geo.ROUND else 4)


@inlined
def _sweep_down(kind: int, mode: int, work: Any, real: Array, tip: Array) -> int:
    placed, spans, first, last, top, left, tile, tape = work
    t = 0
    for span in range(last - 1, first - 1, -1):
        k, row, end = spans[span, 0], spans[span, 1], spans[span, 2]
        u0, v0 = _frame(placed, k, left, row)
        uy, vy, radius = splat(placed[k, UY]), splat(placed[k, VY]), splat(placed[k, REACH_U])
        opacity, paints = splat(placed[k, OPACITY]), real[k]
        r, g, b = _colour(placed, k)
        dy = splat(0.0)
        for at in range((row - top) * _ROW, (end - top) * _ROW, _ROW):
            shape, extra, extra2 = coverage(kind, u0 + dy * uy, v0 + dy * vy, radius, tip)
            dy = dy + 1.0
            through = load(tile, at + _PLANE)
            if mode != geo.RENDER:
                store(tape, t, through)
                store(tape, t + WIDTH, shape)
                if kind != geo.GAUSSIAN:
                    store(tape, t + 2 * WIDTH, extra)
                if kind == geo.TIP:
                    store(tape, t + 3 * WIDTH, extra2)
                t += _taped(kind)
            if not paints:
                continue
            if mode == geo.DESCEND_SUMMED:  # the plane sums α instead
                weight, through = shape * opacity, through + shape * opacity
            else:
                weight = shape * opacity * through
                through = where(through - weight > OPAQUE, through - weight, 0.0)
            store(tile, at + _PLANE, through)
            if mode != geo.PULL_BACK:
                cr, cg, cb = _load3(tile, at, WIDTH)
                _store3(tile, at, WIDTH, cr + weight * r, cg + weight * g, cb + weight * b)
    return t


@inlined
def _sweep_up(kind: int, summed: bool, work: Any, t: int, sums: Array) -> None:
    placed, spans, first, last, top, left, tile, tape = work
    for span in range(first, last):
        k, row, end = spans[span, 0], spans[span, 1], spans[span, 2]
        u0, v0 = _frame(placed, k, left, row)
        uy, vy, opacity = splat(placed[k, UY]), splat(placed[k, VY]), splat(placed[k, OPACITY])
        r, g, b = _colour(placed, k)
        dy = s0 = s1 = s2 = s3 = s4 = s5 = sr = sg = sb = splat(0.0)
        t -= (end - row) * _taped(kind)
        i = t
        for at in range((row - top) * _ROW, (end - top) * _ROW, _ROW):
            u, v, dy = u0 + dy * uy, v0 + dy * vy, dy + 1.0
            through, shape = load(tape, i), load(tape, i + WIDTH)
            gr, gg, gb = _load3(tile, at + _DR, WIDTH)
            under = load(tile, at + _PLANE)
            alpha, pull = shape * opacity, gr * r + gg * g + gb * b - under
            if summed:
                through = splat(1.0)
            else:
                store(tile, at + _PLANE, under + alpha * pull)
            weight, pull = alpha * through, pull * through
            sr, sg, sb = sr + weight * gr, sg + weight * gg, sb + weight * gb
            if kind == geo.ROUND:
                edge = where(shape * (1.0 - shape) > 0.0, pull * opacity, 0.0)
                outward = edge / (load(tape, i + 2 * WIDTH) + 1e-12)
                s0, s1, s2, s3 = s0 - outward * u, s1 - outward * v, s2 + pull * shape, s3 + edge
            elif kind == geo.TIP:
                gu, gv = (
                    pull * opacity * load(tape, i + 2 * WIDTH),
                    pull * opacity * load(tape, i + 3 * WIDTH),
                )
                s0, s1, s2, s3 = s0 + gu, s1 + gv, s2 + pull * shape, s3 + (gu * u + gv * v)
                s4, s5 = s4 + gu * v, s5 + gv * u
            else:
                gu, gv = pull * shape * u, pull * shape * v
                s0, s1, s2, s3, s4 = s0 - gu, s1 - gv, s2 - gu * u, s3 - gv * v, s4 - gu * v
                s5 = s4
            i += _taped(kind)
        sums[k, 0] += total(s0)
        sums[k, 1] += total(s1)
        sums[k, 2] += total(s2)
        sums[k, 3] += total(s3)
        sums[k, 4] += total(s4)
        sums[k, 5] += total(s5)
        sums[k, 6] += total(sr)
        sums[k, 7] += total(sg)
        sums[k, 8] += total(sb)


@compiled
def _appraise_up(kind: int, work: Any, t: int, real: Array, sums: Array) -> None:
    placed, spans, first, last, top, _, tile, tape = work
    for span in range(first, last):
        k, row, end = spans[span, 0], spans[span, 1], spans[span, 2]
        opacity, paints = splat(placed[k, OPACITY]), real[k]
        r, g, b = _colour(placed, k)
        gain = seen = stiffness = sr = sg = sb = splat(0.0)
        t -= (end - row) * _taped(kind)
        i = t
        for at in range((row - top) * _ROW, (end - top) * _ROW, _ROW):
            alpha = load(tape, i + WIDTH) * opacity
            m = alpha * load(tape, i)
            i += _taped(kind)
            cr, cg, cb = _load3(tile, at, WIDTH)
            dr, dg, db = _load3(tile, at + _DR, WIDTH)
            er, eg, eb = r - cr, g - cg, b - cb
            if paints:
                _store3(tile, at, WIDTH, cr + alpha * er, cg + alpha * eg, cb + alpha * eb)
            else:  # the residual as it would be with this stroke painted
                dr, dg, db = dr + m * er, dg + m * eg, db + m * eb
            wm = load(tile, at + _WEIGHT) * m
            gain = gain + wm * (m * (er * er + eg * eg + eb * eb) - 2.0 * (dr * er + dg * eg + db * eb))
            seen, stiffness = seen + where(wm > 0.0, m, 0.0), stiffness + wm * m
            sr, sg, sb = sr + wm * dr, sg + wm * dg, sb + wm * db
        sums[k, 0] += total(gain)
        sums[k, 1] += total(seen)
        sums[k, 2] += total(stiffness)
        sums[k, 3] += total(sr)
        sums[k, 4] += total(sg)
        sums[k, 5] += total(sb)


@compiled
def _down(kind: int, mode: int, work: Any, real: Array, tip: Array) -> int:
    # A constant brush in each branch gives each brush a loop of its own.
    if kind == geo.ROUND:
        return _sweep_down(geo.ROUND, mode, work, real, tip)
    if kind == geo.TIP:
        return _sweep_down(geo.TIP, mode, work, real, tip)
    return _sweep_down(geo.GAUSSIAN, mode, work, real, tip)


@compiled
def _up(kind: int, summed: bool, work: Any, t: int, sums: Array) -> None:
    if kind == geo.ROUND:
        _sweep_up(geo.ROUND, summed, work, t, sums)
    elif kind == geo.TIP:
        _sweep_up(geo.TIP, summed, work, t, sums)
    else:
        _sweep_up(geo.GAUSSIAN, summed, work, t, sums)


@compiled
def _turn(mode: int, tile: Array, top: int, left: int, ground: Array, image: Array, plane: Array) -> None:
    """Between the sweeps: finishes the tile's canvas, meets `image`, and starts again from the ground."""
    _, height, width = image.shape
    area, flat = height * width, ground.shape[1] == 1
    for row in range(top, min(top + TILE_ROWS, height)):
        at, pixel = (row - top) * _ROW, row * width + left
        br, bg, bb = _load3(ground, 0 if flat else pixel, WIDTH if flat else area)
        through = load(tile, at + _PLANE)
        cr, cg, cb = _load3(tile, at, WIDTH)
        scale = splat(1.0)
        if mode == geo.DESCEND_SUMMED:  # the plane started at 1
            scale, through = 1.0 / (through - 1.0 + geo.GROUND_WEIGHT), splat(geo.GROUND_WEIGHT)
        cr, cg, cb = (cr + through * br) * scale, (cg + through * bg) * scale, (cb + through * bb) * scale
        if mode == geo.RENDER:
            _store3(image, pixel, area, cr, cg, cb)
            continue
        gr, gg, gb = _load3(image, pixel, area)
        if mode == geo.PULL_BACK:
            if plane.size:
                store(plane, pixel, through)
        else:
            weight, gr, gg, gb = load(image, pixel + 3 * area), cr - gr, cg - gg, cb - gb
            store(plane, pixel, weight * (gr * gr + gg * gg + gb * gb))
            if mode == geo.APPRAISE:
                store(tile, at + _WEIGHT, weight)
                _store3(tile, at, WIDTH, br, bg, bb)
            else:
                weight = 2.0 * weight * scale
                gr, gg, gb = weight * gr, weight * gg, weight * gb
        if mode == geo.DESCEND_SUMMED:
            br, bg, bb = cr, cg, cb
        _store3(tile, at + _DR, WIDTH, gr, gg, gb)
        store(tile, at + _PLANE, gr * br + gg * bg + gb * bb)


@compiled
def run(
    mode: int,
    kind: int,
    tip: Array,
    reach: tuple[float, float],
    unit: float,
    painted: int,
    strokes: Array,  # [M,8]
    order: Array,  # [M]
    ground: Array,  # [3,H,W] or [3,1,16]
    image: Array,  # [3 or 4,H,W]
    plane: Array,  # [H,W], or empty when pulling back to no ground
    result: Array,  # [M,8]
) -> None:
    _, height, width = image.shape
    placed = place_all(kind, strokes, order, unit, reach)
    spans, starts, deepest = bin_spans(placed, height, width)
    real = order < painted
    tile, tape = _aligned(TILE_ROWS * _ROW), _aligned(0 if mode == geo.RENDER else deepest * _taped(kind))
    sums = np.zeros((len(order), 9), np.float32)
    index, zero = 0, splat(0.0)
    for top in range(0, height, TILE_ROWS):
        for left in range(0, width, WIDTH):
            for at in range(0, TILE_ROWS * _ROW, _ROW):
                _store3(tile, at, WIDTH, zero, zero, zero)
                store(tile, at + _PLANE, 1.0)
            work = (placed, spans, starts[index], starts[index + 1], top, left, tile, tape)
            index += 1
            t = _down(kind, mode, work, real, tip)
            _turn(mode, tile, top, left, ground, image, plane)
            if mode == geo.APPRAISE:
                _appraise_up(kind, work, t, real, sums)
            elif mode != geo.RENDER:
                _up(kind, mode == geo.DESCEND_SUMMED, work, t, sums)
    if mode == geo.RENDER:
        return
    for k in range(len(order)):
        i = order[k]
        if mode == geo.APPRAISE:
            for column in range(8):
                result[i, column] = sums[k, column]
            continue
        cos, sin = heading(kind, strokes[i, 4])
        stroke = (0.0, 0.0, np.float64(strokes[i, 2]), np.float64(strokes[i, 3]))
        own = (sums[k, 0], sums[k, 1], sums[k, 2], sums[k, 3], sums[k, 4], sums[k, 5])
        gradient = geo.pull_back(kind, stroke, np.float64(cos), np.float64(sin), unit, own)
        for column in range(5):
            result[i, column] = gradient[column]
        for channel in range(3):
            result[i, 5 + channel] = sums[k, 6 + channel]
