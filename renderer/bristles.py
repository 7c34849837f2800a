"""The default tip: the mark of a loaded bristle brush pulled from left to right."""

import numpy as np

SIDE = 128
HALF_WIDTH = 0.46  # of a mark whose half-length is 1
BRISTLES = 30


def _smoothstep(x: np.ndarray) -> np.ndarray:
    x = x.clip(0, 1)
    return x * x * (3 - 2 * x)


def bristle_tip() -> np.ndarray:
    """uint8 [128,128]. Paint is thick where the brush lands, and breaks into streaks as it runs dry."""
    axis = (np.arange(SIDE) + 0.5) / SIDE * 2 - 1
    u, v = axis[None, :], axis[:, None] / HALF_WIDTH
    # RandomState's stream is frozen, so every NumPy release draws the same brush.
    draws = np.random.RandomState(7).rand(2, BRISTLES)
    load, stamina = (np.interp(v, np.linspace(-1, 1, BRISTLES), draw) for draw in draws)
    outline = _smoothstep((1 - (np.abs(u) ** 2.4 + np.abs(v) ** 2.4) ** (1 / 2.4)) / 0.3)
    dryness = _smoothstep((u + 0.6) / 1.6)
    grooves = 1 - (0.16 + 0.45 * dryness) * load**2
    tail = _smoothstep((1.25 - 0.5 * stamina - u) / 0.6)
    return np.rint(255 * outline * grooves * tail).astype(np.uint8)
