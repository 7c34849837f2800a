"""Numba kernels that prepare pixels for deflate. Images are uint8 [H, W·channels], so spans are in bytes.

Each inner loop is branch-free and in a function of its own, which is what makes it vectorise.
"""

import numba
import numpy as np

_UP = 2  # a PNG filter type
_BLOCK = 32  # bytes compared at once
_compiled = numba.njit(cache=True, nogil=True)


@_compiled
def filter_rows(rows: np.ndarray) -> np.ndarray:
    """PNG scanlines, each a row minus the one above. Choosing a filter by row gains only 2% on paint.

    The inspector's player (static/frames.js) undoes this filter and no other.
    """
    out = np.empty((len(rows), 1 + rows.shape[1]), np.uint8)
    out[:, 0] = _UP
    _copy(rows[0], out[0, 1:])
    for y in range(1, len(rows)):
        _subtract(rows[y], rows[y - 1], out[y, 1:])
    return out


@_compiled
def changed_patch(
    image: np.ndarray, before: np.ndarray, box: tuple[int, int, int, int], clear: np.ndarray
) -> tuple[np.ndarray, int, int, bool]:
    """The RGB patch that turns `before` into `image`, which differ only within `box`; updates `before`.

    `clear` is a row of the transparent colour, and fills each row of the patch outside its changed span.
    Returns the patch, its top and left in pixels, and whether the picture itself may hold that colour.
    """
    top, left, bottom, right = box
    starts, ends = np.empty(bottom - top, np.int64), np.empty(bottom - top, np.int64)
    for y in range(top, bottom):
        start, end = _changed_span(image[y, 3 * left : 3 * right], before[y, 3 * left : 3 * right])
        starts[y - top], ends[y - top] = 3 * (left + start // 3), 3 * (left + (end + 2) // 3)
    changed = np.flatnonzero(starts < ends)
    if not len(changed):
        return clear[:3].copy().reshape(1, 3), top, left, False

    first, last = starts[changed].min(), ends[changed].max()
    patch = np.empty((changed[-1] + 1 - changed[0], last - first), np.uint8)
    clash = False
    for line in range(len(patch)):
        index = changed[0] + line
        start, end = starts[index], ends[index]
        _copy(clear[: last - first], patch[line])
        if start < end:
            span = image[top + index, start:end]
            _copy(span, patch[line, start - first :])
            _copy(span, before[top + index, start:])
            clash |= _holds(span, clear[0], clear[1], clear[2])
    return patch, top + changed[0], first // 3, clash


@_compiled
def _changed_span(new: np.ndarray, old: np.ndarray) -> tuple[int, int]:
    start, end = 0, len(new)
    while start + _BLOCK <= end and _same_block(new[start:], old[start:]):
        start += _BLOCK
    while start < end and new[start] == old[start]:
        start += 1
    if start == end:
        return 0, 0
    while end - _BLOCK > start and _same_block(new[end - _BLOCK :], old[end - _BLOCK :]):
        end -= _BLOCK
    while new[end - 1] == old[end - 1]:
        end -= 1
    return start, end


@_compiled
def _same_block(first: np.ndarray, second: np.ndarray) -> bool:
    same = True
    for i in range(_BLOCK):
        same &= first[i] == second[i]
    return same


@_compiled
def _holds(span: np.ndarray, red: int, green: int, blue: int) -> bool:
    """Looks at every byte, not every pixel: that vectorises, and a false alarm costs only space."""
    found = False
    for i in range(len(span) - 2):
        found |= (span[i] == red) & (span[i + 1] == green) & (span[i + 2] == blue)
    return found


@_compiled
def _subtract(row: np.ndarray, guess: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(row)):
        out[i] = row[i] - guess[i]


@_compiled
def _copy(source: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(source)):
        out[i] = source[i]
