"""Pictures of any shape as the squares that a batch needs.

Padding goes to the right and below, so that a stroke's x and y mean the same in the square.
"""

import numpy as np
from PIL import Image


def scaled_shape(shape: tuple[int, ...], size: int) -> tuple[int, int]:
    height, width = shape[:2]
    scale = size / max(height, width)
    return max(1, round(height * scale)), max(1, round(width * scale))


def to_square(image: np.ndarray, size: int) -> np.ndarray:
    """uint8 [H,W,3] -> a new [size,size,3], scaled to fit and padded with white."""
    height, width = scaled_shape(image.shape, size)
    if (height, width) != image.shape[:2]:
        image = np.asarray(Image.fromarray(image).resize((width, height), Image.Resampling.LANCZOS))
    if height == width:
        return image.copy()
    return np.pad(image, ((0, size - height), (0, size - width), (0, 0)), constant_values=255)
