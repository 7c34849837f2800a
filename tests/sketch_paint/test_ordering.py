import itertools
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, leaves_list, linkage
from scipy.stats import spearmanr

from impasto.sketch_paint.agreement import pen_travel, rank_correlation, shared_neighbours
from impasto.sketch_paint.neighbours import greedy_walk, leaf_order, ward_linkage
from impasto.sketch_paint.ordering import ORDERS, order_strokes
from impasto.sketch_paint.tour import shortest_tour

quick = settings(max_examples=25, deadline=None, derandomize=True, database=None)
seeds = st.integers(0, 2**32)


def scattered(count, seed=0):
    random = np.random.default_rng(seed)
    return 512 * random.random((count, 2)), 512 * random.random((count, 2)), random.lognormal(3, 1, count)


@quick
@given(seeds, st.integers(2, 300))
def test_the_linkage_and_its_leaves_are_scipys(seed, count):
    points = scattered(count, seed)[0]
    ours, theirs = ward_linkage(points), linkage(points, "ward")
    np.testing.assert_allclose(ours, theirs)
    assert leaf_order(ours)[0].tolist() == leaves_list(theirs).tolist()


@pytest.mark.parametrize(("proximity", "cut"), [(None, 64), (200, 200), (0, 0), (np.inf, np.inf)])
def test_clusters_are_wards_each_drawn_whole_in_linkage_order(proximity, cut):
    starts, ends, lengths = scattered(150)
    indices, clusters = order_strokes(starts, ends, lengths, 512, proximity=proximity)
    tree = linkage(starts, "ward")
    theirs = fcluster(tree, cut, "distance")[indices]
    assert len(set(zip(clusters, theirs, strict=True))) == len(set(theirs)) == clusters.max() + 1
    assert set(np.diff(clusters)) <= {0, 1}
    # Which of two branches comes first is arbitrary, but each is finished before the other is begun.
    place, below = np.argsort(indices), [[stroke] for stroke in range(150)]
    for left, right, height, size in tree:
        below.append(below[int(left)] + below[int(right)])
        assert height > cut or np.ptp(place[below[-1]]) == size - 1


@pytest.mark.parametrize("seed", range(3))
def test_the_tour_is_the_shortest(seed):
    stops = scattered(8, seed)[0]

    def length(tour):
        return pen_travel(stops[[*tour, tour[0]]], stops[[*tour, tour[0]]])

    tour = shortest_tour(stops, 3).tolist()
    assert tour[0] == 3 and sorted(tour) == list(range(8))
    assert length(tour) == pytest.approx(min(length([0, *t]) for t in itertools.permutations(range(1, 8))))


def test_clusters_on_a_ring_are_visited_around_it():
    hours = np.random.default_rng(0).permutation(np.arange(60) % 12)
    starts = 250 * np.stack([np.cos(hours * np.pi / 6), np.sin(hours * np.pi / 6)], axis=1)
    indices, _ = order_strokes(starts, starts, np.ones(60), 512)
    assert set(np.diff(hours[indices][::5]) % 12) in ({1}, {11})


@quick
@given(seeds, st.integers(1, 60))
def test_the_greedy_walk_always_takes_the_cheapest_stroke(seed, count):
    starts, ends, penalties = scattered(count, seed)
    left, pen = set(range(count)), np.zeros(2)
    for stroke in greedy_walk(starts, ends, penalties, pen):
        costs = penalties + np.hypot(*(starts - pen).T)
        assert stroke == min(left, key=costs.__getitem__)
        left.remove(stroke)
        pen = ends[stroke]


@quick
@given(seeds, st.integers(0, 40), st.sampled_from(ORDERS), st.sampled_from([1, 128, 1000]))
def test_an_order_has_each_stroke_once_by_group_however_they_come(seed, count, order, grid):
    starts, ends, lengths = scattered(count, seed)
    starts, groups, shuffle = starts // grid * grid, np.arange(count) % 3, np.argsort(lengths)
    found = order_strokes(starts, ends, lengths, 512, order=order, groups=groups).indices
    assert sorted(found) == list(range(count)) and (np.diff(groups[found]) >= 0).all()
    again = order_strokes(
        *(x[shuffle] for x in (starts, ends, lengths)), 512, order=order, groups=groups[shuffle]
    )
    assert shuffle[again.indices].tolist() == found.tolist()


def test_a_hand_draws_the_outline_first_and_then_goes_down():
    mouth, outline, left_eye, right_eye = range(4)
    starts = np.array([(100.0, 190), (128, 10), (80, 90), (170, 90)])
    found = order_strokes(starts, starts, np.array([60.0, 700, 40, 40]), 256, order="hand")
    assert found.indices.tolist() == [outline, left_eye, right_eye, mouth]


def test_many_strokes_need_no_distance_matrix():
    starts, ends, lengths = scattered(30_000)
    order_strokes(starts[:50], ends[:50], lengths[:50], 512)
    tracemalloc.start()
    found = order_strokes(starts, ends, lengths, 512, proximity=500)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6 and len(set(found.indices)) == 30_000  # the matrix would take 3.6 GB


def test_more_clusters_than_the_tour_takes_are_still_drawn_near_each_other(monkeypatch):
    monkeypatch.setattr("impasto.sketch_paint.ordering.MAX_STOPS", 20)
    starts, _, lengths = scattered(400)
    indices, clusters = order_strokes(starts, starts, lengths, 512, proximity=0)
    assert clusters.tolist() == list(range(400))
    assert pen_travel(starts[indices], starts[indices]) < pen_travel(starts, starts) / 5


def test_the_measures_of_agreement():
    ranks = np.array([1, 0, 2, 4, 3])
    assert rank_correlation(ranks) == pytest.approx(spearmanr(ranks, range(5)).statistic)
    assert shared_neighbours(ranks) == 0.5
    assert pen_travel(np.array([(0, 0), (4, 5)]), np.array([(1, 1), (9, 9)])) == 5
