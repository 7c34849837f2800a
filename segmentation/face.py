"""A face as Face Mesh's 478 landmarks, and the geometry that follows from them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

FOREHEAD, CHIN, RIGHT_CHEEK, LEFT_CHEEK = 10, 152, 234, 454

# In face sizes. The crop leaves room for a wig or a hat above, and for the collar below.
CROP_SIDE = 2.4
CROP_LIFT = 0.12


@dataclass(frozen=True, eq=False)
class Face:
    points: np.ndarray  # float32 [478, 3] in pixels: x right, y down, z away; pixel centres at 0.5

    @property
    def box(self) -> tuple[float, float, float, float]:
        """Left, top, right and bottom of the mesh."""
        (left, top), (right, bottom) = self.points[:, :2].min(0), self.points[:, :2].max(0)
        return float(left), float(top), float(right), float(bottom)

    @property
    def size(self) -> float:
        """Forehead to chin in pixels, however the head is tilted."""
        return float(np.linalg.norm(self.points[FOREHEAD] - self.points[CHIN]))

    @property
    def center(self) -> np.ndarray:
        """The middle of the head, between the ears. In a turned head it lies behind the features."""
        return self.points[[RIGHT_CHEEK, LEFT_CHEEK], :2].mean(0)

    @property
    def down(self) -> np.ndarray:
        """The unit vector from forehead to chin, in the picture's plane."""
        axis = self.points[CHIN, :2] - self.points[FOREHEAD, :2]
        return axis / np.linalg.norm(axis)

    @property
    def turn(self) -> float:
        """The sine of the head's yaw: 0 is frontal, and 1 a profile that faces the sitter's left."""
        across = self.points[LEFT_CHEEK] - self.points[RIGHT_CHEEK]
        return float(across[2] / np.linalg.norm(across))

    def head_square(self, shape: Sequence[int]) -> tuple[int, int, int, int]:
        """Left, top, right and bottom of a square that holds the head, inside an image of `shape`."""
        height, width = shape[:2]
        side = max(1, min(round(CROP_SIDE * self.size), height, width))
        x, y = self.center - CROP_LIFT * self.size * self.down
        left = int(np.clip(round(x - side / 2), 0, width - side))
        top = int(np.clip(round(y - side / 2), 0, height - side))
        return left, top, left + side, top + side

    def cropped(self, box: Sequence[float], size: Sequence[int]) -> "Face":
        """This face after cutting out `box` (left, top, right, bottom) and resizing to (width, height)."""
        left, top, right, bottom = box
        scale_x, scale_y = size[0] / (right - left), size[1] / (bottom - top)
        points = (self.points - (left, top, 0)) * (scale_x, scale_y, scale_x)
        return Face(points.astype(np.float32))

    def overlaps(self, shape: Sequence[int]) -> bool:
        """Whether any of the mesh lies in an image of `shape`."""
        left, top, right, bottom = self.box
        return right > 0 and bottom > 0 and left < shape[1] and top < shape[0]
