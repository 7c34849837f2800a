"""The strokes that the refined recipe is working on, and its two moves: descend and renew.

Every portrait has the same number of slots; an empty slot holds a stroke of size zero. All choices
are made with masks, so shapes never depend on values and a GPU never waits for the host.
"""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from ..renderer.strokes import canonical, stroke_sizes
from .adam import Rates
from .batch import Batch
from .candidates import Candidates, shortlist
from .level import Level
from .ordering import Ordering
from .sampling import ranks

# Colours are pulled toward the target's under each centre, as hard as keeps their mean gap at OFF_COLOUR.
OFF_COLOUR, PULL_RESPONSE, PULL_RANGE = 0.0575, 25.0, (1e-8, 1e-2)
MOST_OFF_COLOUR = 0.059
FIRST_PULL = 1e-3  # divided by the number of strokes
ROAMING_SIZE = 0.05  # smaller strokes take the label under their centre; larger ones keep to their region
SIZE_SLACK = 1.2  # once the order is settled, the factor by which a size may stray from its place
# A Gaussian may be long only while both of its ends lie on the colour under its centre.
STRAY_ASPECT, LONGEST_ASPECT, END_REACH, END_TOLERANCE = 6.0, 24.0, 1.2, 0.1
OPTIMISM = 5.0  # a candidate, once fitted, is expected to gain this many times what it gains as it is
BURIED = 2.0  # pixels; a stroke that shows less than this is replaced, however few swaps are allowed
DOUBT = 0.6  # e-foldings of noise on a stroke's worth, so that the same few are not always replaced


