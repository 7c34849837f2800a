"""`fit`: subjects in, ordered strokes out."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch

from ..errors import UsageError
from ..renderer import Brush
from ..renderer.color import to_linear
from ..renderer.strokes import canonical
from .batch import Batch
from .paper import fit_paper
from .refined import SCHEDULES, capacity, fit_refined
from .route import route
from .subject import Fitted, Subject

CHOICES = {"recipe": ("refined", "paper"), "order": ("regions", "passes"), "effort": ("normal", "fast")}


@torch.inference_mode()
def fit(
    subjects: Sequence[Subject],
    brush: Brush | str,
    recipe: str = "refined",
    order: str = "regions",
    effort: str = "normal",
    device: torch.device | str = "cpu",
    background: Sequence[float] = (1.0, 1.0, 1.0),
) -> list[Fitted]:
    """Fits all the subjects at once. `background` is sRGB, from 0 to 1."""
    for name, value in (("recipe", recipe), ("order", order), ("effort", effort)):
        if value not in CHOICES[name]:
            raise UsageError(f"unknown {name} {value!r}: choose from {', '.join(CHOICES[name])}")
    if recipe == "paper" and (order, effort) != ("regions", "normal"):
        raise UsageError("the paper's recipe has one order and one effort: use the refined recipe for others")
    if len(background) != 3 or not all(0 <= value <= 1 for value in background):
        raise UsageError(f"a background is three numbers from 0 to 1, not {background}")
    brush, colour = Brush.of(brush), torch.tensor(background, dtype=torch.float64)
    red, green, blue = (to_linear(colour) if recipe == "paper" else colour).tolist()

    # Subjects share a batch when they share a schedule, so none depends on its company.
    alike: dict[tuple[int, int], list[int]] = defaultdict(list)
    for index, subject in enumerate(subjects):
        alike[max(subject.size), capacity(subject.num_strokes)].append(index)
    results: dict[int, Fitted] = {}
    for indices in alike.values():
        batch = Batch([subjects[index] for index in indices], brush, torch.device(device))
        ground = batch.tensor([[red, green, blue]] * len(indices))
        if recipe == "paper":
            strokes, labels, groups = *fit_paper(batch, ground), None
        else:
            strokes, labels, groups = fit_refined(batch, ground, order == "passes", SCHEDULES[effort])
            groups = groups.cpu().numpy()
        strokes, labels = canonical(strokes, brush).cpu().numpy(), labels.byte().cpu().numpy()
        for row, index in enumerate(indices):
            own = np.arange(subjects[index].num_strokes)
            if groups is not None:
                own = route(strokes[row, own], labels[row, own], groups[row, own], brush)
            results[index] = Fitted(
                strokes=strokes[row, own],
                labels=labels[row, own],
                background=(red, green, blue),
                color_space="linear" if recipe == "paper" else "srgb",
            )
    return [results[index] for index in range(len(subjects))]
