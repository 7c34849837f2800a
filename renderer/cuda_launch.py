"""A call on a GPU is three launches: place the strokes, paint the tiles, and pull the sums back.

The first and last are `geometry`'s functions compiled by Triton. As PyTorch operations they would be
over a hundred launches, and the GPU would wait for Python.
"""

# pyright: reportArgumentType=false, reportOperatorIssue=false, reportCallIssue=false
# pyright: reportReturnType=false, reportGeneralTypeIssues=false

from contextlib import nullcontext
from functools import lru_cache
from operator import itemgetter
from types import FunctionType
from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from . import geometry
from .brush import Brush
from .cuda_kernels import APPRAISE, COLUMNS, REAL, RED, SIDE, SUMS, paint_tile

BLOCK = tl.constexpr(128)  # strokes


@triton.jit
def _sqrt(x: tl.tensor) -> tl.tensor:
    return tl.sqrt_rn(x)


def _geometry_in_triton() -> dict[str, Any]:
    scope: dict[str, Any] = {"__name__": geometry.__name__, "tl": tl, "Any": tl.tensor, "sqrt": _sqrt}
    for name, value in vars(geometry).items():
        if isinstance(value, int | float):
            scope[name] = tl.constexpr(value)
        elif isinstance(value, FunctionType) and value.__module__ == geometry.__name__:
            scope[name] = triton.jit(FunctionType(value.__code__, scope))
    return scope


_place, _pull_back, PI = itemgetter("place", "pull_back", "pi")(_geometry_in_triton())


@triton.jit
def _block(strokes: tl.tensor, order: tl.tensor, count: tl.tensor, total: tl.tensor) -> tuple[tl.tensor, ...]:
    """A block's rows in painting order, their rows in `strokes`, and their numbers. The last row repeats."""
    at = tl.minimum(tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK), total - 1)
    source = at // count * count + tl.load(order + at)
    row = strokes + 8 * source
    angle = 2 * PI * tl.load(row + 4)
    stroke = (tl.load(row), tl.load(row + 1), tl.load(row + 2), tl.load(row + 3))
    return at, source, stroke, tl.cos(angle), tl.sin(angle)


@triton.jit(do_not_specialize=["count", "total", "painted"])
def place_strokes(
    strokes: tl.tensor,
    order: tl.tensor,
    placed: tl.tensor,
    sums: tl.tensor,
    count: tl.tensor,
    total: tl.tensor,
    unit: tl.tensor,
    painted: tl.tensor,
    reach_u: tl.tensor,
    reach_v: tl.tensor,
    KIND: tl.constexpr,
) -> None:
    at, source, stroke, cos, sin = _block(strokes, order, count, total)
    frame = _place(KIND, stroke, cos, sin, unit, (reach_u, reach_v))
    placed += at * COLUMNS
    for column in tl.static_range(RED):
        tl.store(placed + column, frame[column])
    for channel in tl.static_range(3):
        tl.store(placed + RED + channel, tl.load(strokes + 8 * source + 5 + channel))
    tl.store(placed + REAL, (source % count < painted).to(tl.float32))
    for column in tl.static_range(SUMS):
        tl.store(sums + at * SUMS + column, 0.0)


@triton.jit(do_not_specialize=["count", "total", "mode"])
def collect_sums(
    strokes: tl.tensor,
    order: tl.tensor,
    sums: tl.tensor,
    result: tl.tensor,
    count: tl.tensor,
    total: tl.tensor,
    unit: tl.tensor,
    mode: tl.tensor,
    KIND: tl.constexpr,
) -> None:
    at, source, stroke, cos, sin = _block(strokes, order, count, total)
    own = sums + at * SUMS
    totals = ()
    for column in tl.static_range(SUMS):
        totals = totals + (tl.load(own + column),)
    gradient = _pull_back(KIND, stroke, cos, sin, unit, totals) + (totals[6], totals[7], totals[8])
    for column in tl.static_range(8):
        tl.store(result + 8 * source + column, tl.where(mode == APPRAISE, totals[column], gradient[column]))


@lru_cache(maxsize=16)
def _tip_on(brush: Brush, device: torch.device) -> Tensor:
    return torch.tensor(brush.corners, device=device)


def run(
    mode: int,
    brush: Brush,
    unit: float,
    painted: int,
    strokes: Tensor,
    order: Tensor,
    ground: Tensor,
    image: Tensor,
    plane: Tensor,
) -> Tensor:
    """See `kernels.launch`."""
    (batch, _, height, width), count, kind = image.shape, order.shape[1], brush.kind
    placed, sums, result = (strokes.new_empty(batch, count, n) for n in (COLUMNS.value, SUMS.value, 8))
    tip, tiles = _tip_on(brush, strokes.device), (batch * (height // SIDE.value) * (width // SIDE.value),)
    tensors = [each if each.numel() else image for each in (placed, sums, ground, image, plane)]  # never null
    sizes = (count, height, width, *tip.shape, int(ground.shape[2] == 1), int(plane.numel() > 0))
    blocks, shared = (-(-batch * count // BLOCK.value),), (count, batch * count, float(unit))
    with torch.cuda.device(strokes.device) if strokes.is_cuda else nullcontext():
        if count:
            place_strokes[blocks](
                strokes, order, placed, sums, *shared, painted, *map(float, brush.reach), kind
            )
        paint_tile[tiles](*tensors, tip, *sizes, MODE=mode, KIND=kind, num_warps=1)
        if count and mode != geometry.RENDER:
            collect_sums[blocks](strokes, order, sums, result, *shared, mode, kind)
    return result
