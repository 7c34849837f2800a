"""The Triton kernel: one warp paints one 16×16 tile of one canvas.

A warp tests 32 strokes at a time against its tile and walks the bits of the answer, so nothing is
binned, nothing is stored per stroke and pixel, and the host never waits for a count. The first sweep
paints the tile and adds up each pixel's optical depth, -log₂(1 - α), in fixed point. The second takes
each stroke's depth off again, exactly, which leaves the transmittance T of the strokes above it.
"""

# Triton's annotations describe its compiler's objects, not the language that it compiles.
# pyright: reportArgumentType=false, reportOperatorIssue=false, reportCallIssue=false
# pyright: reportReturnType=false

import triton
import triton.language as tl

from . import geometry as geo

# Triton reads only globals that are marked constant.
_c = tl.constexpr
ROUND, TIP, GAUSSIAN = map(_c, (geo.ROUND, geo.TIP, geo.GAUSSIAN))
RENDER, PULL_BACK, SUMMED, APPRAISE = map(_c, (geo.RENDER, geo.PULL_BACK, geo.DESCEND_SUMMED, geo.APPRAISE))
CX, CY, UX, UY, VX, VY = map(_c, (geo.CX, geo.CY, geo.UX, geo.UY, geo.VX, geo.VY))
OPACITY, REACH_U, REACH_V = map(_c, (geo.OPACITY, geo.REACH_U, geo.REACH_V))
HALF_W, HALF_H, RED = map(_c, (geo.HALF_W, geo.HALF_H, geo.RED))
REAL, COLUMNS, SUMS = _c(geo.PLACED_COLUMNS), _c(geo.PLACED_COLUMNS + 1), _c(9)
CUTOFF, GROUND_WEIGHT = _c(geo.GAUSSIAN_CUTOFF), _c(geo.GROUND_WEIGHT)
SIDE, CHUNK = _c(16), _c(32)
DEPTH_STEPS = _c(2.0**22)  # to one halving of the light


@triton.jit
def _hits(placed: tl.tensor, first: tl.tensor, count: tl.tensor, x: tl.tensor, y: tl.tensor) -> tl.tensor:
    """A bit for each of 32 strokes that may reach the tile centred on (x, y)."""
    lane = tl.arange(0, CHUNK)
    row = placed + tl.minimum(first + lane, count - 1) * COLUMNS
    dx, dy, half_w = x - tl.load(row + CX), y - tl.load(row + CY), tl.load(row + HALF_W)
    ux, uy, vx, vy = tl.load(row + UX), tl.load(row + UY), tl.load(row + VX), tl.load(row + VY)
    half = SIDE / 2
    hit = (first + lane < count) & (half_w > 0)
    hit &= (tl.abs(dx) <= half_w + half) & (tl.abs(dy) <= tl.load(row + HALF_H) + half)
    hit &= tl.abs(dx * ux + dy * uy) <= tl.load(row + REACH_U) + half * (tl.abs(ux) + tl.abs(uy))
    hit &= tl.abs(dx * vx + dy * vy) <= tl.load(row + REACH_V) + half * (tl.abs(vx) + tl.abs(vy))
    return tl.sum(hit.to(tl.int64) << lane.to(tl.int64))


@triton.jit
def _lowest(bits: tl.tensor) -> tl.tensor:
    """The index of the lowest set bit, read from its exponent as a float."""
    return ((bits & -bits).to(tl.float32).to(tl.int32, bitcast=True) >> 23) - 127


