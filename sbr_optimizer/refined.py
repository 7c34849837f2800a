"""The refined recipe: grow strokes where they help most, fit them, and replace the least useful."""

import math
from dataclasses import dataclass

from torch import Tensor

from .adam import Rates
from .batch import Batch
from .candidates import Proposer
from .draft import Draft
from .level import pyramid


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """A round tries candidates, then takes `steps` steps of Adam."""

    growing: int  # coarse rounds that add strokes
    coarse: int  # then rounds that only replace them
    middle: int  # and the same at twice the resolution
    steps: int
    polish: int  # last, steps at the middle resolution
    finish: int  # and at the fine one
    candidates: int  # for each USUAL strokes
    swaps: float  # the share of the strokes that a round may replace


SCHEDULES = {
    "normal": Schedule(
        growing=42, coarse=32, middle=86, steps=6, polish=16, finish=20, candidates=512, swaps=0.035
    ),
    "fast": Schedule(
        growing=14, coarse=4, middle=6, steps=6, polish=16, finish=4, candidates=512, swaps=0.05
    ),
}
RATES = {
    "round": Rates(position=0.27, size=0.11, pressure=0.045, turns=0, colour=0.015, betas=(0.8, 0.92)),
    "tip": Rates(position=0.13, size=0.08, pressure=0.035, turns=0.017, colour=0.012, betas=(0.8, 0.94)),
    "gaussian": Rates(position=0.18, size=0.12, pressure=0, turns=0.021, colour=0.009, betas=(0.82, 0.96)),
}
# Candidates' typical radius when there are n strokes, times √n.
RADII = {"round": 0.42, "tip": 0.34, "gaussian": 0.24}
USUAL = 400  # strokes; the figures here are for this many
SIDES = (128, 256, 512)  # pixels of the coarse, middle and fine levels; they grow with √strokes
GROWTH = 1.7  # the count rises as this power of time: a few large strokes first, then ever more at once
SETTLE = 0.8  # the order is settled after this share of the replacing rounds
COOLED = 0.6  # Adam's rates after the last round; they then fall to zero
POLISH_BLOCK = 4  # steps between adjustments of the colour pull


def capacity(num_strokes: int) -> int:
    """The schedule depends on the number of strokes only through this, a power of two times USUAL."""
    return int(USUAL * 2 ** max(math.ceil(math.log2(num_strokes / USUAL)), -2))


def fit_refined(batch: Batch, background: Tensor, passes: bool, schedule: Schedule) -> tuple[Tensor, ...]:
    """See `Draft.in_order`. `background` is [B,3] sRGB."""
    scale = capacity(batch.slots) / USUAL
    halvings = [max(round(math.log2(batch.unit / (side * math.sqrt(scale)))), 0) for side in SIDES]
    levels = pyramid(batch, background, halvings)
    coarse, middle, fine = (levels[count] for count in halvings)
    bands, replacing = math.ceil(scale), schedule.coarse + schedule.middle
    propose = Proposer(batch, coarse, schedule.candidates * bands, schedule.growing + replacing)
    draft = Draft(batch, RATES[batch.brush.name], passes)

    current = None
    for index in range(schedule.growing + replacing):
        level = coarse if index < schedule.growing + schedule.coarse else middle
        progress = max(index + 1 - schedule.growing, 0) / replacing
        rate = 1 + (COOLED - 1) * progress
        if level is not current:  # candidates are drawn from the error, which a step leaves behind
            draft.descend(current := level, [rate])
        count = (batch.counts * min((index + 1) / schedule.growing, 1) ** GROWTH).ceil()
        candidates = propose(index, level, RADII[batch.brush.name] * count.rsqrt())
        draft.renew(
            level, candidates, bands, count, (count * (schedule.swaps * min(2 - 2 * progress, 1))).ceil()
        )
        draft.settled = progress >= SETTLE
        draft.descend(level, [rate] * schedule.steps)

    last = schedule.polish + schedule.finish
    rates = [COOLED * (1 - step / last) for step in range(last)]
    for step in range(0, last, POLISH_BLOCK):
        draft.descend(middle if step < schedule.polish else fine, rates[step : step + POLISH_BLOCK])
    return draft.in_order()
