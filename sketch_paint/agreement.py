"""How well an order of strokes agrees with the one in which they were really drawn."""

import numpy as np


def pen_travel(starts: np.ndarray, ends: np.ndarray) -> float:
    """The distance that the lifted pen covers, for strokes in drawing order."""
    return float(np.hypot(*(starts[1:] - ends[:-1]).T).sum())


def rank_correlation(true_ranks: np.ndarray) -> float:
    """Spearman's ρ, given the true place of each stroke in the order under test. Needs two strokes."""
    return float(np.corrcoef(true_ranks, np.arange(len(true_ranks)))[0, 1])


def shared_neighbours(true_ranks: np.ndarray) -> float:
    """The share of consecutive strokes that were really consecutive, either way round."""
    return float(np.mean(np.abs(np.diff(true_ranks)) == 1))
