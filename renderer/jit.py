"""Numba decorators whose compiled code is cached on disk, so that only the first start compiles."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import njit

# Numba checks a cached function against its own file only, but kernels take in code from these too.
_SHARED = ("simd.py", "geometry.py", "cpu_spans.py")
_STAMP = hashlib.sha256(b"".join(Path(__file__).with_name(name).read_bytes() for name in _SHARED)).hexdigest()


def compiled(function: Callable[..., Any], **options: Any) -> Any:
    function.__qualname__ += f"_{_STAMP[:8]}"  # names the cache file
    return njit(cache=True, nogil=True, error_model="numpy", **options)(function)


def inlined(function: Callable[..., Any]) -> Any:
    return compiled(function, forceinline=True)
