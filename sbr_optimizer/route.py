"""The last step: reorder fitted strokes so that the hand travels less, leaving the picture as it is.

A stroke may go ahead of a somewhat larger one in its region and pass, unless the two overlap in
different colours. Among those that may, the nearest goes next.
"""

import math

import numpy as np

from ..renderer import Brush
from ..renderer.jit import compiled
from ..renderer.strokes import stroke_sizes
from .metrics import size_order

SIZE_ORDER = -0.96  # each region stays at least this close to large-to-small
WINDOWS = (0.3, 0.24, 0.19, 0.14, 0.08, 0.0)  # how far ahead a stroke may go, in shares of its region
TOLERANCE = 3e-7  # the squared change to the picture, in S², that going ahead may cause
RUN = 256  # strokes routed together; keeps the work linear in long regions


def route(strokes: np.ndarray, labels: np.ndarray, groups: np.ndarray, brush: Brush) -> np.ndarray:
    """A new order [N] for strokes in painting order. Each stays within its run of equal `groups`."""
    order, sizes, blobs = np.arange(len(strokes)), stroke_sizes(strokes, brush), _blobs(strokes, brush)
    runs = np.split(order.copy(), np.flatnonzero(np.diff(groups)) + 1)
    runs = [part for run in runs for part in np.array_split(run, -(-len(run) // RUN))]
    for label in np.unique(labels):
        own = [(run, _conflicts(blobs[run])) for run in runs if labels[run[0]] == label]
        region = np.flatnonzero(labels == label)
        for share in WINDOWS:
            for run, conflicts in own:
                start, by_size = blobs[order[max(run[0] - 1, 0)], :2], np.argsort(-sizes[run], kind="stable")
                window = max(int(share * len(region)), 1)
                order[run] = run[_walk(blobs[run], conflicts, by_size, window, start)]
            if len(region) < 3 or size_order(sizes[order[region]]) <= SIZE_ORDER:
                break
        else:  # the last steps of the fit changed the sizes too much
            for run, _ in own:
                order[run] = run[np.argsort(-sizes[run], kind="stable")]
    return order


def _blobs(strokes: np.ndarray, brush: Brush) -> np.ndarray:
    """[N,9]: x, y, the covariance (xx, xy, yy) of a Gaussian that resembles α², its weight, the colour."""
    x, y, third, fourth, turns = strokes.astype(float).T[:5]
    if brush.name == "gaussian":
        along, across, peak = third**2 / 2, fourth**2 / 2, np.ones_like(x)
    else:
        along, across = ((reach * fourth) ** 2 / 4 for reach in brush.reach)
        peak = 2 * third**5
    cos, sin = np.cos(2 * np.pi * turns), np.sin(2 * np.pi * turns)
    covariance = (
        along * cos**2 + across * sin**2,
        (along - across) * cos * sin,
        along * sin**2 + across * cos**2,
    )
    return np.column_stack([x, y, *covariance, peak * np.sqrt(2 * np.pi * along * across), strokes[:, 5:]])


@compiled
def _conflicts(blobs: np.ndarray) -> np.ndarray:
    """[n,n]: for i < j, about ∫ (αᵢ·αⱼ)²·|colourᵢ - colourⱼ|², the change that swapping them makes."""
    result = np.zeros((len(blobs), len(blobs)))
    for j in range(len(blobs)):
        for i in range(j):
            dx, dy = blobs[i, 0] - blobs[j, 0], blobs[i, 1] - blobs[j, 1]
            xx, xy, yy = blobs[i, 2] + blobs[j, 2], blobs[i, 3] + blobs[j, 3], blobs[i, 4] + blobs[j, 4]
            det, contrast = xx * yy - xy * xy, 0.0
            for channel in range(6, 9):
                contrast += (blobs[i, channel] - blobs[j, channel]) ** 2
            overlap = math.exp(-0.5 * (yy * dx * dx - 2 * xy * dx * dy + xx * dy * dy) / det) / math.sqrt(det)
            result[i, j] = contrast * overlap * blobs[i, 5] * blobs[j, 5]
    return result


@compiled
def _walk(
    blobs: np.ndarray, conflicts: np.ndarray, by_size: np.ndarray, window: int, start: np.ndarray
) -> np.ndarray:
    count = len(blobs)
    order, done, blocked = np.empty(count, np.int64), np.zeros(count, np.bool_), conflicts.sum(0)
    x, y, largest = start[0], start[1], 0
    for step in range(count):
        while done[by_size[largest]]:
            largest += 1
        best, nearest = -1, math.inf
        for rank in range(largest, count):
            if best >= 0 and rank >= largest + window:
                break
            j = by_size[rank]
            distance = (blobs[j, 0] - x) ** 2 + (blobs[j, 1] - y) ** 2
            if not done[j] and blocked[j] < TOLERANCE and distance < nearest:
                best, nearest = j, distance
        order[step], done[best], x, y = best, True, blobs[best, 0], blobs[best, 1]
        blocked -= conflicts[best]
    return order
