"""The files that the copilot reads and writes. A file appears whole or not at all."""

import io
import os
from pathlib import Path

import numpy as np
from PIL import Image

from ..errors import UsageError
from ..inspector.export import DEFAULT_SECONDS, format_of, write_output
from ..inspector.timelapse import GIF_RATE, MP4_RATE, to_gif, to_mp4
from ..pipeline.images import Picture, canvas_size
from ..pipeline.outcomes import Failed
from ..renderer.painting import Painting
from .settings import MAX_SIDE

PICTURE_FORMATS = ("png", "gif", "mp4")
GIF_SIDE = 1024  # at most, since all its frames are held at once


def load_reference(path: str | os.PathLike[str]) -> np.ndarray:
    """An image file as upright uint8 [H,W,3] sRGB, no larger than a canvas can be."""
    try:
        with Path(path).expanduser().open("rb") as file:
            picture = Picture(file)
            size = canvas_size(picture.whole, min(max(picture.size), MAX_SIDE))
            return picture.resized(picture.whole, size)
    except (OSError, Failed) as error:
        raise UsageError(
            f"cannot read the reference {path}: {getattr(error, 'strerror', None) or error}"
        ) from error


def save_painting(painting: Painting, path: str | os.PathLike[str]) -> None:
    write_file(path, painting.to_json().encode())


def export_picture(painting: Painting, path: str | os.PathLike[str]) -> None:
    """A PNG of the canvas, or a GIF or MP4 time-lapse, by the extension."""
    if (format := picture_format(path)) == "png":
        Image.fromarray(painting.image()).save(buffer := io.BytesIO(), "PNG")
        return write_file(path, buffer.getvalue())
    gif = format == "gif"
    easel = painting.easel(min(max(painting.shape()), GIF_SIDE) if gif else None)
    steps = np.linspace(0, len(painting.strokes), DEFAULT_SECONDS * (GIF_RATE if gif else MP4_RATE)).round()
    canvases = (easel.image_after(int(step)).copy() for step in (np.unique(steps) if gif else steps))
    write_file(path, to_gif(list(canvases), DEFAULT_SECONDS) if gif else to_mp4(canvases))


def picture_format(path: str | os.PathLike[str]) -> str:
    if (format := format_of(path)) not in PICTURE_FORMATS:
        raise UsageError(f"{os.fspath(path)} must end in .png, .gif or .mp4")
    return format


def write_file(path: str | os.PathLike[str], data: bytes) -> None:
    """A link stays a link, and a file keeps its permissions."""
    if "://" in os.fspath(path):
        raise UsageError(f"cannot write {os.fspath(path)}: give a local file, not a URL")
    real = Path(os.path.realpath(Path(path).expanduser()))
    mode = real.stat().st_mode if real.is_file() else None
    if mode is None and real.exists():
        raise UsageError(f"cannot write {os.fspath(path)}: it is not a file")
    if mode is not None and not os.access(real, os.W_OK):  # which a rename would not notice
        raise UsageError(f"cannot write {os.fspath(path)}: it is read-only")
    write_output(real, data)
    if mode is not None:
        real.chmod(mode)
