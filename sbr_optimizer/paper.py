"""The recipe of PaintCopilot §4.2. docs/method.md lists what the paper leaves open."""

import math

import torch
from torch import Tensor

from ..renderer.color import to_linear
from ..renderer.objective import Objective
from .adam import Rates
from .batch import Batch
from .sampling import cell_positions, draw, make_strokes, ranks, size_per_radius
from .subject import LABEL_COUNT

ITERATIONS = 30
PATIENCE, PROGRESS = 5, 1e-3  # stop after this many iterations that gain less than this share of the loss
RATES = Rates(position=0.15, size=0.08, pressure=0.03, turns=0.02, colour=0.015)
# A region's first and last radius, as multiples of the radius at which its strokes would just tile it.
LARGEST, SMALLEST = 3.4, 0.7
PRESSURE = 0.95


def plan(batch: Batch) -> tuple[Tensor, Tensor]:
    """Strokes [B,N,8] in painting order, before fitting, and their labels [B,N]."""
    regions, slots = batch.regions.flatten(1).long(), torch.arange(batch.slots, device=batch.device)
    density = ((batch.attention + 1e-3) * batch.inside).flatten(1).double()
    per_label = torch.zeros(len(regions), LABEL_COUNT, dtype=torch.float64, device=batch.device)
    area = per_label.scatter_add(1, regions, batch.inside.flatten(1).double())
    mass = per_label.scatter_add(1, regions, density)

    used = slots < batch.counts
    labels = draw(area.sqrt(), (slots + 0.5) / batch.counts)  # regions share strokes by √area
    count = per_label.scatter_add(1, labels, used.double())

    # With the pixels sorted by label, each region is one stretch of the attention's distribution.
    by_label = regions.argsort(dim=1, stable=True)
    random = batch.random(batch.slots, 4)
    within = random[..., 0].double().clamp(1e-6, 1 - 1e-6)
    quantiles = (mass.cumsum(1).gather(1, labels) - within * mass.gather(1, labels)) / mass.sum(
        1, keepdim=True
    )
    cells = by_label.gather(1, draw(density.gather(1, by_label), quantiles))
    xy = cell_positions(cells, batch.width, 0.01 + 0.98 * random[..., 1:3], batch.unit)

    pixels = batch.pixels(xy)
    keys = torch.where(used, labels * 128 + batch.score.take(pixels).double(), torch.inf)
    place = ranks(keys)
    progress = (place - (count.cumsum(1) - count).gather(1, labels)) / (count - 1).clamp(min=1).gather(
        1, labels
    )
    tiling = (area / count.clamp(min=1) / math.pi).sqrt().gather(1, labels) / batch.unit
    radius = tiling * (LARGEST + (SMALLEST - LARGEST) * progress)
    size = (radius * size_per_radius(batch.brush)).float()
    one, colours = torch.ones_like(size), to_linear(batch.colours(xy))
    strokes = make_strokes(batch.brush, xy, size, PRESSURE * one, one, random[..., 3], colours)
    order = place.argsort(dim=1)
    return strokes.take_along_dim(order[..., None], 1), labels.gather(1, order)


def fit_paper(batch: Batch, background: Tensor) -> tuple[Tensor, Tensor]:
    """Fitted strokes in painting order, in linear RGB like `background` [B,3], and their labels."""
    strokes, labels = plan(batch)
    slots = torch.arange(batch.slots, device=batch.device)
    used, order = (slots < batch.counts)[..., None], slots.repeat(len(strokes), 1)
    summed = batch.brush.name == "gaussian"
    objective = Objective(to_linear(batch.target), batch.inside, background, batch.brush, batch.unit, summed)
    adam = batch.adam(RATES)
    best = strokes = adam.bounded(strokes) * used
    adam.aim(strokes, used)
    lowest = torch.full((len(strokes), 1, 1), torch.inf, device=batch.device)
    stalled = torch.zeros_like(lowest)
    for iteration in range(ITERATIONS + 1):  # the last pass only scores the last step
        gradient = objective.gradient(strokes, order)
        loss = objective.error.sum((1, 2), keepdim=True)
        # Each portrait stops by itself, through a mask, so that a GPU never waits for the host.
        running = stalled < PATIENCE
        best = torch.where(running & (loss < lowest), strokes, best)
        stalled = torch.where(running & (loss < lowest * (1 - PROGRESS)), 0, stalled + 1)
        lowest = lowest.minimum(loss)
        strokes = adam.step(strokes, gradient, (1 + math.cos(math.pi * iteration / ITERATIONS)) / 2)
    return best, labels
