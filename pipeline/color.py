"""From whatever colours a file holds to 8-bit sRGB."""

import io
import re
from functools import lru_cache

import numpy as np
from PIL import Image, ImageCms

# Linear RGB to linear sRGB, by the primaries' code in ITU-T H.273: BT.2020 and Display P3.
_TO_SRGB = {
    9: ((1.6605, -0.5876, -0.0728), (-0.1246, 1.1329, -0.0083), (-0.0182, -0.1006, 1.1187)),
    12: ((1.2249, -0.2249, 0.0), (-0.0421, 1.0421, 0.0), (-0.0196, -0.0786, 1.0983)),
}
_PQ, _HLG = 16, 18  # H.273 transfer codes
_PAPER_WHITE_NITS = 203  # ITU-R BT.2408
_HLG_PAPER_WHITE = 0.265  # scene light at 75% signal
_KNEE = 0.5  # HDR light above this share of paper white is compressed rather than clipped


def to_eight_bits(image: Image.Image) -> Image.Image:
    """The same picture in one of the modes L, LA, RGB, RGBA, CMYK and LAB, which can be resampled."""
    if image.mode.startswith("I") or image.mode == "F":
        # Pillow's own conversion clips these at 255, which turns 16-bit grey white.
        values = np.asarray(image)
        top = float(values.max())
        if image.mode == "F":
            white = 1 if top <= 2 else 255 if top <= 255 else 65535
        else:
            white = 65535 if top <= 65535 else 2**31 - 1
        grey = Image.fromarray(np.clip(values * np.float32(255 / white) + 0.5, 0, 255).astype(np.uint8))
        if "transparency" in image.info:
            grey.putalpha(Image.fromarray(values != image.info["transparency"]))
        return grey
    is_grey = image.mode in ("1", "L", "LA", "La")
    if image.has_transparency_data:
        mode = "LA" if is_grey else "RGBA"
    else:
        mode = "L" if is_grey else image.mode if image.mode in ("CMYK", "LAB") else "RGB"
    return image if image.mode == mode else image.convert(mode)


def coded_colors(header: bytes) -> tuple[int, int] | None:
    """The H.273 primaries and transfer of an AVIF, HEIC or PNG file, which Pillow does not apply."""
    if header[4:8] == b"ftyp" and (box := re.search(rb"colrnclx\0(.)\0(.)", header, re.DOTALL)):
        return ord(box[1]), ord(box[2])
    if header[1:4] == b"PNG" and (chunk := re.search(rb"\0\0\0\x04cICP(.)(.)", header, re.DOTALL)):
        return ord(chunk[1]), ord(chunk[2])
    return None


def to_srgb(
    image: Image.Image, profile: bytes | None, coded: tuple[int, int] | None, background: tuple[float, ...]
) -> Image.Image:
    """An opaque RGB image from one that `to_eight_bits` gave."""
    alpha = None
    if image.mode in ("LA", "RGBA"):
        alpha, image = image.getchannel("A"), image.convert(image.mode[:-1])
    if transform := _transform(profile, image.mode):
        image = transform.apply(image)
    elif image.mode != "RGB":
        image = image.convert("RGB")
    if coded and not profile and (coded[0] in _TO_SRGB or coded[1] in (_PQ, _HLG)):
        image = _from_coded(image, *coded)
    if alpha:
        paper = Image.new("RGB", image.size, tuple(round(255 * channel) for channel in background))
        image = Image.composite(image, paper, alpha)
    return image


@lru_cache(maxsize=16)
def _transform(profile: bytes | None, mode: str) -> ImageCms.ImageCmsTransform | None:
    if not profile:
        return None
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if mode == "RGB" and ImageCms.getProfileDescription(source).startswith("sRGB IEC"):
            return None
        # Without NOCACHE a transform keeps state, and threads share this one.
        flags = ImageCms.Flags.NOCACHE
        return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB", flags=flags)
    except (OSError, ImageCms.PyCMSError):
        return None  # a broken profile, or one for another mode, is ignored as browsers ignore it


def _from_coded(image: Image.Image, primaries: int, transfer: int) -> Image.Image:
    signal = np.linspace(0, 1, 256)
    if transfer == _PQ:
        root = signal ** (1 / 78.84375)
        nits = 10_000 * (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (
            1 / 0.1593017578125
        )
        light = nits / _PAPER_WHITE_NITS
    elif transfer == _HLG:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        light = (np.where(signal <= 0.5, signal**2 / 3, bright) / _HLG_PAPER_WHITE) ** 1.2
    else:
        light = np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)
    linear = light.astype(np.float32)[np.asarray(image)]
    if primaries in _TO_SRGB:
        linear = np.maximum(linear @ np.array(_TO_SRGB[primaries], np.float32).T, 0)
    if transfer in (_PQ, _HLG):
        peak = np.maximum(linear.max(axis=2, keepdims=True), _KNEE)
        linear *= (1 - (1 - _KNEE) ** 2 / (peak + 1 - 2 * _KNEE)) / peak
    linear = np.minimum(linear, 1)
    encoded = np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    return Image.fromarray((255 * encoded + 0.5).astype(np.uint8))
