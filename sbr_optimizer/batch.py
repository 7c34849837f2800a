"""Subjects as tensors on one device, padded to one shape."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ..renderer import Brush
from .adam import Adam, Rates
from .sampling import size_per_radius
from .subject import LABEL_COUNT, Subject

# Paint laid over an earlier region cannot be mended from there, so no stroke may blanket the picture. Its
# radius is at most that of a disc as large as its own region and the later ones, plus this share of S.
LEEWAY = 0.05


def soften(maps: Tensor, passes: int) -> Tensor:
    """Blurs [B,C,H,W] with the kernel [1,2,1]/4 along both axes; each pass adds 0.5 px² of variance."""
    maps = F.pad(maps, (passes,) * 4, "replicate")
    for _ in range(2 * passes):
        maps = maps[..., 1:, :] + maps[..., :-1, :]
        maps = maps[..., 1:] + maps[..., :-1]
    return maps / 16**passes


def halve(maps: Tensor) -> Tensor:
    """Means of the 2×2 blocks of [B,C,H,W]."""
    if maps.shape[2] % 2 or maps.shape[3] % 2:
        maps = F.pad(maps, (0, maps.shape[3] % 2, 0, maps.shape[2] % 2), "replicate")
    rows = maps[..., ::2, :] + maps[..., 1::2, :]
    return (rows[..., ::2] + rows[..., 1::2]).mul_(0.25)


class Batch:
    """Subjects with the same longer side. Maps are [B,H,W], and zero outside a subject's own canvas."""

    def __init__(self, subjects: Sequence[Subject], brush: Brush, device: torch.device) -> None:
        self.brush, self.device = brush, device
        self.seeds = [subject.seed for subject in subjects]
        self.height, self.width = (max(subject.size[axis] for subject in subjects) for axis in (0, 1))
        self.unit = max(self.height, self.width)
        self.slots = max(subject.num_strokes for subject in subjects)
        self.counts = self.tensor([[subject.num_strokes] for subject in subjects], torch.int64)  # [B,1]
        # [B,1,2]: the largest x and y that still lie on each canvas
        self.extent = (self.tensor([[subject.size[::-1]] for subject in subjects]) - 0.01) / self.unit

        columns = zip(*(self._maps(subject) for subject in subjects), strict=True)
        target, regions, inside, variance, attention = (torch.cat(column) for column in columns)
        self.target = target  # [B,3,H,W] sRGB
        self.regions, self.inside, self.attention = regions[:, 0], inside[:, 0], attention[:, 0]
        self.score = (100 * variance + attention)[:, 0]  # PaintCopilot §4.2
        areas = np.stack([np.bincount(each.regions.ravel(), minlength=LABEL_COUNT) for each in subjects])
        room = np.sqrt(areas[:, ::-1].cumsum(1)[:, ::-1] / np.pi) / self.unit
        self._largest = self.tensor((room + LEEWAY) * size_per_radius(brush))
        self._blurred = soften(halve(target), 2)  # about σ = 2 px of the target, at a quarter of the cost
        self._to_grid = self.unit / self.tensor(self._blurred.shape[:1:-1])
        self._first_pixel = torch.arange(len(subjects), device=device)[:, None] * self.height * self.width

    def _maps(self, subject: Subject) -> tuple[Tensor, ...]:
        margin = (0, self.width - subject.size[1], 0, self.height - subject.size[0])
        target = (
            self.tensor(np.ascontiguousarray(subject.target), torch.uint8).permute(2, 0, 1).contiguous()[None]
            / 255
        )
        maps = [self.tensor(np.ascontiguousarray(subject.regions), torch.uint8)[None, None]]
        maps.append(torch.ones(1, 1, *subject.size, device=self.device))
        for values in (subject.variance, subject.attention):
            scaled = self.tensor(values / max(values.max(), 1e-30))[None, None]
            maps.append(F.interpolate(scaled, subject.size, mode="bilinear"))
        if any(margin):
            return F.pad(target, margin, "replicate"), *(F.pad(each, margin) for each in maps)
        return target, *maps

    def tensor(self, values: object, dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.tensor(values, dtype=dtype, device=self.device)

    def adam(self, rates: Rates) -> Adam:
        return Adam(self.brush, rates, self.extent, self.slots, self.unit)

    def random(self, *shape: int) -> Tensor:
        """[B,*shape] uniform numbers. A subject's come from its seed alone, on any device."""
        draws = [np.random.default_rng(seed).random(shape, np.float32) for seed in self.seeds]
        return self.tensor(np.stack(draws))

    def pixels(self, xy: Tensor) -> Tensor:
        """[B,N,2] positions -> [B,N] flat indices, for `take` on any [B,H,W] map."""
        x, y = (xy * self.unit).long().unbind(-1)
        return x.add(y, alpha=self.width).add_(self._first_pixel)

    def largest(self, labels: Tensor) -> Tensor:
        """[B,N] labels -> the largest size that a stroke of each may have."""
        return self._largest.gather(1, labels.long())

    def colours(self, xy: Tensor) -> Tensor:
        """[B,N,2] positions -> the blurred sRGB target there, [B,N,3]."""
        grid = (xy * self._to_grid).sub_(1)[:, None]
        return F.grid_sample(self._blurred, grid, padding_mode="border", align_corners=False)[:, :, 0].mT