@triton.jit
def _coverage(
    row: tl.tensor,
    x: tl.tensor,
    y: tl.tensor,
    tip: tl.tensor,
    tip_rows: tl.tensor,
    tip_columns: tl.tensor,
    KIND: tl.constexpr,
) -> tuple[tl.tensor, ...]:
    """u, v, α at full opacity, and that α's derivatives in u and v."""
    dx, dy = x - tl.load(row + CX), y - tl.load(row + CY)
    u = dx * tl.load(row + UX) + dy * tl.load(row + UY)
    v = dx * tl.load(row + VX) + dy * tl.load(row + VY)
    if KIND == ROUND:
        distance = tl.sqrt(u * u + v * v)
        shape = tl.minimum(tl.maximum(tl.load(row + REACH_U) - distance, 0.0), 1.0)
        slope = tl.where(shape * (1 - shape) > 0, -1 / (distance + 1e-12), 0.0)
        du, dv = slope * u, slope * v
    elif KIND == GAUSSIAN:
        square = u * u + v * v
        shape = tl.where(square < CUTOFF, tl.exp(-0.5 * square), 0.0)
        du, dv = -shape * u, -shape * v
    else:
        x_scale, y_scale = (tip_columns - 3) * 0.5, (tip_rows - 3) * 0.5
        s, t = u * x_scale + (x_scale + 1.5), v * y_scale + (y_scale + 1.5)
        s = tl.minimum(tl.where(s > 0, s, 0.0), tip_columns - 1.0)
        t = tl.minimum(tl.where(t > 0, t, 0.0), tip_rows - 1.0)
        i, j = s.to(tl.int32), t.to(tl.int32)
        s, t = s - i.to(tl.float32), t - j.to(tl.float32)
        word = tl.load(tip + j * tip_columns + i)
        a, b = (word & 255).to(tl.float32), ((word >> 8) & 255).to(tl.float32)
        c, d = ((word >> 16) & 255).to(tl.float32), ((word >> 24) & 255).to(tl.float32)
        upper, lower = a + s * (b - a), c + s * (d - c)
        shape = (upper + t * (lower - upper)) * (1 / 255)
        du = ((b - a) + t * ((d - c) - (b - a))) * (x_scale / 255)
        dv = (lower - upper) * (y_scale / 255)
    return u, v, shape, du, dv


@triton.jit
def _depth(alpha: tl.tensor) -> tl.tensor:
    return (tl.log2(tl.maximum(1 - alpha, 1e-6)) * -DEPTH_STEPS + 0.5).to(tl.int32).to(tl.int64)


@triton.jit
def _light(depth: tl.tensor) -> tl.tensor:
    return tl.exp2(tl.maximum(depth.to(tl.float32), 0.0) * (-1 / DEPTH_STEPS))


@triton.jit
def _add(sums: tl.tensor, values: tl.tensor) -> None:
    tl.atomic_add(sums, tl.sum(values), sem="relaxed")


