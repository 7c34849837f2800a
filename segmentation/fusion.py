"""Weighs the evidence for each coarse region, pixel by pixel.

Anatomy, the person mask and DINO's likeness to the exemplars give a blurry first guess. A few
rounds of mean-field inference sharpen it: each round learns every region's colours and features
from this very painting, scores the pixels again, and smooths the result along the painting's edges.
"""

from collections.abc import Callable

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter

from .anatomy import BACKGROUND, CLOTHING, EAR, FACE, HAIR, HAT, KINDS, NECK, NEVER, Anatomy

ROUNDS = 3
# The weight of each kind of evidence, in nats for a unit of it.
PERSON = 0.8
EXEMPLAR = 10.0
OWN_FEATURES = 6.0
OWN_COLORS = 0.8
NEIGHBOURS = 3.0
SKIN_COLOR = {NECK: 1.1, FACE: 0.8, EAR: 0.6}

NECK_LEAD = 0.33
HAT_LEAD, HAT_FAVOUR = 0.02, 1.5
SKIN_SPREAD = (0.12, 0.015, 0.02)  # added to the spread of the face's own shade and tints
COLOR_BINS = (16, 10, 10)
SMOOTHNESS, EDGE_CONTRAST = 30.0, 6.0  # the latter in grey levels


def fuse(
    image: np.ndarray, person: np.ndarray, features: np.ndarray, exemplars: np.ndarray, anatomy: Anatomy
) -> np.ndarray:
    """Probabilities [KINDS, h, w] for a uint8 [h, w, 3] image.

    `person` is [h, w] log-odds, `features` [rows, columns, C] and `exemplars` [KINDS, C].
    """
    shape, grid = image.shape[:2], features.shape[:2]
    patches = features.reshape(-1, features.shape[2])
    likeness = exemplars @ patches.T
    # To DINO a collar is a neck. So clothing shares a neck's likeness, and a neck has to be unlike cloth.
    lead = likeness[NECK] - likeness[CLOTHING]
    likeness[CLOTHING] += np.maximum(lead, 0)
    likeness[NECK] += 0.8 * (lead - NECK_LEAD)
    fixed = anatomy.prior + EXEMPLAR * resized(likeness.reshape(-1, *grid), shape)
    fixed[BACKGROUND] -= PERSON * person
    masks = np.stack([anatomy.crown & (person > 0), anatomy.skin]).astype(np.float32)
    crown, face = _means(resized(masks, grid), patches)
    fixed[HAT] += HAT_FAVOUR if _wears_hat(crown, face, exemplars) else NEVER
    colors = _shade_and_tint(image)
    skin_likeness = _skin_likeness(colors, anatomy.skin)
    for kind, weight in SKIN_COLOR.items():
        fixed[kind] += weight * skin_likeness

    bins, smooth = _color_bins(colors), edge_smoother(image)
    belief = _softmax(fixed)
    for _ in range(ROUNDS):
        likeness = _means(resized(belief, grid) ** 2, patches) @ patches.T
        scores = fixed + OWN_FEATURES * resized(likeness.reshape(-1, *grid), shape)
        scores += OWN_COLORS * _color_likeness(bins, belief)
        scores += NEIGHBOURS * smooth(belief)
        belief = _softmax(scores)
    return smooth(belief)


def edge_smoother(image: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """A filter for planes [K, h, w] that spreads values over flat paint and stops at edges."""
    smoother = cv2.ximgproc.createFastGlobalSmootherFilter(image, SMOOTHNESS, EDGE_CONTRAST)
    return lambda planes: np.stack([smoother.filter(plane) for plane in planes])


def resized(planes: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    method = cv2.INTER_AREA if shape[0] < planes.shape[1] else cv2.INTER_LINEAR
    return np.stack([cv2.resize(plane, shape[1::-1], interpolation=method) for plane in planes])


def _softmax(scores: np.ndarray) -> np.ndarray:
    odds = np.exp(np.maximum(scores - scores.max(0), -20))  # subnormal numbers are slow
    return odds / odds.sum(0)


def _means(weights: np.ndarray, patches: np.ndarray) -> np.ndarray:
    """The unit mean feature under each plane of `weights`; shorter where a plane is nearly empty."""
    sums = weights.reshape(len(weights), -1) @ patches
    return sums / (np.linalg.norm(sums, axis=1, keepdims=True) + 0.1)


def _wears_hat(crown: np.ndarray, face: np.ndarray, exemplars: np.ndarray) -> bool:
    """Decided for the head as a whole, so that a bare one gets no scraps of hat.

    Besides the exemplars there is a second sign: to DINO, hair resembles its owner's face, unlike a hat.
    """
    return bool(crown @ (exemplars[HAT] - exemplars[HAIR] - 0.25 * face) > HAT_LEAD)


def _shade_and_tint(image: np.ndarray) -> np.ndarray:
    """Log brightness and two log ratios [3, h, w], of which only the first changes in shadow."""
    red, green, blue = np.log(image.transpose(2, 0, 1).astype(np.float32, order="C") + 16)
    return np.stack([(red + green + blue) / 3, red - green, (red + green) / 2 - blue])


def _color_bins(colors: np.ndarray) -> np.ndarray:
    """Each pixel's cell in a colour histogram that spans this painting's own range."""
    cells = []
    for plane, count in zip(colors, COLOR_BINS, strict=True):
        position = 0.5 + (plane - plane.mean()) / (5 * plane.std() + 0.1)
        cells.append((position * count).astype(np.intp).clip(0, count - 1))
    return np.asarray(np.ravel_multi_index(tuple(cells), COLOR_BINS))


def _color_likeness(bins: np.ndarray, belief: np.ndarray) -> np.ndarray:
    """The log-likelihood of each pixel's colour under each region's histogram."""
    cells = int(np.prod(COLOR_BINS))
    counts = np.stack([np.bincount(bins.ravel(), plane.ravel(), cells) for plane in belief]).astype(
        np.float32
    )
    counts = gaussian_filter(counts.reshape(KINDS, *COLOR_BINS), (0, 0.7, 0.7, 0.7)).reshape(KINDS, cells)
    overall = counts.sum(0) / bins.size + 1e-9
    ratio = (counts + 10 * overall) / (counts.sum(1, keepdims=True) + 10) / overall
    return np.log(ratio + 0.05).take(bins, 1)


def _skin_likeness(colors: np.ndarray, skin: np.ndarray) -> np.ndarray:
    """From about 1 where a pixel has the face's colour, lit or in shadow, down to -5."""
    if skin.sum() < 8:
        return np.zeros(skin.shape, np.float32)
    samples = colors[:, skin]
    samples = samples[:, samples[0] >= np.percentile(samples[0], 25)]  # not eyes, beard or deep shadow
    precision = np.linalg.inv(np.cov(samples) + np.diag(SKIN_SPREAD) ** 2).astype(np.float32)
    offsets = (colors - samples.mean(1)[:, None, None]).reshape(3, -1)
    # Necks and ears lie in the face's shade, and painters warm their shadows.
    shade = np.maximum(-offsets[0], 0)
    offsets[0] = 1.3 * np.maximum(offsets[0], 0) - 0.5 * shade
    offsets[1:] -= np.clip(offsets[1:], 0, 0.25 * shade)
    distance = (offsets * (precision @ offsets)).sum(0).reshape(skin.shape)
    return np.maximum(1.5 - distance / 3, -5)
