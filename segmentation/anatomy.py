"""Where each coarse region can lie, given the faces: log-probabilities over a grid.

Distances are in face sizes from the middle of the head. Going down, the top of the mesh is
near -0.45, the eyebrows -0.25 and the chin 0.55.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from .face import Face
from .features import LEFT_EYEBROW, RIGHT_EYEBROW, ear_centers, fill_mesh

# The coarse kinds share their numbers with the labels. An ear's side is settled afterwards.
BACKGROUND, CLOTHING, HAT, HAIR, NECK, FACE, EAR = range(7)
KINDS = 7
NEVER = -30.0


@dataclass(frozen=True)
class Anatomy:
    prior: np.ndarray  # float32 [KINDS, h, w]
    skin: np.ndarray  # bool [h, w]: certainly face
    crown: np.ndarray  # bool [h, w]: the top of the head, where a hat would sit


def nearest_head(faces: list[Face], shape: tuple[int, ...]) -> np.ndarray:
    """For each pixel, the index of the face that it is fewest face sizes from."""
    y, x = (axis.astype(np.float32) + 0.5 for axis in np.ogrid[: shape[0], : shape[1]])
    return np.argmin([((x - f.center[0]) ** 2 + (y - f.center[1]) ** 2) / f.size**2 for f in faces], 0)


def anatomy_of(faces: list[Face], shoulders: np.ndarray | None, shape: tuple[int, ...]) -> Anatomy:
    """Each pixel obeys the nearest head. The crown and the `shoulders`' midpoint are the first's."""
    y, x = np.indices(shape, np.float32) + 0.5
    nearest = nearest_head(faces, shape)
    whole = _one_head(faces[0], shoulders, x, y)
    for index, face in enumerate(faces[1:], 1):
        other = _one_head(face, None, x, y)
        np.copyto(whole.prior, other.prior, where=nearest == index)
        np.copyto(whole.skin, other.skin, where=nearest == index)
    return whole


def anatomy_without_mesh(shows_head: bool, shape: tuple[int, ...]) -> Anatomy:
    """For a figure in lost profile, seen from behind or barely sketched: nothing is known but its kinds."""
    prior = np.full((KINDS, *shape), NEVER, np.float32)
    prior[[BACKGROUND, CLOTHING]] = 0
    if shows_head:
        prior[[HAIR, FACE]] = -1
    return Anatomy(prior, np.zeros(shape, bool), np.zeros(shape, bool))


def _one_head(face: Face, shoulders: np.ndarray | None, x: np.ndarray, y: np.ndarray) -> Anatomy:
    def frame(origin: np.ndarray, down: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        dx, dy = (x - float(origin[0])) / face.size, (y - float(origin[1])) / face.size
        return np.abs(dx * float(down[1]) - dy * float(down[0])), dx * float(down[0]) + dy * float(down[1])

    across, down = frame(face.center, face.down)
    outside = np.ones(x.shape, np.uint8)
    fill_mesh(outside, face, 0)
    gap = cv2.distanceTransform(outside, cv2.DIST_L2, 3).clip(max=1e4) / face.size
    brows = ((face.points[LEFT_EYEBROW + RIGHT_EYEBROW, :2] - face.center) @ face.down).min() / face.size
    # Hair and hats hang over the forehead, where the mesh cannot see them.
    skin = (outside == 0) & (down > brows)

    prior = np.empty((KINDS, *x.shape), np.float32)
    prior[CLOTHING] = -_past(-down, -0.45, 0.25) - 6 * (outside == 0)
    prior[HAT] = -_past(down, 0.0, 0.6) - _past(np.hypot(across, down), 1.5, 0.2)
    prior[HAIR] = -_past(down, 0.5, 0.5) - _past(across, 0.9, 0.25) - _past(-down, 1.1, 0.25)
    prior[FACE] = 1.5 * (outside == 0) - _past(gap, 0, np.where(down < brows, 0.2, 0.05))

    axis = face.down + (0, 1)  # a neck leans less than its head
    if shoulders is not None and (shoulders - face.center) @ face.down > 0.5 * face.size:
        axis = axis + 2 * (shoulders - face.center) / np.linalg.norm(shoulders - face.center)
    off_axis, along = frame(face.center, axis / max(np.linalg.norm(axis), 1e-6))
    width = 0.36 + 0.6 * np.maximum(along - 0.7, 0)  # bare shoulders widen it
    prior[NECK] = -_past(off_axis, width, 0.15) - _past(-along, -0.2, 0.08) - _past(along, 1.0, 0.6)

    # Every sitter has a skull and a chest, even where the person mask misses them, as it does in drawings.
    skull = np.hypot(across / 0.5, (down + 0.15) / 0.6)
    chest = np.maximum(off_axis / width, np.abs(along - 1.2) / 1.1)
    prior[BACKGROUND] = np.where(outside, -3 * np.exp(-(np.minimum(skull, chest).clip(max=2) ** 4)), -6)

    ears = [frame(center, face.down) for center in ear_centers(face)]
    prior[EAR] = -_past(np.min([np.hypot(a / 0.12, d / 0.2) for a, d in ears], 0), 0.7, 0.35)

    prior[:, skin] = NEVER
    prior[FACE, skin] = 0
    return Anatomy(np.maximum(prior, NEVER), skin, (across < 0.5) & (down < -0.5) & (down > -0.95))


def _past(value: np.ndarray, limit: float | np.ndarray, softness: float | np.ndarray) -> np.ndarray:
    """A cost that is zero up to `limit` and one at `softness` beyond it."""
    return np.square(np.maximum(value - limit, 0) / softness)
