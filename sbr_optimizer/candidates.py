"""Candidate strokes for the refined recipe: where to try them, and which to keep."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from .batch import Batch, halve, soften
from .level import Level
from .sampling import cell_positions, draw, make_strokes, size_per_radius

IDLE_ATTENTION = 0.5  # added to the attention, so that no part of the picture goes untried
SIZE_SPREAD = 1.15  # sizes are tried within this many e-foldings either way
SCORE_SHRINK = 0.8  # e-foldings by which the highest score starts smaller than the lowest
TURN_SPREAD = 0.1  # turns around the direction of the forms
LIGHTEST, PRESSURE_SPREAD = 0.55, 0.45
LONGEST = 3.2  # √(σx/σy)
OVERLAP = 0.8  # two candidates compete when nearer than this share of their radii's sum
SHORTLIST = 96  # candidates kept from each band
_PRIMES = (2, 3, 5, 7, 11, 13, 17)


class Candidates(NamedTuple):
    strokes: Tensor  # [B,K,8], from the top of the canvas down
    labels: Tensor  # [B,K]
    radii: Tensor  # [B,K]: of a disc with as much paint
    luck: Tensor  # [B,N]: this round's uniform draw for each slot of the draft


class Proposer:
    """Tries strokes where error and attention are high: along the forms, small where the score is high."""

    def __init__(self, batch: Batch, coarse: Level, count: int, rounds: int) -> None:
        self._batch, self._coarse, self._size = batch, coarse, size_per_radius(batch.brush)
        self._directions = form_directions(coarse.target).flatten(1)
        self._interest = coarse.inside * (IDLE_ATTENTION + coarse.attention)
        # An evenly spread lattice, shifted at random in each round, stands in for independent draws.
        steps = torch.arange(max(count, batch.slots), device=batch.device).double()
        lattice = (steps[:, None] * batch.tensor(_PRIMES, torch.float64).sqrt()).frac().float()
        self._lattice, self._slots, self._strata = lattice[:count], lattice[: batch.slots, 0], steps[:count]
        self._shifts = batch.random(rounds, 1, len(_PRIMES) + 1)

    def __call__(self, index: int, level: Level, radius: Tensor) -> Candidates:
        """Round `index`'s candidates, about `radius` [B,1] large, from the error `level` last saw."""
        batch, shifts = self._batch, self._shifts[:, index]
        error = level.objective.error[:, None]
        for _ in range(self._coarse.halvings - level.halvings):
            error = halve(error)
        density = (error[:, 0] + 1e-12) * self._interest
        cells = draw(density.flatten(1), (self._strata + shifts[..., 0]) / len(self._strata))
        random = (self._lattice + shifts[..., 1:]).frac_()
        xy = cell_positions(cells, density.shape[2], random[..., :2], self._coarse.objective.unit)
        xy = xy.minimum(batch.extent)
        pixels = batch.pixels(xy)

        score = batch.score.take(pixels)
        detail = score / (score + score.mean(1, keepdim=True) + 1e-9)  # 0 to 1, and ½ for an average score
        _, _, large, turn, flip, heavy, long = random.unbind(-1)
        radii = torch.exp(SIZE_SPREAD * (2 * large - 1) + SCORE_SHRINK * (0.5 - detail)) * radius
        labels = batch.regions.take(pixels)
        radii = radii.minimum(batch.largest(labels) / self._size)
        turns = self._directions.gather(1, cells) + TURN_SPREAD * (turn - 0.5) + 0.5 * flip.round()
        pressure, stretch = LIGHTEST + PRESSURE_SPREAD * heavy, LONGEST**long
        strokes = make_strokes(
            batch.brush, xy, radii * self._size, pressure, stretch, turns, batch.colours(xy)
        )
        return Candidates(strokes, labels, radii, (self._slots + shifts[..., 0]).frac_())


def form_directions(target: Tensor) -> Tensor:
    """[B,3,h,w] -> [B,h,w] turns along which the colour changes least, from the structure tensor."""
    edged = F.pad(target, (1, 1, 1, 1), "replicate")
    dx, dy = edged[..., 1:-1, 2:] - edged[..., 1:-1, :-2], edged[..., 2:, 1:-1] - edged[..., :-2, 1:-1]
    tensor = soften(torch.stack([(dx * dx - dy * dy).sum(1), 2 * (dx * dy).sum(1)], 1), 4)
    return torch.atan2(tensor[:, 1], tensor[:, 0]) / (4 * torch.pi) + 0.25


def shortlist(candidates: Candidates, gain: Tensor, bands: int) -> tuple[Tensor, Tensor]:
    """Indices of the best candidates, best first, and their gains.

    Each gain was measured alone, so a candidate that overlaps a better one counts for little.
    Overlaps are sought within horizontal bands, which keeps the work linear in the number of strokes.
    """
    count, band = len(gain), gain.shape[1] // bands
    gain, index = gain.view(count, bands, band).topk(SHORTLIST)
    index = (index + band * torch.arange(bands, device=index.device)[:, None]).flatten(1)
    columns = candidates.strokes[..., 0], candidates.strokes[..., 1], candidates.radii * OVERLAP
    x, y, r = (column.gather(1, index).view(count, bands, SHORTLIST, 1) for column in columns)
    dx, dy = x - x.mT, y - y.mT
    overlap = (r + r.mT).square_().addcmul_(dx, dx, value=-1).addcmul_(dy, dy, value=-1)
    gain = torch.where((overlap.tril_(-1).amax(-1) > 0) & (gain > 0), gain * 1e-3, gain)
    gain, best = gain.flatten(1).sort(descending=True, stable=True)
    return index.gather(1, best), gain
