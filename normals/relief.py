"""Normals without a network: the mesh on faces, and elsewhere a rounded figure embossed by its shading."""

import cv2
import numpy as np

from .field import fitted_size, normals_from_height, unit

SIDE = 256  # the longer side of the result, at most
BULGE = 0.8  # a figure's depth, as a share of a round one's
# Light paint stands out and dark paint recedes: (blur, height), both as shares of the longer side.
SHADING = ((0.005, 0.03), (0.025, 0.08))
WEAVE = 0.12  # changes of log brightness below this are canvas and cracks, not form
FACET_BLUR = 0.02  # of a face's size


def relief_normals(target: np.ndarray, figure: np.ndarray, meshes: list[np.ndarray]) -> np.ndarray:
    """Normals for a uint8 [H, W, 3] target.

    `figure` is bool [H, W], true on people. Each mesh is [T, 3, 3]: the corners of a face's
    triangles in the target's pixels, with z pointing away.
    """
    size = fitted_size(target.shape, SIDE)
    grey = cv2.resize(cv2.cvtColor(target, cv2.COLOR_RGB2GRAY), size, interpolation=cv2.INTER_AREA)
    inside = cv2.resize(figure.view(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT)
    normals = normals_from_height(_rounded(inside) + _shading(grey))
    for mesh in meshes:
        _lay_mesh(normals, mesh * (max(size) / max(target.shape[:2])))
    return normals


def _rounded(inside: np.ndarray) -> np.ndarray:
    """The height of a silhouette blown up like a cushion."""
    depth = np.minimum(cv2.distanceTransform(inside, cv2.DIST_L2, cv2.DIST_MASK_5), max(inside.shape))
    radius = 0.5 * depth.max()
    depth = np.minimum(depth, radius)
    return cv2.GaussianBlur(BULGE * np.sqrt(depth * (2 * radius - depth)), (0, 0), 2)


def _shading(grey: np.ndarray) -> np.ndarray:
    # Shading multiplies the paint's own colour, so in logarithms a dark coat folds as deeply as a white one.
    light = np.log(grey.astype(np.float32) + 24)
    light = cv2.bilateralFilter(light, 7, WEAVE, 3).reshape(grey.shape)
    side = max(grey.shape)
    layers = [height * side * cv2.GaussianBlur(light, (0, 0), blur * side) for blur, height in SHADING]
    return np.sum(layers, 0)


def _lay_mesh(normals: np.ndarray, mesh: np.ndarray) -> None:
    """Blends a face's smoothed facets over `normals`, in place."""
    low, high = mesh[..., :2].min((0, 1)), mesh[..., :2].max((0, 1))
    blur = max(FACET_BLUR * float((high - low).max()), 0.5)
    left, top = np.maximum(low - 3 * blur, 0).astype(int)
    patch = normals[top : max(0, int(high[1] + 3 * blur)), left : max(0, int(high[0] + 3 * blur))]
    if not patch.size:
        return
    mesh = mesh[np.argsort(-mesh[..., 2].sum(1), kind="stable")]  # far facets first
    facets = unit(np.cross(mesh[:, 1] - mesh[:, 0], mesh[:, 2] - mesh[:, 0]) * (1, -1, -1))
    facets *= np.where(facets[:, 2:] < 0, -1, 1)
    drawn = np.zeros((*patch.shape[:2], 4), np.float32)  # the fourth channel is coverage
    corners = np.rint((mesh[..., :2] - (left + 0.5, top + 0.5)) * 16).astype(np.int32)
    for triangle, facet in zip(corners, facets.tolist(), strict=True):
        cv2.fillConvexPoly(drawn, triangle, (*facet, 1), shift=4)
    drawn = cv2.GaussianBlur(drawn, (0, 0), blur).reshape(drawn.shape)
    # Shading shows through where the mesh is open: at the eyes and between the lips.
    patch[:] = unit(drawn[..., :3] + (1.3 - drawn[..., 3:]) * patch)
