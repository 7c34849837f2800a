"""The timings in a shard's rows."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def timed(timings: dict[str, float], step: str, shared_by: int = 1) -> Iterator[None]:
    """Notes the block's wall-clock seconds, or one sample's share of them."""
    start = time.perf_counter()
    try:
        yield
    finally:
        timings[step] = (time.perf_counter() - start) / shared_by
