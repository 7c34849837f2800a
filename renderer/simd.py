"""A vector of 16 floats as a Numba type, so that the CPU kernels are vectorised by construction.

LLVM maps it to one AVX-512 register, two AVX2 or four NEON ones. Arithmetic, `<` and `>` work on
it and broadcast scalars; a comparison gives a mask for `where`. Nothing here checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

WIDTH = 16
Lanes = Any  # exists only inside compiled code

_INT: Any = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_INTS = ir.VectorType(_INT, WIDTH)


class _Vector(types.Type):
    def __init__(self, name: str) -> None:
        super().__init__(name)


_lanes, _mask = _Vector("lanes"), _Vector("mask")


@register_model(_Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(
            manager, vector, _FLOATS if vector == _lanes else ir.VectorType(ir.IntType(1), WIDTH)
        )


def _shuffle(b: Any, vector: Any, picks: list[int]) -> Any:
    return b.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INT, len(picks)), picks))


def _define(key: Any, result: Any, takes: str, emit: Callable[..., Any]) -> None:
    """Types and lowers `key`. In `takes`, v is a vector or a scalar to broadcast, a an array, i an index."""

    def infer(*given: Any) -> Any:
        ours = not hasattr(operator, key.__name__) or _lanes in given
        return result if ours else None

    typers = {1: lambda a: infer(a), 2: lambda a, b: infer(a, b), 3: lambda a, b, c: infer(a, b, c)}
    type_callable(key)(lambda _: typers[len(takes)])

    def lower(context: Any, b: Any, signature: Any, args: Any) -> Any:
        values = []
        for role, kind, value in zip(takes, signature.args, args, strict=True):
            if role == "a":
                value = context.make_array(kind)(context, b, value).data
            elif role == "i":
                value = context.cast(b, value, kind, types.intp)
            elif not isinstance(kind, _Vector):
                scalar = context.cast(b, value, kind, types.float32)
                value = _shuffle(
                    b, b.insert_element(ir.Constant(_FLOATS, None), scalar, _INT(0)), [0] * WIDTH
                )
            values.append(value)
        made = emit(b, *values)
        if isinstance(result, types.BaseTuple):
            return context.make_tuple(b, result, made)
        return context.get_dummy_value() if result == types.none else made

    if hasattr(operator, key.__name__):
        for pair in ((_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector)):
            lower_builtin(key, *pair)(lower)
    else:
        lower_builtin(key, types.VarArg(types.Any))(lower)


def _primitive(result: Any, takes: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Makes a function that emits LLVM callable from compiled code, without its first argument."""

    def register(emit: Callable[..., Any]) -> Callable[..., Any]:
        _define(emit, result, takes, emit)
        return emit

    return register


for _name, _code in (("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")):
    for _key in (getattr(operator, _name), getattr(operator, "i" + _name)):
        _define(_key, _lanes, "vv", lambda b, x, y, code=_code: getattr(b, code)(x, y, flags=["contract"]))
_define(operator.lt, _mask, "vv", lambda b, x, y: b.fcmp_ordered("<", x, y))
_define(operator.gt, _mask, "vv", lambda b, x, y: b.fcmp_ordered(">", x, y))


def _address(b: Any, data: Any, index: Any) -> Any:
    return b.bitcast(b.gep(data, [index]), _FLOATS.as_pointer())


def _llvm(b: Any, name: str, x: Any) -> Any:
    signature = ir.FunctionType(_FLOATS, [_FLOATS])
    return b.call(cgutils.get_or_insert_function(b.module, signature, f"llvm.{name}.v{WIDTH}f32"), [x])


@_primitive(_lanes, "ai")
def load(b: Any, data: Any, index: Any) -> Any:
    """The 16 values from a flat index of a contiguous float32 array."""
    return b.load(_address(b, data, index), align=4)


@_primitive(types.none, "aiv")
def store(b: Any, data: Any, index: Any, x: Any) -> None:
    b.store(x, _address(b, data, index), align=4)


@_primitive(_lanes, "v")
def splat(b: Any, x: Any) -> Any:
    return x


@_primitive(_lanes, "v")
def ramp(b: Any, x: Any) -> Any:
    """x, x + 1, ..., x + 15."""
    return b.fadd(x, ir.Constant(_FLOATS, [float(lane) for lane in range(WIDTH)]))


@_primitive(_lanes, "vvv")
def where(b: Any, mask: Any, x: Any, y: Any) -> Any:
    return b.select(mask, x, y)


@_primitive(_lanes, "vvv")
def clamp(b: Any, x: Any, low: Any, high: Any) -> Any:
    """NaN becomes `low`, so that a clamped value is always a safe index."""
    x = b.select(b.fcmp_ordered(">", x, low), x, low)
    return b.select(b.fcmp_ordered("<", x, high), x, high)


@_primitive(_lanes, "v")
def sqrt(b: Any, x: Any) -> Any:
    return _llvm(b, "sqrt", x)


@_primitive(_lanes, "v")
def floor(b: Any, x: Any) -> Any:
    return _llvm(b, "floor", x)


@_primitive(types.float32, "v")
def total(b: Any, x: Any) -> Any:
    for half in (8, 4, 2, 1):
        x = b.fadd(_shuffle(b, x, list(range(half))), _shuffle(b, x, list(range(half, 2 * half))))
    return b.extract_element(x, _INT(0))


@_primitive(types.UniTuple(_lanes, 4), "av")
def gather_bytes(b: Any, data: Any, index: Any) -> Any:
    """The four bytes, lowest first, of each lane's entry in an int32 array."""
    index = b.fptosi(index, _INTS)
    words = ir.Constant(_INTS, None)
    for lane in map(_INT, range(WIDTH)):
        at = b.zext(b.extract_element(index, lane), ir.IntType(64))
        words = b.insert_element(words, b.load(b.gep(data, [at])), lane)
    byte = ir.Constant(_INTS, [255] * WIDTH)
    shifts = (ir.Constant(_INTS, [bits] * WIDTH) for bits in (0, 8, 16, 24))
    return [b.sitofp(b.and_(b.lshr(words, shift), byte), _FLOATS) for shift in shifts]
