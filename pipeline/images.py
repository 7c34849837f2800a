"""An image file as upright sRGB pixels, decoded no larger than the work needs."""

import math
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, PngImagePlugin, UnidentifiedImageError

from .color import coded_colors, to_eight_bits, to_srgb
from .outcomes import Failed
from .settings import MAX_MEGAPIXELS

Box = tuple[int, int, int, int]  # left, top, right, bottom

# Named, so that a file's content can never select a decoder that runs another program, as EPS's does.
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF", "BMP", "GIF", "JPEG2000", "PPM")
_HEADER_BYTES = 8192
_MAX_JPEG_PIXELS = 32_000_000  # decoded at once; 128 MB
_LEAST_SIDE = 128  # after a cheap reduction, whose last partial pixel would show in a shorter side
_OVERSAMPLING = 2  # cheap reductions stop this far above the wanted size, and Lanczos does the rest
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False, decode_threads=1)
# Pillow refuses a PNG with over 1 MB in one note, and Photoshop's edit history can be many times that.
PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY


class Picture:
    """An opened image. Sizes and boxes are in the upright original's pixels. Raises `Failed`."""

    def __init__(
        self,
        file: IO[bytes] | Image.Image,
        background: tuple[float, ...] = (1.0, 1.0, 1.0),
        max_megapixels: float = MAX_MEGAPIXELS,
    ) -> None:
        self._file, self._background, self._max_megapixels = file, background, max_megapixels
        self._coded = None
        self._decoded: Image.Image | None = None
        self._step = 0  # original pixels along one pixel of `_decoded`
        if Image.MAX_IMAGE_PIXELS is not None:  # Pillow's own limit is below museum scans
            Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, int(max_megapixels * 1e6))
        with self._reading():
            if not isinstance(file, Image.Image):
                file.seek(0)
                header = file.read(_HEADER_BYTES)
                if not header:
                    raise Failed("unreadable: the file is empty")
                self._coded = coded_colors(header)
            self._image = image = self._open()
            if image.width * image.height > max_megapixels * 1e6:
                raise self._too_large(f"{image.width} x {image.height} pixels")
            self._profile = image.info.get("icc_profile")
            orientation = _orientation(image)
        self._turn = _UPRIGHT.get(orientation)
        self._is_jpeg = image is not file and image.format in ("JPEG", "MPO")
        self.size = (image.height, image.width) if self._turn and orientation >= 5 else image.size

    @property
    def whole(self) -> Box:
        return (0, 0, *self.size)

    def overview(self, side: int) -> np.ndarray:
        """All of it as uint8 [H,W,3], cheaply reduced to a longer side of `side` to twice that."""
        return np.asarray(self._region(self.whole, max(self.size) / side)[0])

    def resized(self, box: Box, size: tuple[int, int]) -> np.ndarray:
        """`box` at `size`, by Lanczos. uint8 [H,W,3]."""
        shrink = min((box[2] - box[0]) / size[0], (box[3] - box[1]) / size[1])
        region, exact = self._region(box, shrink / _OVERSAMPLING)
        return np.array(region.resize(size, Image.Resampling.LANCZOS, exact))

    def _region(self, box: Box, shrink: float) -> tuple[Image.Image, tuple[float, float, float, float]]:
        """sRGB pixels covering `box`, reduced by at most `shrink`, and where the box lies in them."""
        with self._reading():
            image = self._decode(shrink)
            scale_x, scale_y = image.width / self.size[0], image.height / self.size[1]
            left, top, right, bottom = box[0] * scale_x, box[1] * scale_y, box[2] * scale_x, box[3] * scale_y
            x, y = math.floor(left), math.floor(top)
            cover = (x, y, min(math.ceil(right), image.width), min(math.ceil(bottom), image.height))
            factor = max(1, int(min(shrink / self._step, min(right - left, bottom - top) / _LEAST_SIDE)))
            if factor > 1:
                image = image.reduce(factor, cover)
            elif cover != (0, 0, *image.size):
                image = image.crop(cover)
            image = to_srgb(image, self._profile, self._coded, self._background)
        right, bottom = min((right - x) / factor, image.width), min((bottom - y) / factor, image.height)
        return image, ((left - x) / factor, (top - y) / factor, right, bottom)

    def _decode(self, shrink: float) -> Image.Image:
        """The upright image. A JPEG is reduced while it is decoded, so that a scan never fills the memory."""
        step = 1
        while self._is_jpeg and step < 8 and min(self.size) >= 2 * step * _LEAST_SIDE:
            if 2 * step > shrink and math.prod(self.size) / step**2 <= _MAX_JPEG_PIXELS:
                break
            step *= 2
        if self._decoded is None or step < self._step:
            self._decoded = None  # freed before its successor is made
            image = self._image = self._open() if self._step else self._image
            if step > 1:
                image.draft(None, (max(1, image.width // step), max(1, image.height // step)))
            image.load()
            image = to_eight_bits(image)
            self._decoded = image if self._turn is None else image.transpose(self._turn)
            self._image, self._step = self._decoded, step
        return self._decoded

    def _open(self) -> Image.Image:
        if isinstance(self._file, Image.Image):
            return self._file
        self._file.seek(0)
        return Image.open(self._file, formats=_FORMATS)

    def _too_large(self, size: str) -> Failed:
        return Failed(
            f"too large: {size}, over the limit of {self._max_megapixels:g} megapixels (--max-megapixels)"
        )

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except Failed:
            raise
        except UnidentifiedImageError:
            raise Failed("unreadable: not an image, or its header is damaged") from None
        except Image.DecompressionBombError as error:
            raise self._too_large(str(error).partition("(")[2].partition(")")[0]) from None
        except (
            Exception
        ) as error:  # decoders report damage as OSError, SyntaxError, EOFError, ValueError and more
            raise Failed(f"unreadable: {error or type(error).__name__}") from None


def _orientation(image: Image.Image) -> int:
    if image.format == "TIFF":  # Pillow turns it by itself, its size included
        return 1
    if image.format == "PNG":  # its EXIF may follow the pixels, whose damage must not pass for the EXIF's
        image.load()
    try:
        return image.getexif().get(ExifTags.Base.Orientation, 1)
    except (SyntaxError, ValueError, struct.error):
        return 1  # broken EXIF is ignored, as browsers ignore it


def central_square(size: tuple[int, int]) -> Box:
    side = min(size)
    left, top = (size[0] - side) // 2, (size[1] - side) // 2
    return left, top, left + side, top + side


def canvas_size(box: Box, longer_side: int) -> tuple[int, int]:
    width, height = box[2] - box[0], box[3] - box[1]
    scale = longer_side / max(width, height)
    return max(1, round(width * scale)), max(1, round(height * scale))
