"""Fast lossless PNG and APNG encoders: Numba filters, then ISA-L's deflate.

Pillow's APNG writer holds every frame and merges equal ones. This one streams exactly the frames it is
given, and stores of each only the pixels between the first and last change in each row.
"""

import struct
import zlib
from collections.abc import Callable, Iterator

import numpy as np
from isal import isal_zlib

from .filters import changed_patch, filter_rows

Frames = Iterator[tuple[np.ndarray, tuple[int, int, int, int]]]  # each an image, and the box of its changes

SIGNATURE = b"\x89PNG\r\n\x1a\n"
FRAMES_PER_SECOND = 30
# Marks a pixel as unchanged. A colour key, unlike an alpha channel, leaves decoded frames plain RGB.
CLEAR = (3, 252, 7)
_LEVEL = 1  # higher levels of ISA-L gain under 1% on these pictures
_OPENING = b"\x78\x01" + struct.pack(
    "<BHH", 0, 1, 0xFFFE
)  # zlib's header, and that of a one-byte stored block
_REPLACE, _OVER = 0, 1  # APNG's ways to blend a frame


def encode_png(image: np.ndarray) -> bytes:
    """uint8 [H,W] or [H,W,3]."""
    pixels = _compress(np.array(image, np.uint8, order="C").reshape(len(image), -1))
    return b"".join([_header(image), _chunk(b"IDAT", pixels), _chunk(b"IEND")])


def encode_animation(play: Callable[[], Frames]) -> tuple[bytes, np.ndarray]:
    """An APNG of the frames that `play` gives, and the last frame's image."""
    # In the rare picture that holds the clear colour itself, whole boxes are stored instead.
    encoded = _animate(play(), _OVER) or _animate(play(), _REPLACE)
    assert encoded is not None
    return encoded


def repack(file: bytes) -> bytes:
    """One of this module's files, deflated anew by zlib: an eighth smaller, at ten times the cost."""
    parts, start = [SIGNATURE], len(SIGNATURE)
    while start < len(file):
        size, kind = struct.unpack_from(">I4s", file, start)
        data = file[start + 8 : start + 8 + size]
        if kind in (b"IDAT", b"fdAT"):
            skip = 4 if kind == b"fdAT" else 0  # its sequence number
            data = data[:skip] + zlib.compress(zlib.decompress(data[skip:]))
        parts.append(_chunk(kind, data))
        start += size + 12
    return b"".join(parts)


def _animate(frames: Frames, blend: int) -> tuple[bytes, np.ndarray] | None:
    image, _ = next(frames)
    if blend == _OVER and CLEAR[1] in image and (image == CLEAR).all(axis=2).any():
        return None
    before = image.reshape(len(image), -1).copy()
    clear = np.tile(np.array(CLEAR, np.uint8), image.shape[1])
    chunks = [_control(0, before, 0, 0, _REPLACE), _chunk(b"IDAT", _compress(before))]
    for image, box in frames:
        rows = image.reshape(len(image), -1)
        if blend == _OVER:
            patch, top, left, clash = changed_patch(rows, before, box, clear)
            if clash:
                return None
        else:
            top, left, bottom, right = box
            patch = rows[top:bottom, 3 * left : 3 * right].copy()
        sequence = len(chunks) - 1
        chunks.append(_control(sequence, patch, top, left, blend))
        chunks.append(_chunk(b"fdAT", struct.pack(">I", sequence + 1) + _compress(patch)))
    color_key = _chunk(b"tRNS", struct.pack(">HHH", *CLEAR)) if blend == _OVER else b""
    play_once = _chunk(b"acTL", struct.pack(">II", len(chunks) // 2, 1))
    return b"".join([_header(image), color_key, play_once, *chunks, _chunk(b"IEND")]), image


def _header(image: np.ndarray) -> bytes:
    height, width = image.shape[:2]
    color_type = 2 if image.ndim == 3 else 0
    return SIGNATURE + _chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, color_type, 0, 0, 0))


def _control(sequence: int, patch: np.ndarray, top: int, left: int, blend: int) -> bytes:
    fields = (sequence, patch.shape[1] // 3, len(patch), left, top, 1, FRAMES_PER_SECOND, 0, blend)
    return _chunk(b"fcTL", struct.pack(">IIIIIHHBB", *fields))


def _chunk(kind: bytes, data: bytes = b"") -> bytes:
    checksum = isal_zlib.crc32(data, isal_zlib.crc32(kind))
    return b"".join([struct.pack(">I", len(data)), kind, data, struct.pack(">I", checksum)])


def _compress(rows: np.ndarray) -> bytes:
    """A zlib stream of the filtered rows, whose bytes depend on the pixels alone.

    When ISA-L starts with no history it hashes a memory address, and now and then gives other bytes for
    the same input. So the first byte is stored by hand, and given to it as its history.
    """
    data = filter_rows(rows).ravel().data
    first = bytes(data[:1])
    deflater = isal_zlib.compressobj(_LEVEL, wbits=-isal_zlib.MAX_WBITS, zdict=first)
    checksum = struct.pack(">I", isal_zlib.adler32(data))
    return b"".join([_OPENING, first, deflater.compress(data[1:]), deflater.flush(), checksum])
