"""Ward's linkage and a greedy walk over points, in linear memory.

Both ask again and again for the cheapest remaining point, so both keep the points as the leaves of one
binary tree. A node holds the box around the points below it and their least weight, which bounds their
cost. Node 1 is the root, the children of i are 2i and 2i + 1, and an empty node has infinite weight.
"""

import numpy as np
from scipy.spatial import KDTree

from .jit import compiled

_LEFT, _TOP, _RIGHT, _BOTTOM, _WEIGHT = range(5)
_MAX_HEIGHT = 64


def ward_linkage(points: np.ndarray) -> np.ndarray:
    """What SciPy's `linkage(points, "ward")` gives for float [N,2] points, without its N² distances."""
    if len(points) < 2:
        return np.empty((0, 4))
    leaves = _leaves(points)
    merges = _merge_neighbours(_plant(points, np.ones(len(points)), leaves), leaves, len(points))
    return _numbered(merges, np.argsort(merges[:, 2], kind="stable"))


def greedy_walk(
    starts: np.ndarray, ends: np.ndarray, penalties: np.ndarray, pen: np.ndarray | None
) -> np.ndarray:
    """An order in which each next stroke has the least penalty plus distance from the last one's end."""
    leaves = _leaves(starts)
    first = penalties + (0 if pen is None else np.hypot(*(starts - pen).T))
    tree = _plant(starts, penalties.astype(float), leaves)
    return leaves[
        _walk(tree, ends[leaves].astype(float), int(np.argmax(leaves == first.argmin())), len(ends))
    ]


