"""A travelling salesman's tour, by PyVRP."""

from typing import Any

import numpy as np
import pyvrp
from pyvrp.stop import MaxIterations
from scipy.spatial.distance import cdist

from .neighbours import greedy_walk

MAX_STOPS = 3000  # the solver needs all their distances
_ITERATIONS = 40  # a count, not a time, so that every machine finds the same tour
_RESOLUTION = 100_000  # whole units across the stops


def shortest_tour(stops: np.ndarray, first: int) -> np.ndarray:
    """A short closed tour of float [M,2] stops from `first`, run so that the step home is the longer one."""
    tour = greedy_walk(stops, stops, np.where(np.arange(len(stops)) == first, -1.0, 0.0), None)
    if len(stops) > 3:
        tour = tour[_improve(stops[tour])]
    ahead, behind = np.hypot(*(stops[tour[[1 % len(tour), -1]]] - stops[first]).T)
    return tour if ahead <= behind else np.roll(tour[::-1], 1)


def _improve(stops: np.ndarray) -> list[int]:
    scaled = stops * _RESOLUTION / (np.ptp(stops, axis=0).max() or 1)
    distances: Any = np.rint(cdist(scaled, scaled)).astype(np.int64)
    problem = pyvrp.ProblemData(
        [pyvrp.Location(x, y) for x, y in stops.tolist()],
        [pyvrp.Client(stop) for stop in range(1, len(stops))],
        [pyvrp.Depot(0)],
        [pyvrp.VehicleType()],
        [distances],
        [np.zeros_like(distances)],
    )
    as_given = pyvrp.Solution(problem, [list(range(len(stops) - 1))])
    result = pyvrp.solve(problem, MaxIterations(_ITERATIONS), collect_stats=False, initial_solution=as_given)
    return [0, *(visit.idx + 1 for visit in result.best.routes()[0] if visit.is_client())]
