"""A real photograph with simple guide maps, so that these tests need no model."""

from functools import cache

import numpy as np
from PIL import Image
from skimage import data

from impasto.sbr_optimizer import Subject, fit, measure


def subject(size=(128, 128), strokes=120, seed=0, **changes):
    height, width = size
    head = Image.fromarray(data.astronaut()).crop((95, 0, 355, 260))
    target = np.array(head.resize((width, height), Image.Resampling.LANCZOS))
    y, x = np.meshgrid(np.linspace(0, 1, height), np.linspace(0, 1, width), indexing="ij")
    distance = np.hypot((x - 0.5) / 0.8, y - 0.45)
    regions = np.select([distance < 0.08, distance < 0.24, distance < 0.4, y > 0.8], [8, 5, 3, 1], 0)
    fields = {
        "target": target,
        "regions": regions.astype(np.uint8),
        "variance": 0.02 * x,
        "attention": np.exp(-8 * distance**2),
    }
    return Subject(**fields | changes, num_strokes=strokes, seed=seed)


@cache
def measured(brush, **options):
    """The metrics of 350 strokes at 256 px."""
    own = subject((256, 256), 350)
    return measure(own, fit([own], brush, **options)[0], brush)