@triton.jit(do_not_specialize=["count", "tip_rows", "tip_columns", "flat", "keep"])
def paint_tile(
    placed: tl.tensor,  # [B,count,COLUMNS]
    sums: tl.tensor,  # [B,count,SUMS]
    ground: tl.tensor,
    image: tl.tensor,
    plane: tl.tensor,
    tip: tl.tensor,
    count: tl.tensor,
    height: tl.tensor,
    width: tl.tensor,
    tip_rows: tl.tensor,
    tip_columns: tl.tensor,
    flat: tl.tensor,  # whether the ground is one colour
    keep: tl.tensor,  # whether there is a plane to write
    MODE: tl.constexpr,
    KIND: tl.constexpr,
) -> None:
    across, tiles = width // SIDE, (width // SIDE) * (height // SIDE)
    item, tile = (tl.program_id(0) // tiles).to(tl.int64), tl.program_id(0) % tiles
    top, left, area = tile // across * SIDE, tile % across * SIDE, height * width
    rows, columns = top + tl.arange(0, SIDE * SIDE) // SIDE, left + tl.arange(0, SIDE * SIDE) % SIDE
    x, y, pixel = columns.to(tl.float32) + 0.5, rows.to(tl.float32) + 0.5, rows * width + columns
    mid_x, mid_y = left.to(tl.float32) + SIDE / 2, top.to(tl.float32) + SIDE / 2
    placed += item * count * COLUMNS
    sums += item * count * SUMS
    image += item * area * (3 if MODE <= PULL_BACK else 4) + pixel
    step = tl.where(flat != 0, SIDE, area)
    ground += item * 3 * step + tl.where(flat != 0, 0, pixel)
    br, bg, bb = tl.load(ground), tl.load(ground + step), tl.load(ground + 2 * step)

    cr, cg, cb = br, bg, bb
    depth = tl.zeros([SIDE * SIDE], tl.int64)
    mass = tl.full([SIDE * SIDE], GROUND_WEIGHT, tl.float32)
    for first in range(0, count, CHUNK):
        bits = _hits(placed, first, count, mid_x, mid_y)
        while bits != 0:
            row = placed + (first + _lowest(bits)) * COLUMNS
            bits &= bits - 1
            _u, _v, shape, _du, _dv = _coverage(row, x, y, tip, tip_rows, tip_columns, KIND)
            alpha = shape * (tl.load(row + OPACITY) * tl.load(row + REAL))
            if MODE == SUMMED:  # a running weighted mean
                mass += alpha
                alpha /= mass
            elif MODE != RENDER:
                depth += _depth(alpha)
            cr += alpha * (tl.load(row + RED) - cr)
            cg += alpha * (tl.load(row + RED + 1) - cg)
            cb += alpha * (tl.load(row + RED + 2) - cb)

    if MODE == RENDER:
        tl.store(image, cr)
        tl.store(image + area, cg)
        tl.store(image + 2 * area, cb)
    else:
        gr, gg, gb = tl.load(image), tl.load(image + area), tl.load(image + 2 * area)
        if MODE == PULL_BACK:
            tl.store(plane + item * area + pixel, _light(depth), mask=keep != 0)
        else:
            weight, gr, gg, gb = tl.load(image + 3 * area), cr - gr, cg - gg, cb - gb
            tl.store(plane + item * area + pixel, weight * (gr * gr + gg * gg + gb * gb))
            if MODE != APPRAISE:
                gr, gg, gb = 2 * weight * gr, 2 * weight * gg, 2 * weight * gb
        if MODE != SUMMED:
            cr, cg, cb = br, bg, bb

        for first in range(0, count, CHUNK):
            bits = _hits(placed, first, count, mid_x, mid_y)
            while bits != 0:
                k = first + _lowest(bits)
                bits &= bits - 1
                row, own = placed + k * COLUMNS, sums + k * SUMS
                u, v, shape, du, dv = _coverage(row, x, y, tip, tip_rows, tip_columns, KIND)
                opacity, real = tl.load(row + OPACITY), tl.load(row + REAL)
                er, eg, eb = tl.load(row + RED) - cr, tl.load(row + RED + 1) - cg, tl.load(row + RED + 2) - cb
                if MODE == SUMMED:
                    through = 1 / mass
                else:
                    alpha = shape * (opacity * real)
                    depth -= _depth(alpha)
                    through = _light(depth)
                    cr, cg, cb = cr + alpha * er, cg + alpha * eg, cb + alpha * eb
                m = shape * opacity * through
                if MODE == APPRAISE:
                    wm = weight * m  # pyright: ignore[reportPossiblyUnboundVariable]
                    extra = m * (1 - real)  # a candidate's own paint joins the residual
                    dr, dg, db = gr + extra * er, gg + extra * eg, gb + extra * eb
                    _add(own, wm * (m * (er * er + eg * eg + eb * eb) - 2 * (dr * er + dg * eg + db * eb)))
                    _add(own + 1, tl.where(wm > 0, m, 0.0))
                    _add(own + 2, wm * m)
                    _add(own + 3, wm * dr)
                    _add(own + 4, wm * dg)
                    _add(own + 5, wm * db)
                else:
                    pull = through * (gr * er + gg * eg + gb * eb)
                    gu, gv = pull * opacity * du, pull * opacity * dv
                    _add(own, gu)
                    _add(own + 1, gv)
                    _add(own + 2, gu * u if KIND == GAUSSIAN else pull * shape)
                    if KIND == ROUND:
                        _add(own + 3, tl.where(shape * (1 - shape) > 0, pull * opacity, 0.0))
                    else:
                        _add(own + 3, gv * v if KIND == GAUSSIAN else gu * u + gv * v)
                        _add(own + 4, gu * v)
                        _add(own + 5, gv * u)
                    _add(own + 6, m * gr)
                    _add(own + 7, m * gg)
                    _add(own + 8, m * gb)
