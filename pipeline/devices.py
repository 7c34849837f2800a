"""What this machine offers to paint with."""

import os

from ..errors import UsageError


def choose_device(asked: str) -> str:
    """'cpu' or 'cuda', for work on this machine."""
    if asked == "cpu" or (asked == "auto" and not _has_nvidia_driver()):
        return "cpu"
    if _has_nvidia_driver():
        import torch  # takes seconds, so only where there may be a GPU

        if torch.cuda.is_available():
            return "cuda" if asked == "auto" else asked
    if asked == "auto":
        return "cpu"
    raise UsageError(f"--device {asked}: PyTorch finds no CUDA device on this machine")


def _has_nvidia_driver() -> bool:
    return os.path.exists("/dev/nvidiactl") or os.path.exists("/dev/dxg")  # the latter under WSL


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
