"""When each stroke is drawn in a time-lapse, and which canvases a dataset keeps."""

import numpy as np

from .strokes import PAINT, SKETCH, STAGE, WIDTH, Artwork

MAX_FRAMES = 1000  # besides the blank canvas and the finished sketch
_SKETCH_SHARE = 0.35  # of the time, when paint follows


def clock(artwork: Artwork) -> np.ndarray:
    """float [N+1]: the share of the time that has passed after each step. A pen moves at one speed."""
    paths = artwork.strokes.paths
    lift = max(artwork.width, artwork.height) / 64  # the length that takes as long as a change of stroke
    durations = lift + np.where(paths[:, WIDTH] > 0, artwork.strokes.lengths, 0)
    for stage, share in ((SKETCH, _SKETCH_SHARE), (PAINT, 1 - _SKETCH_SHARE)):
        own = paths[:, STAGE] == stage
        durations[own] *= share / (durations[own].sum() or 1)
    times = np.concatenate([[0], np.cumsum(durations)])
    return times / times[-1]


def paced_steps(artwork: Artwork, last: int, frames: int) -> list[float]:
    """The steps, seldom whole, at even times from the blank canvas to step `last`."""
    times = clock(artwork)
    steps = np.interp(np.linspace(0, times[last], frames), times, np.arange(len(times)))
    return [*np.minimum(steps[:-1], last).tolist(), last]


def stored_steps(artwork: Artwork) -> np.ndarray:
    """int32, rising from 0 to N: every step or, with thousands of strokes, one in a few."""
    count = len(artwork)
    every = np.arange(0, count, -(-count // MAX_FRAMES))
    return np.union1d(every, [artwork.sketch_count, count]).astype("<i4")
