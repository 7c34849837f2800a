"""The Numba decorator of this package's kernels."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..renderer.jit import compiled as _compiled

# Numba checks a cached function against its own file only, but kernels take in code from these too.
_SHARED = ("strokes.py", "outlines.py")
_STAMP = hashlib.sha256(b"".join(Path(__file__).with_name(name).read_bytes() for name in _SHARED)).hexdigest()


def compiled(function: Callable[..., Any]) -> Any:
    function.__qualname__ += f"_{_STAMP[:8]}"
    return _compiled(function)
