"""A portrait's guide maps, and reading those that users bring."""

import io
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image, ImageOps

from ..errors import UsageError
from ..normals.field import decode_normals, fitted_size, unit
from ..segmentation import LABELS, PALETTE

MAX_PIXELS = 64_000_000
MAX_BYTES = 512 * 2**20
SMOOTH_MAP_SIDE = 512  # normals and attention are kept no larger than this
SHAPE_TOLERANCE = 0.02

Box = tuple[float, float, float, float]  # left, top, right, bottom


@dataclass(frozen=True)
class GuideMaps:
    regions: np.ndarray  # uint8 [H, W] labels, at the target's size
    normals: np.ndarray  # float32 [h, w, 3] unit vectors
    variance: np.ndarray  # float32 [h, w], of the normals over 8x8 pixels of the target
    attention: np.ndarray  # float32 in 0..1, at any size


def read_own_maps(
    files: Mapping[str, str | os.PathLike[str] | IO[bytes]],
    source_size: Sequence[int],
    box: Sequence[int],
    size: tuple[int, int],
) -> dict[str, np.ndarray]:
    """Reads PNG or .npy maps of kind `regions`, `normals` or `attention`, and crops them like their image.

    Each covers the whole image, of `source_size`, at any resolution. `box` is the crop and `size` the
    target's (width, height). Raises `UsageError`.
    """
    maps = {}
    for kind, file in files.items():
        try:
            values = _read(file)
            maps[kind] = _KINDS[kind](values, _box_in(values, source_size, box), size)
        except (OSError, ValueError, EOFError, SyntaxError, Image.DecompressionBombError) as error:
            raise UsageError(f"the {kind} map: {error}") from error
    return maps


def _read(file: str | os.PathLike[str] | IO[bytes]) -> np.ndarray:
    """[h, w] or [h, w, channels]. A palette image gives its indices."""
    if isinstance(file, str | os.PathLike):
        with Path(file).open("rb") as opened:
            return _read(opened)
    data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise ValueError(f"it is larger than {MAX_BYTES // 2**20} MB")
    if data.startswith(b"\x93NUMPY"):
        values = np.load(io.BytesIO(data), allow_pickle=False).squeeze()
        if values.ndim == 3 and values.shape[0] == 3 and values.shape[2] > 4:
            values = values.transpose(1, 2, 0)  # saved from PyTorch
    elif data.startswith(b"\x89PNG"):
        image = Image.open(io.BytesIO(data), formats=["PNG"])
        if image.width * image.height > MAX_PIXELS:
            raise ValueError(f"it has more than {MAX_PIXELS // 10**6} megapixels")
        values = np.asarray(ImageOps.exif_transpose(image))
    else:
        raise ValueError("it is neither a PNG nor a .npy file")
    if values.ndim not in (2, 3) or values.dtype.kind not in "buif" or not values.size:
        raise ValueError(f"it holds {values.dtype} {list(values.shape)}, which is not an image")
    if not np.isfinite(values).all():
        raise ValueError("it holds NaN or infinity")
    return values


def _box_in(values: np.ndarray, source_size: Sequence[int], box: Sequence[int]) -> Box:
    height, width = values.shape[:2]
    scale_x, scale_y = width / source_size[0], height / source_size[1]
    if abs(scale_x / scale_y - 1) > SHAPE_TOLERANCE + 1 / min(width, height):
        raise ValueError(
            f"at {width} x {height} it is not the shape of its {source_size[0]} x {source_size[1]} image"
        )
    return box[0] * scale_x, box[1] * scale_y, min(box[2] * scale_x, width), min(box[3] * scale_y, height)


def _regions(values: np.ndarray, box: Box, size: tuple[int, int]) -> np.ndarray:
    labels = _grey(values)
    if labels is None:
        labels = np.full(values.shape[:2], len(LABELS), np.uint8)
        for label, color in enumerate(PALETTE):
            labels[(values[..., :3] == color).all(2)] = label
        if labels.max() == len(LABELS):
            raise ValueError("it has colours outside the label palette")
    if (wrong := (labels < 0) | (labels >= len(LABELS)) | (labels % 1 != 0)).any():
        raise ValueError(
            f"labels are whole numbers from 0 to {len(LABELS) - 1}, and it holds {labels[wrong][0]}"
        )
    return np.array(Image.fromarray(labels.astype(np.uint8)).resize(size, Image.Resampling.NEAREST, box))


def _normals(values: np.ndarray, box: Box, size: tuple[int, int]) -> np.ndarray:
    if values.ndim != 3 or values.shape[2] not in (3, 4):
        raise ValueError(f"normals have three channels, and it is {list(values.shape)}")
    cropped = np.stack([_resampled(values[..., axis], box, size) for axis in range(3)], -1)
    normals = decode_normals(cropped) if values.dtype == np.uint8 else unit(cropped)
    if normals[..., 2].mean() < 0:
        raise ValueError("its z points away from the viewer; x is right, y up and z toward the viewer")
    return normals


def _attention(values: np.ndarray, box: Box, size: tuple[int, int]) -> np.ndarray:
    weights = _grey(values)
    if weights is None:
        raise ValueError("it is in colour, and must be greyscale")
    if weights.min() < 0:
        raise ValueError("it holds negative weights")
    weights = _resampled(weights, box, size)
    if weights.max() == 0:
        raise ValueError("it is zero all over the crop")
    return weights / weights.max()


def _grey(values: np.ndarray) -> np.ndarray | None:
    """The one channel of a map that may have been saved as RGB or with alpha; None if it is in colour."""
    if values.ndim == 2:
        return values
    if values.shape[2] > 4:
        raise ValueError(f"it has {values.shape[2]} channels")
    return values[..., 0] if values.shape[2] == 2 or (values[..., 1:3] == values[..., :1]).all() else None


def _resampled(plane: np.ndarray, box: Box, size: tuple[int, int]) -> np.ndarray:
    size = fitted_size(size[::-1], SMOOTH_MAP_SIDE)
    return np.array(Image.fromarray(plane.astype(np.float32)).resize(size, Image.Resampling.BILINEAR, box))


_KINDS = {"regions": _regions, "normals": _normals, "attention": _attention}
