"""The order of one stage's strokes (sections 3.1.2 to 3.1.4 of the paper)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .neighbours import greedy_walk, leaf_order, ward_linkage
from .tour import MAX_STOPS, shortest_tour

ORDERS = ("paper", "hand")
PROXIMITY = 1 / 8  # of the canvas's longer side (section 4.1.2)


@dataclass(frozen=True)
class Habits:
    """What a hand weighs against a move of the pen by one canvas side."""

    length: float  # for a stroke that is e times longer
    top: float  # for one that starts a canvas side higher
    left: float  # or further left

    def penalties(self, starts: np.ndarray, lengths: np.ndarray, side: float) -> np.ndarray:
        """float [N], in pixels of pen travel."""
        return starts @ (self.left, self.top) - self.length * side * np.log(lengths + side / 256)


HAND = Habits(length=0.2, top=2.0, left=0.5)  # chosen by `benchmarks/sketch_paint.py human`, on monkeys


class Order(NamedTuple):
    indices: np.ndarray  # int [N], the strokes as they are drawn
    clusters: np.ndarray  # int [N], for each of those; numbered as they are first met


def order_strokes(
    starts: np.ndarray,  # float [N,2], in pixels
    ends: np.ndarray,  # float [N,2]
    lengths: np.ndarray,  # float [N]
    side: float,  # the canvas's longer one
    *,
    order: str = "paper",
    proximity: float | None = None,  # in pixels
    groups: np.ndarray | None = None,  # int [N]; each group is finished before the next higher one
    pen: np.ndarray | None = None,  # float [2], a place to start from
) -> Order:
    """The result depends on the strokes' shapes, and not on the order in which they are given."""
    if not len(starts):
        return Order(np.empty(0, int), np.empty(0, int))
    cut = PROXIMITY * side if proximity is None else proximity
    groups = np.zeros(len(starts), int) if groups is None else groups
    canonical = np.lexsort((*ends.T, lengths, *starts.T, groups))
    drawn, clusters = [], np.empty(len(starts), int)
    for number, members in enumerate(np.split(canonical, np.flatnonzero(np.diff(groups[canonical])) + 1)):
        leaves, joins = leaf_order(ward_linkage(starts[members]))
        members = members[leaves]
        clusters[members] = number * len(starts) + np.cumsum(_apart(joins, cut))
        if order == "hand":
            penalties = HAND.penalties(starts[members], lengths[members], side)
            members = members[greedy_walk(starts[members], ends[members], penalties, pen)]
        else:
            # The paper leaves the tour's start open: here it is the longest stroke, or where the pen is.
            away = -lengths[members] if pen is None else np.hypot(*(starts[members] - pen).T)
            members = members[_toured(starts[members], joins, cut, int(np.argmin(away)))]
        drawn.append(members)
        pen = ends[members[-1]]
    indices = np.concatenate(drawn)
    _, first_met, which = np.unique(clusters[indices], return_index=True, return_inverse=True)
    return Order(indices, np.argsort(np.argsort(first_met))[which])


def _apart(joins: np.ndarray, cut: float) -> np.ndarray:
    """Which leaves begin a cluster. At zero each does, even where strokes start at one point."""
    return (joins > cut) | np.isinf(joins) | (cut == 0)


def _toured(points: np.ndarray, joins: np.ndarray, cut: float, first: int) -> np.ndarray:
    """For points in linkage order, the order of a tour over their clusters."""
    apart = _apart(joins, cut)
    if apart.sum() > MAX_STOPS:  # then the closest clusters share a stop, and keep their linkage order
        apart = joins > np.partition(joins, -MAX_STOPS - 1)[-MAX_STOPS - 1]
    stop = np.cumsum(apart) - 1
    centroids = np.stack([np.bincount(stop, axis) for axis in points.T], axis=1) / np.bincount(stop)[:, None]
    turn = np.argsort(shortest_tour(centroids, int(stop[first])))
    return np.argsort(turn[stop], kind="stable")