def _leaves(points: np.ndarray) -> np.ndarray:
    """Each leaf's point, or -1. The gaps are spread evenly, so that the nodes are those of a k-d tree."""
    count = len(points)
    leaves = np.full(1 << (count - 1).bit_length(), -1)
    leaves[np.arange(count) * len(leaves) // count] = KDTree(points, leafsize=1).indices
    return leaves


@compiled
def _plant(points: np.ndarray, weights: np.ndarray, leaves: np.ndarray) -> np.ndarray:
    half = len(leaves)
    tree = np.empty((2 * half, 5))
    for leaf, i in enumerate(leaves):
        _set(tree, half + leaf, points[i, 0], points[i, 1], weights[i] if i >= 0 else np.inf)
    for node in range(half - 1, 0, -1):
        _enclose(tree, node)
    return tree


@compiled
def _set(tree: np.ndarray, leaf: int, x: float, y: float, weight: float) -> None:
    gone = np.inf if weight == np.inf else 0.0
    tree[leaf, _LEFT], tree[leaf, _TOP] = x + gone, y + gone
    tree[leaf, _RIGHT], tree[leaf, _BOTTOM], tree[leaf, _WEIGHT] = x - gone, y - gone, weight


@compiled
def _enclose(tree: np.ndarray, node: int) -> None:
    for column in (_LEFT, _TOP, _WEIGHT):
        tree[node, column] = min(tree[2 * node, column], tree[2 * node + 1, column])
    for column in (_RIGHT, _BOTTOM):
        tree[node, column] = max(tree[2 * node, column], tree[2 * node + 1, column])


@compiled
def _update(tree: np.ndarray, leaf: int, x: float, y: float, weight: float) -> None:
    _set(tree, leaf, x, y, weight)
    while leaf > 1:
        leaf //= 2
        _enclose(tree, leaf)


@compiled
def _cost(tree: np.ndarray, node: int, x: float, y: float, size: float) -> float:
    """At least what a point under `node` costs: Ward's squared distance, or for size 0 the walk's."""
    weight = tree[node, _WEIGHT]
    if weight == np.inf:
        return np.inf
    dx = max(tree[node, _LEFT] - x, x - tree[node, _RIGHT], 0.0)
    dy = max(tree[node, _TOP] - y, y - tree[node, _BOTTOM], 0.0)
    if size == 0:
        return np.sqrt(dx * dx + dy * dy) + weight
    return 2 * (size * weight) / (size + weight) * (dx * dx + dy * dy)


@compiled
def _cheapest(
    tree: np.ndarray, stack: np.ndarray, x: float, y: float, size: float, own: int, best: int
) -> tuple[int, float]:
    """The cheapest leaf other than `own`. `best`, unless it is node 0, wins a tie."""
    least = _cost(tree, best, x, y, size) if best else np.inf
    stack[0], height = 1, 1
    while height:
        height -= 1
        node = stack[height]
        cost = _cost(tree, node, x, y, size)
        if node == own or cost >= least:
            continue
        if 2 * node >= len(tree):
            best, least = node, cost
            continue
        nearer = 2 * node + (_cost(tree, 2 * node + 1, x, y, size) < _cost(tree, 2 * node, x, y, size))
        stack[height], stack[height + 1] = nearer ^ 1, nearer
        height += 2
    return best, least


@compiled
def _walk(tree: np.ndarray, ends: np.ndarray, first: int, count: int) -> np.ndarray:
    half, stack = len(tree) // 2, np.empty(_MAX_HEIGHT, np.int64)
    order = np.full(count, first)
    for step in range(1, count):
        last = order[step - 1]
        _update(tree, half + last, 0.0, 0.0, np.inf)
        order[step] = _cheapest(tree, stack, ends[last, 0], ends[last, 1], 0.0, 0, 0)[0] - half
    return order


@compiled
def _merge_neighbours(tree: np.ndarray, names: np.ndarray, count: int) -> np.ndarray:
    """Follows nearest neighbours until two are each other's, which Ward's method merges sooner or later.

    A row has a point of each of the two clusters, their distance and their joint size.
    """
    half, stack = len(tree) // 2, np.empty(_MAX_HEIGHT, np.int64)
    merges, heights = np.empty((count - 1, 4)), np.zeros(len(tree))
    chain, length, alive = np.empty(count + 1, np.int64), 0, half
    for row in range(len(merges)):
        while True:
            if not length:
                while tree[alive, _WEIGHT] == np.inf:
                    alive += 1
                chain[0], length = alive, 1
            a, before = chain[length - 1], chain[length - 2] if length > 1 else 0
            if tree[a, _WEIGHT] == np.inf or (before and tree[before, _WEIGHT] == np.inf):
                length = 0  # rounding broke a tie, and a cluster was in the chain twice
                continue
            b, cost = _cheapest(tree, stack, tree[a, _LEFT], tree[a, _TOP], tree[a, _WEIGHT], a, before)
            if b == before:
                break
            chain[length] = b
            length += 1
        length -= 2
        size = tree[a, _WEIGHT] + tree[b, _WEIGHT]
        share = tree[b, _WEIGHT] / size
        x = tree[a, _LEFT] + share * (tree[b, _LEFT] - tree[a, _LEFT])
        y = tree[a, _TOP] + share * (tree[b, _TOP] - tree[a, _TOP])
        heights[a] = max(np.sqrt(cost), heights[a], heights[b])  # so that rounding never sorts a parent first
        merges[row, 0], merges[row, 1] = names[a - half], names[b - half]
        merges[row, 2], merges[row, 3] = heights[a], size
        _update(tree, b, 0.0, 0.0, np.inf)
        _update(tree, a, x, y, size)
    return merges


@compiled
def _numbered(merges: np.ndarray, order: np.ndarray) -> np.ndarray:
    """In SciPy's form, where the cluster that row i makes has the number N + i."""
    count = len(merges) + 1
    linkage, numbers = merges[order], np.arange(count)
    for row in range(len(linkage)):
        kept, other = int(linkage[row, 0]), int(linkage[row, 1])
        linkage[row, 0] = min(numbers[kept], numbers[other])
        linkage[row, 1] = max(numbers[kept], numbers[other])
        numbers[kept] = count + row
    return linkage


@compiled
def leaf_order(linkage: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The points from left to right in the dendrogram, and the height that joins each to the one before."""
    count = len(linkage) + 1
    place, joins = np.zeros(2 * count - 1, np.int64), np.full(count, np.inf)
    for row in range(count - 2, -1, -1):
        left, right = int(linkage[row, 0]), int(linkage[row, 1])
        place[left] = place[count + row]
        place[right] = place[left] + (1 if left < count else int(linkage[left - count, 3]))
        joins[place[right]] = linkage[row, 2]
    order = np.empty(count, np.int64)
    for point in range(count):
        order[place[point]] = point
    return order, joins
