"""Fast lossless PNG and APNG encoders: a Numba filter, then ISA-L's deflate.

Pillow's APNG writer holds every frame and merges equal ones; this one streams exactly the frames it is given.
"""

import struct
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numba
import numpy as np
from isal import isal_zlib

if TYPE_CHECKING:
    from ..renderer import Frame

SIGNATURE = b"\x89PNG\r\n\x1a\n"
FRAMES_PER_SECOND = 30
_LEVEL = 1
_UP = 2


def encode_png(image: np.ndarray) -> bytes:
    """uint8 [H,W] or [H,W,3]."""
    image = np.ascontiguousarray(image, np.uint8)
    pixels = _compress(image, (0, 0, *image.shape[:2]))
    return b"".join([_header(image), _chunk(b"IDAT", pixels), _chunk(b"IEND")])


def encode_animation(frames: Iterable["Frame"]) -> tuple[bytes, np.ndarray]:
    """An APNG in which each frame replaces only its box, and the last frame's image."""
    frames = iter(frames)
    image = next(frames).image
    whole = (0, 0, *image.shape[:2])
    chunks = [_control(0, whole), _chunk(b"IDAT", _compress(image, whole))]
    for frame in frames:
        image, sequence = frame.image, len(chunks) - 1
        chunks.append(_control(sequence, frame.box))
        chunks.append(_chunk(b"fdAT", struct.pack(">I", sequence + 1) + _compress(image, frame.box)))
    play_once = _chunk(b"acTL", struct.pack(">II", len(chunks) // 2, 1))
    return b"".join([_header(image), play_once, *chunks, _chunk(b"IEND")]), image


def _header(image: np.ndarray) -> bytes:
    height, width = image.shape[:2]
    color_type = 2 if image.ndim == 3 else 0
    return SIGNATURE + _chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, color_type, 0, 0, 0))


def _control(sequence: int, box: tuple[int, int, int, int]) -> bytes:
    top, left, bottom, right = box
    fields = (sequence, right - left, bottom - top, left, top, 1, FRAMES_PER_SECOND, 0, 0)
    return _chunk(b"fcTL", struct.pack(">IIIIIHHBB", *fields))


def _chunk(kind: bytes, data: bytes = b"") -> bytes:
    checksum = isal_zlib.crc32(data, isal_zlib.crc32(kind))
    return b"".join([struct.pack(">I", len(data)), kind, data, struct.pack(">I", checksum)])


def _compress(image: np.ndarray, box: tuple[int, ...]) -> bytes:
    top, left, bottom, right = box
    channels = image[0, 0].size
    rows = image.reshape(len(image), -1)
    return isal_zlib.compress(_filter(rows, top, left * channels, bottom, right * channels).data, _LEVEL)


@numba.njit(cache=True, nogil=True)
def _filter(rows: np.ndarray, top: int, left: int, bottom: int, right: int) -> np.ndarray:
    out = np.empty((bottom - top, 1 + right - left), np.uint8)
    out[:, 0] = _UP
    out[0, 1:] = rows[top, left:right]
    for y in range(top + 1, bottom):
        row, above, line = rows[y, left:right], rows[y - 1, left:right], out[y - top, 1:]
        for x in range(len(row)):
            line[x] = row[x] - above[x]
    return out
