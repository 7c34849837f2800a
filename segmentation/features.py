"""Draws Face Mesh's polygons: the face, and its nose, mouth, eyebrows, eyes and irises."""

import cv2
import numpy as np

from .face import CHIN, FOREHEAD, LEFT_CHEEK, RIGHT_CHEEK, Face
from .labels import Label

# Landmark numbers around each feature. Left and right are the sitter's.
NOSE_TIP = 4
NOSE = [168, 417, 412, 437, 429, 358, 327, 326, 2, 97, 98, 129, 209, 217, 188, 193, 1, 4, 5, 195]
MOUTH = [61, 185, 40, 39, 37, 0, 267, 269, 270, 409, 291, 375, 321, 405, 314, 17, 84, 181, 91, 146]
RIGHT_EYEBROW = [70, 63, 105, 66, 107, 55, 65, 52, 53, 46]
LEFT_EYEBROW = [300, 293, 334, 296, 336, 285, 295, 282, 283, 276]
RIGHT_OPENING = [33, 246, 161, 160, 159, 158, 157, 173, 133, 155, 154, 153, 145, 144, 163, 7]
LEFT_OPENING = [263, 466, 388, 387, 386, 385, 384, 398, 362, 382, 381, 380, 374, 373, 390, 249]
# An eye reaches one ring of the mesh past its opening, so that it holds the lids' painted lines.
RIGHT_EYE = [130, 247, 30, 29, 27, 28, 56, 190, 243, 112, 26, 22, 23, 24, 110, 25]
LEFT_EYE = [359, 467, 260, 259, 257, 258, 286, 414, 463, 341, 256, 252, 253, 254, 339, 255]
RIGHT_IRIS, LEFT_IRIS = 468, 473  # the centre; four points on the rim follow it

FRACTION_BITS = 4  # OpenCV draws from fixed-point coordinates
PROFILE_TURN = 0.85  # past this, the nose hides the far eye
HIDDEN_EAR = 0.5  # and past this, the cheek hides the far ear
EAR_OUT, EAR_BACK = 0.05, 0.11  # an ear's centre, in face sizes from the mesh's edge at the cheek
EARS = (Label.LEFT_EAR, Label.RIGHT_EAR)


def draw_features(regions: np.ndarray, face: Face) -> None:
    """Paints one face's nose, mouth, eyebrows, eyes and irises into a uint8 [H, W] label map."""
    points = face.points[:, :2]
    for far, eyebrow, eye, opening, iris, eye_label, iris_label in (
        (face.turn, LEFT_EYEBROW, LEFT_EYE, LEFT_OPENING, LEFT_IRIS, Label.LEFT_EYE, Label.LEFT_IRIS),
        (-face.turn, RIGHT_EYEBROW, RIGHT_EYE, RIGHT_OPENING, RIGHT_IRIS, Label.RIGHT_EYE, Label.RIGHT_IRIS),
    ):
        if far > PROFILE_TURN:
            continue
        fill(regions, points[eyebrow], Label.EYEBROWS)
        fill(regions, points[eye], eye_label)
        radius = np.linalg.norm(points[iris + 1 : iris + 5] - points[iris], axis=1).mean()
        turns = np.linspace(0, 2 * np.pi, 16, endpoint=False)
        disc = points[iris] + radius * np.stack([np.cos(turns), np.sin(turns)], 1)
        area, visible = cv2.intersectConvexConvex(disc.astype(np.float32), _hull(points[opening]))
        if area > 0:
            fill(regions, visible[:, 0], iris_label)
    fill(regions, _hull(points[NOSE]), Label.NOSE)
    fill(regions, points[MOUTH], Label.MOUTH)


def ear_centers(face: Face) -> np.ndarray:
    """Where the left and the right ear would be, [2, 2], seen or not."""
    left, right = face.points[[LEFT_CHEEK, RIGHT_CHEEK]]
    leftward = (left - right) / np.linalg.norm(left - right)
    back = np.cross(leftward, face.points[CHIN] - face.points[FOREHEAD])
    out = EAR_OUT * face.size * leftward
    return (np.stack([left + out, right - out]) + EAR_BACK * back)[:, :2]


def name_ears(regions: np.ndarray, faces: list[Face]) -> None:
    """Gives each ear's pixels, in place, the side of the nearest spot where an ear could be seen."""
    rows, columns = np.nonzero((regions == Label.LEFT_EAR) | (regions == Label.RIGHT_EAR))
    spots = [
        (center, label)
        for face in faces
        for center, label, far in zip(ear_centers(face), EARS, (face.turn, -face.turn), strict=True)
        if far < HIDDEN_EAR
    ]
    if spots:
        nearest = np.argmin([np.hypot(columns - x, rows - y) for (x, y), _ in spots], 0)
        regions[rows, columns] = np.array([label for _, label in spots], np.uint8)[nearest]


def fill_mesh(image: np.ndarray, face: Face, value: float) -> None:
    """Fills the mesh's silhouette. The nose goes apart, or a profile's hollows would fill up too."""
    from_tip = np.linalg.norm(face.points - face.points[NOSE_TIP], axis=1) / face.size
    fill(image, _hull(face.points[from_tip > 0.2, :2]), value)
    fill(image, _hull(face.points[NOSE, :2]), value)


def fill(image: np.ndarray, polygon: np.ndarray, value: float) -> None:
    corners = np.rint((polygon - 0.5) * 2**FRACTION_BITS).astype(np.int32)
    cv2.fillPoly(image, [corners], float(value), shift=FRACTION_BITS)


def _hull(points: np.ndarray) -> np.ndarray:
    return cv2.convexHull(np.ascontiguousarray(points, np.float32))[:, 0]