class Draft:
    def __init__(self, batch: Batch, rates: Rates, passes: bool) -> None:
        self._batch, self._adam, self._ordering = batch, batch.adam(rates), Ordering(batch, passes)
        self._strokes = torch.zeros(len(batch.counts), batch.slots, 8, device=batch.device)
        self._sizes = torch.zeros_like(self._strokes[..., 0])  # [B,N] what the order goes by
        self._labels = torch.zeros_like(self._sizes, dtype=torch.uint8)
        self._used = torch.zeros_like(self._sizes, dtype=torch.bool)
        self._fresh = self._used  # placed by the latest renewal
        self._own = self._strokes[..., 5:].clone()  # [B,N,3] the target's colour under each centre
        self._aspect = torch.full_like(self._strokes[..., :1], LONGEST_ASPECT)
        self._pull = FIRST_PULL / batch.counts[..., None]  # [B,1,1]
        # A stroke that changes depth can spoil the picture, so that stops while there is time to mend it.
        self.settled = False

    def descend(self, level: Level, scales: Sequence[float]) -> None:
        """One step of Adam for each of `scales`, which multiply its rates."""
        batch, strokes = self._batch, self._strokes
        sizes, gaussian = stroke_sizes(strokes, batch.brush), batch.brush.name == "gaussian"
        self._adam.aim(strokes, self._used[..., None])
        if self.settled:
            place = self._sizes / (sizes + 1e-12)
            self._adam.hold_sizes(strokes, place / SIZE_SLACK, place * SIZE_SLACK)
        else:
            self._adam.hold_sizes(strokes, None, batch.largest(self._labels) / (sizes + 1e-12))
            self._sizes = sizes
        if gaussian:
            self._aspect = self._aspect.lerp(self._allowed_aspect(), 0.3)
        order, tied = self._ordering(self._sizes, self._labels), sizes > (0 if self.settled else ROAMING_SIZE)
        # Whole rows, with zeros beside the colours, are quicker than slices.
        own, pull = (F.pad(each.expand_as(self._own), (5, 0)) for each in (self._own, self._pull))
        for scale in scales:
            gradient = level.objective.gradient(strokes, order).addcmul_((strokes - own).sign_(), pull)
            before, strokes = strokes, self._adam.step(strokes, gradient, scale)
            if gaussian:
                sigmas = strokes[..., 2:4]
                sigmas.clamp_(max=sigmas.flip(-1).mul_(self._aspect))
            if self.settled:
                self._keep_in_region(strokes, before, tied)
        self._keep_in_region(strokes, self._strokes, tied)
        xy = strokes[..., :2]
        self._strokes, self._own, self._labels = (
            strokes,
            batch.colours(xy),
            batch.regions.take(batch.pixels(xy)),
        )

        gap = (self._colour_gaps() * self._used).sum(1) / (3 * self._used.sum(1).clamp(min=1))
        change = (PULL_RESPONSE * (gap - OFF_COLOUR)).clamp_(-0.5, 0.7).exp_()
        self._pull = (self._pull * change[:, None, None]).clamp_(*PULL_RANGE)
        if self.settled:  # where the pull lags, close the rest of the gap directly
            excess = (1 - MOST_OFF_COLOUR / gap).clamp_(min=0)[:, None, None]
            strokes[..., 5:].lerp_(self._own, excess * self._used[..., None])

    def renew(self, level: Level, candidates: Candidates, bands: int, count: Tensor, swaps: Tensor) -> None:
        """Grows to `count` [B,1] strokes with the best candidates, and replaces up to `swaps` [B,1] more."""
        batch, slots = self._batch, self._batch.slots
        if not self.settled:
            self._ordering.divide(self._sizes, self._labels)
        new = self._adam.bounded(candidates.strokes)
        sizes = stroke_sizes(new, batch.brush)
        order = self._ordering(
            torch.cat([self._sizes, sizes], 1), torch.cat([self._labels, candidates.labels], 1)
        )
        worth = level.objective.appraise(torch.cat([self._strokes, new], 1), order, slots)

        # The error is quadratic in a candidate's colour, so the best one under the pull is a soft threshold.
        stiffness, slope = worth.stiffness[:, slots:, None] + 1e-12, worth.slope[:, slots:]
        guess, own = new[..., 5:], new[..., 5:].clone()
        shift = (slope.clamp(-self._pull / 2, self._pull / 2) - slope) / stiffness
        shift = guess.add_(shift).clamp_(0, 1) - own
        cost = shift * (2 * slope + stiffness * shift) + self._pull * shift.abs()
        best, gain = shortlist(candidates, worth.gain[:, slots:] - cost.sum(-1), bands)

        # The best candidate takes the least valuable slot, the second best the next, and so on.
        value = worth.gain[:, :slots] - self._pull[..., 0] * self._colour_gaps()
        value *= torch.exp(DOUBT * (2 * candidates.luck - 1)) * (1 + self._fresh)  # the young get more time
        due = ~self._used & (torch.arange(slots, device=batch.device) < count)
        due |= self._used & (worth.seen[:, :slots] < BURIED / 4**level.halvings)
        value = torch.where(due, -torch.inf, torch.where(self._used, value, torch.inf))
        place = ranks(value)
        pick = place.clamp(max=best.shape[1] - 1)
        allowed = (place < due.sum(1, keepdim=True) + swaps) & (place == pick)
        fresh, chosen = allowed & (value < OPTIMISM * gain.gather(1, pick)), best.gather(1, pick)

        def replaced(old: Tensor, by: Tensor) -> Tensor:
            if old.ndim == 2:
                return torch.where(fresh, by.gather(1, chosen), old)
            return torch.where(fresh[..., None], by.gather(1, chosen[..., None].expand_as(old)), old)

        self._strokes, self._own = replaced(self._strokes, new), replaced(self._own, own)
        self._sizes, self._labels = replaced(self._sizes, sizes), replaced(self._labels, candidates.labels)
        self._used, self._fresh = self._used | fresh, fresh
        self._adam.restart(fresh)

    def in_order(self) -> tuple[Tensor, Tensor, Tensor]:
        """Strokes [B,N,8], labels and groups [B,N] in painting order, with the empty slots last."""
        order = self._ordering(self._sizes, self._labels)
        order = order.gather(1, (~self._used).gather(1, order).byte().argsort(dim=1, stable=True))
        groups = self._ordering.groups(self._sizes, self._labels)
        strokes = self._strokes.take_along_dim(order[..., None], 1)
        return strokes, self._labels.gather(1, order), groups.gather(1, order)

    def _colour_gaps(self) -> Tensor:
        return (self._strokes[..., 5:] - self._own).abs_().sum(-1)

    def _keep_in_region(self, strokes: Tensor, before: Tensor, tied: Tensor) -> None:
        xy = strokes[..., :2]
        strayed = (self._batch.regions.take(self._batch.pixels(xy)) != self._labels) & tied
        xy.copy_(torch.where(strayed[..., None], before[..., :2], xy))

    def _allowed_aspect(self) -> Tensor:
        strokes = canonical(self._strokes, self._batch.brush)
        angle = strokes[..., 4] * (2 * torch.pi)
        arm = torch.stack([angle.cos(), angle.sin()], -1) * (END_REACH * strokes[..., 2:3])
        ends = ((strokes[..., :2] + side).minimum(self._batch.extent) for side in (arm, -arm))
        one, other = ((self._batch.colours(end) - self._own).abs_().mean(-1, keepdim=True) for end in ends)
        likeness = torch.exp(-((one.maximum(other) / END_TOLERANCE) ** 2))
        return STRAY_ASPECT + (LONGEST_ASPECT - STRAY_ASPECT) * likeness
