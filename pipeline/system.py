"""What the job needs of the operating system."""

import importlib

from ..errors import UsageError


def require_opencv() -> None:
    """MediaPipe depends on OpenCV's desktop build, which links libraries that slim images lack."""
    try:
        importlib.import_module("cv2")
    except ImportError as error:
        raise UsageError(
            f"OpenCV does not load ({error}): on Debian or Ubuntu, run `apt install libgl1 libglib2.0-0`"
        ) from error
