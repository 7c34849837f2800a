"""Synthetic pen strokes, and measures of their effects."""

import numpy as np
from matplotlib.path import Path

from impasto.renderer import Brush
from impasto.renderer.marks import Mark
from impasto.renderer.painting import Painting
from impasto.renderer.stylus import Pen, PenPath

LASSO = [0.2, 0.15, 0.85, 0.2, 0.55, 0.5, 0.8, 0.9, 0.15, 0.8]  # with a notch


def arc(start, end, count=12, pressure=None):
    """[count,4] samples along a slight bow, with a swelling pressure unless one is given."""
    t = np.linspace(0, 1, count)
    xy = np.add(start, np.outer(t, np.subtract(end, start))) + 0.02 * np.sin(np.pi * t)[:, None]
    swell = 0.5 + 0.4 * np.sin(np.pi * t) if pressure is None else np.full(count, pressure)
    return np.column_stack([xy, swell, t * count / 200])


def stroke(start, end, brush="round", size=0.04, color=(0.8, 0.2, 0.1), **options):
    path = PenPath(Pen(size=size, color=color), arc(start, end, **options))
    return Mark(path, Brush.of(brush), author="artist")


def doodle(count=12, brushes=("round", "tip", "gaussian"), width=96, height=96, seed=0, **ground):
    random, marks = np.random.default_rng(seed), []
    for index in range(count):
        start = random.uniform(0.1, 0.9, 2) * (width, height) / max(width, height)
        end, brush = start + random.uniform(-0.12, 0.12, 2), brushes[index % len(brushes)]
        marks.append(stroke(start, end, brush, random.uniform(0.02, 0.06), tuple(random.random(3))))
    return Painting.blank(width, height, **ground).with_history(marks)


def outside(lasso, painting):
    """bool [H,W], by Matplotlib's rule and not the product's."""
    rows, columns = np.indices(painting.shape())
    centres = (np.column_stack([columns.ravel(), rows.ravel()]) + 0.5) / max(painting.shape())
    return ~Path(np.reshape(lasso, (-1, 2))).contains_points(centres).reshape(painting.shape())


def error(painting, target):
    return np.mean((painting.image().astype(float) - target) ** 2)


def reread(painting):
    return Painting.from_json(painting.to_json())
