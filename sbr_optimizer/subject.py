"""What goes into the optimiser, and what comes out."""

from dataclasses import dataclass

import numpy as np

from ..errors import UsageError

LABEL_COUNT = 15
FIRST_FACE_LABEL = 5
MAX_STROKES = 20_000
MAX_SIDE = 4096


@dataclass(frozen=True, kw_only=True, eq=False)
class Subject:
    """A target and its guide maps. `variance` and `attention` may have any resolution and scale."""

    target: np.ndarray  # uint8 [H,W,3] sRGB
    regions: np.ndarray  # uint8 [H,W] labels
    variance: np.ndarray  # [h,w] local variance of the normals
    attention: np.ndarray  # [h,w]
    num_strokes: int
    seed: int = 0

    def __post_init__(self) -> None:
        target, regions = self.target, self.regions
        if target.dtype != np.uint8 or target.ndim != 3 or target.shape[2] != 3 or not target.size:
            raise UsageError(f"a target is uint8 [H,W,3], not {target.dtype} {list(target.shape)}")
        if max(target.shape[:2]) > MAX_SIDE:
            raise UsageError(f"a target has at most {MAX_SIDE} pixels a side, not {max(target.shape)}")
        if regions.dtype != np.uint8 or regions.shape != target.shape[:2] or regions.max() >= LABEL_COUNT:
            raise UsageError(
                f"regions are uint8 labels below {LABEL_COUNT}, one for each pixel of the target"
            )
        for name, values in (("variance", self.variance), ("attention", self.attention)):
            if values.ndim != 2 or not values.size or not np.isfinite(values).all() or values.min() < 0:
                raise UsageError(f"{name} is a 2D map of finite numbers, none below zero")
        if not 1 <= self.num_strokes <= MAX_STROKES:
            raise UsageError(f"the number of strokes is from 1 to {MAX_STROKES}, not {self.num_strokes}")

    @property
    def size(self) -> tuple[int, int]:
        return self.target.shape[0], self.target.shape[1]


@dataclass(frozen=True, kw_only=True, eq=False)
class Fitted:
    strokes: np.ndarray  # float32 [N,8], in painting order
    labels: np.ndarray  # uint8 [N]
    background: tuple[float, float, float]  # in `color_space`, like the strokes' colours
    color_space: str
