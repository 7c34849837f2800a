"""The sizes that a canvas may have. Apart from the kernels, so that replaying strokes needs no PyTorch."""

from collections.abc import Sequence

from ..errors import UsageError
from .simd import WIDTH

MAX_SIDE = 16_384  # pixels


def check_call(shape: Sequence[int], size: tuple[int, int], dimensions: tuple[int, ...]) -> None:
    if len(shape) not in dimensions or shape[-1] != 8:
        forms = " or ".join({2: "[N, 8]", 3: "[B, N, 8]"}[count] for count in dimensions)
        raise UsageError(f"strokes must have the shape {forms}, not {list(shape)}")
    if len(size) != 2 or not all(1 <= side <= MAX_SIDE for side in size):
        raise UsageError(f"a canvas is (height, width), each from 1 to {MAX_SIDE}, not {tuple(size)}")


def padded(length: int) -> int:
    """Kernels work on canvases whose sides are whole tiles."""
    return -(-length // WIDTH) * WIDTH
