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

        # Running means of the gradient, of its square, and of 1 at each rate, which removes their bias.
        self._means = torch.zeros(4, len(extent), slots, 8, device=extent.device)
        self._latest = torch.ones_like(self._means)
        self._weights = 1 - extent.new_tensor(rates.betas * 2)[:, None, None, None]
        self._views = self._latest[0], self._latest[1], *self._means
        self._lengths = self._floor = self._ceiling = self._means[0]

    def bounded(self, strokes: Tensor) -> Tensor:
        return strokes.clamp(self._low, self._high)

    def aim(self, strokes: Tensor, used: Tensor) -> None:
        """Sets the step lengths. Slots where `used` [B,N,1] is false stay empty."""
        self._lengths = (strokes.abs().sqrt_() @ self._scaled).add_(self._fixed)
        self._floor, self._ceiling = self._low * used, self._high * used

    def confine(self, floor: Tensor, ceiling: Tensor) -> None:
        """Until the next `aim`, keeps the strokes within these [B,N,8] bounds instead of the usual ones."""
        self._floor, self._ceiling = floor, ceiling

    def hold_sizes(self, strokes: Tensor, ratio: Tensor, slack: float) -> None:
        """Until the next `aim`, keeps each size within a factor `slack` of `ratio` [B,N] times what it is."""
        held = strokes[..., self._size_columns] * ratio[..., None]
        self._floor[..., self._size_columns].clamp_(min=held / slack)
        self._ceiling[..., self._size_columns].clamp_(max=held * slack)

    def step(self, strokes: Tensor, gradient: Tensor, scale: float) -> Tensor:
        """The strokes one step on, with every rate multiplied by `scale`."""
        latest, latest_square, mean, square, bias, square_bias = self._views
        latest.copy_(gradient)
        torch.mul(gradient, gradient, out=latest_square)
        self._means.lerp_(self._latest, self._weights)
        spread = (square / square_bias).add_(1e-24).sqrt_().mul_(bias)
        return strokes.addcdiv(self._lengths * mean, spread, value=-scale).clamp_(self._floor, self._ceiling)

    def restart(self, fresh: Tensor) -> None:
        """Forgets the history of the strokes marked in `fresh` [B,N]."""
        self._means.mul_(~fresh[..., None])
