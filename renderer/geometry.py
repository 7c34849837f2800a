"""From a stroke's numbers to the frame that the kernels paint in, and the chain rule back.

The functions use plain arithmetic and `sqrt` only, so one text serves both devices: Numba compiles it
for scalars, and Triton for blocks of strokes.
"""

from math import log, pi, sqrt
from typing import Any

from numba.extending import register_jitable

ROUND, TIP, GAUSSIAN = range(3)

# What a kernel launch computes; `renderer.kernels` describes each.
RENDER, PULL_BACK, DESCEND, DESCEND_SUMMED, APPRAISE = range(5)

GAUSSIAN_CUTOFF = 2 * log(255)  # u² + v² at which α falls to 1/255
GAUSSIAN_REACH = sqrt(GAUSSIAN_CUTOFF)
GROUND_WEIGHT = 0.2  # the background's weight in weighted-sum blending
TINY = 1e-6  # pixels; keeps 1/size finite

# Columns of a placed stroke. Pixel offsets (dx, dy) from (CX, CY) map to u = dx·UX + dy·UY and
# v = dx·VX + dy·VY. Paint stays inside the ellipse with half-axes REACH_U, REACH_V in (u, v),
# whose bounding box has half-sides HALF_W, HALF_H in pixels (negative: paints nothing).
CX, CY, UX, UY, VX, VY, OPACITY, REACH_U, REACH_V, HALF_W, HALF_H, RED, GREEN, BLUE = range(14)
PLACED_COLUMNS = 14


@register_jitable
def _at_least(x: Any, low: float) -> Any:
    return x * (x > low) + low * (x <= low)


@register_jitable
def _length(x: Any, y: Any) -> Any:
    return sqrt(x * x + y * y)


@register_jitable
def _pressure(p: Any) -> Any:
    return p * (p > 0) * (p <= 1) + 1.0 * (p > 1)


@register_jitable
def _scales(kind: int, third: Any, fourth: Any, unit: float) -> tuple[Any, Any]:
    """Pixels per unit of u and of v."""
    if kind == ROUND:
        return 0.0 * fourth + 1.0, 0.0 * fourth + 1.0
    across = _at_least(fourth * unit, TINY)
    return (across if kind == TIP else _at_least(third * unit, TINY)), across


@register_jitable
def place(kind: int, stroke: Any, cos: Any, sin: Any, unit: float, tip_reach: Any) -> tuple[Any, ...]:
    """The placed columns up to HALF_H. `stroke[i]` is column i; `unit` is S in pixels."""
    third, fourth = stroke[2], stroke[3]
    a, b = _scales(kind, third, fourth, unit)
    zero = 0.0 * a
    if kind == GAUSSIAN:
        opacity, sized = zero + 1.0, (third > 0) & (fourth > 0)
        reach_u, reach_v = zero + GAUSSIAN_REACH, zero + GAUSSIAN_REACH
    else:
        p = _pressure(third)
        opacity, sized = p * p * sqrt(p), fourth > 0
        if kind == TIP:
            reach_u, reach_v = zero + tip_reach[0], zero + tip_reach[1]
        else:
            reach_u, reach_v = fourth * unit + 0.5, fourth * unit + 0.5
            cos, sin = zero + 1.0, zero
    long, wide = reach_u * a, reach_v * b
    half_w = _length(long * cos, wide * sin)
    half_h = _length(long * sin, wide * cos)
    sign = 2.0 * sized - 1.0
    centre = stroke[0] * unit, stroke[1] * unit
    return centre + (
        cos / a,
        sin / a,
        -sin / b,
        cos / b,
        opacity,
        reach_u,
        reach_v,
        sign * half_w,
        sign * half_h,
    )


@register_jitable
def pull_back(kind: int, stroke: Any, cos: Any, sin: Any, unit: float, sums: Any) -> tuple[Any, ...]:
    """The gradient of the first five columns, from a kernel's sums over the stroke's pixels.

    With gu = ∂L/∂u and gv = ∂L/∂v, the sums are Σgu, Σgv, then for
      round      Σ∂L/∂opacity, Σ∂L/∂radius, -, -
      tip        Σ∂L/∂opacity, Σ(gu·u + gv·v), Σgu·v, Σgv·u
      gaussian   Σgu·u, Σgv·v, Σgu·v, Σgv·u
    """
    third = stroke[2]
    a, b = _scales(kind, third, stroke[3], unit)
    if kind == GAUSSIAN:
        d_third = -unit * sums[2] / a
    else:
        p = _pressure(third)
        d_third = 2.5 * p * sqrt(p) * sums[2] * (third <= 1)
    if kind == ROUND:
        return -unit * sums[0], -unit * sums[1], d_third, unit * sums[3], 0.0 * a
    along, across = sums[0] / a, sums[1] / b
    d_turn = 2 * pi * (sums[4] * b / a - sums[5] * a / b)
    d_x, d_y = -unit * (along * cos - across * sin), -unit * (along * sin + across * cos)
    return d_x, d_y, d_third, -unit * sums[3] / b, d_turn
