"""Adam on a batch of strokes, in which any stroke can start afresh."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..renderer import Brush

SMALLEST = 0.6  # pixels: the least σ, and half the least r, so that no stroke vanishes
TYPICAL = 0.025  # a stroke's size, in units of S
LIGHTEST = 0.3  # the least pressure, for the same reason


@dataclass(frozen=True, kw_only=True)
class Rates:
    """Step lengths. Those of position and size are for a size of TYPICAL, and grow with its square root."""

    position: float
    size: float
    pressure: float
    turns: float
    colour: float
    betas: tuple[float, float] = (0.9, 0.999)


class Adam:
    """Call `aim` with the strokes, then `step` for as long as their sizes stay about the same."""

    def __init__(self, brush: Brush, rates: Rates, extent: Tensor, slots: int, unit: float) -> None:
        """`extent` [B,1,2] is the largest x and y on each canvas, and `unit` is S in pixels."""
        # A stroke's step lengths are √stroke @ _scaled + _fixed.
        scaled = torch.zeros(8, 8)
        fixed = torch.tensor([0, 0, rates.pressure, 0, rates.turns] + [rates.colour] * 3)
        smallest = SMALLEST / unit
        if brush.name == "gaussian":
            scaled[2:4, :2], scaled[2, 2], fixed[2] = rates.position / 2, rates.size, 0
            low = [smallest, smallest]
        else:
            scaled[3, :2] = rates.position
            low = [LIGHTEST, 2 * smallest]
        self._size_columns = slice(2 if brush.name == "gaussian" else 3, 4)
        scaled[3, 3] = rates.size
        self._scaled, self._fixed = (scaled * TYPICAL**0.5).to(extent.device), fixed.to(extent.device)
        self._low = extent.new_tensor([0, 0, *low, -1e3, 0, 0, 0])  # θ is free to wrap
        high = extent.new_tensor([1, 1, 1e3, 1, 1, 1]).expand(len(extent), 1, 6)
        self._high = torch.cat([extent, high], -1)

        # Running means of the gradient and of its square.
        self._mean, self._square = torch.zeros(2, len(extent), slots, 8, device=extent.device)
        self._lengths = self._floor = self._ceiling = self._mean
        self._betas, self._steps, self._tiny = rates.betas, 0, torch.full_like(self._mean, 1e-26)

    def bounded(self, strokes: Tensor) -> Tensor:
        return strokes.clamp(self._low, self._high)

    def aim(self, strokes: Tensor, used: Tensor) -> None:
        """Sets the step lengths. Slots where `used` [B,N,1] is false stay empty."""
        self._lengths = (strokes.abs().sqrt_() @ self._scaled).add_(self._fixed)
        self._floor, self._ceiling = self._low * used, self._high * used

    def confine(self, floor: Tensor, ceiling: Tensor) -> None:
        """Until the next `aim`, keeps the strokes within these [B,N,8] bounds instead of the usual ones."""
        self._floor, self._ceiling = floor, ceiling

    def hold_sizes(self, strokes: Tensor, least: Tensor | None, most: Tensor) -> None:
        """Until the next `aim`, keeps each size between `least` and `most` [B,N] times what it is."""
        sizes = strokes[..., self._size_columns]
        if least is not None:
            self._floor[..., self._size_columns].clamp_(min=sizes * least[..., None])
        self._ceiling[..., self._size_columns].clamp_(max=sizes * most[..., None])

    def step(self, strokes: Tensor, gradient: Tensor, scale: float) -> Tensor:
        """The strokes one step on, with every rate multiplied by `scale`."""
        (first, second), self._steps = self._betas, self._steps + 1
        self._mean.lerp_(gradient, 1 - first)
        torch.add(self._tiny, self._square, alpha=second, out=self._square)
        direction = self._square.addcmul_(gradient, gradient, value=1 - second).rsqrt().mul_(self._mean)
        scale *= (1 - second**self._steps) ** 0.5 / (1 - first**self._steps)
        return strokes.addcmul(direction, self._lengths, value=-scale).clamp_(self._floor, self._ceiling)

    def restart(self, fresh: Tensor) -> None:
        """Forgets the history of the strokes marked in `fresh` [B,N].

        Their means get no bias correction of their own, which suits betas with 1 - β1 ≈ √(1 - β2).
        """
        for means in (self._mean, self._square):
            means.masked_fill_(fresh[..., None], 0)
