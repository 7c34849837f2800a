"""The Region Sampler (PaintCopilot 4.3.3): a Transformer VAE over a region's strokes, in its box.

One code cannot hold where a hundred strokes lie, and its decoder would pile them on the box's centre. So a
region is cut into chunks, each with its own code, and a few dimensions are shared by the whole region to
keep its chunks in one palette. At so small a β those few do not follow N(0, I), which would give green faces,
so they are drawn from a Gaussian fitted to each label's codes during training.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..shards import Dataset
from ..shards.boxes import size_columns
from ..shards.tasks import RegionTask
from .layers import Batch, Block, Network, sinusoids

BETA_START, BETA_END = 1e-4, 1e-3
ANNEALING = 0.4  # share of training: the paper's 2,000 epochs of 5,000
SIZE_POWER = 1 / 3  # sizes span two orders of magnitude, and a squared error would overlook the small
_PLACE_WIDTH = 16
_FADING = 0.995  # each step
_QUIET = 3  # taken from log σ², so that training starts with little noise
_COLOUR_GAIN = 6  # brings a region's mean colour to about the prior's scale


@dataclass(frozen=True, kw_only=True)
class RegionConfig:
    brush: str
    labels: int
    width: int
    depth: int  # of the encoder, and of the decoder
    heads: int
    latent: int  # dimensions of a chunk's own
    shared_latent: int = 8  # and of its region's
    chunk: int = 8  # strokes
    mlp_ratio: int = 4
    max_strokes: int = 128


class Chunks(NamedTuple):
    """The C chunks, of K strokes each, that some regions fall into."""

    region: Tensor  # [C]
    place: Tensor  # [C,K], each stroke's index in its region
    real: Tensor  # bool [C,K]: False past the region's end
    slots: Tensor  # [C,K,D]: what a token knows before any stroke, which is its label and its place


def _by_region(values: Tensor, chunks: Chunks) -> Tensor:
    """[C,...] -> [B,...]: the sum over each region's chunks."""
    return values.new_zeros(int(chunks.region[-1]) + 1, *values.shape[1:]).index_add(0, chunks.region, values)


def beta(progress: float) -> float:
    return BETA_START + (BETA_END - BETA_START) * min(1.0, progress / ANNEALING)


class RegionSampler(Network):
    powers: Tensor  # inside, a stroke's eight numbers are raised to these
    moments: Tensor  # [labels,S+1,S+1]: a fading sum of zzᵀ over shared codes z, each with a 1 appended
    mean_sequences: Tensor
    typical_lengths: Tensor  # each label's median; 0 if the training data never had the label

    def __init__(self, config: RegionConfig) -> None:
        super().__init__()
        self.config, width, codes = config, config.width, config.shared_latent + config.latent
        self.label = nn.Embedding(config.labels, width)
        self.positions = nn.Parameter(0.3 * torch.randn(config.chunk, width))
        self.place = nn.Linear(2 * _PLACE_WIDTH, width)

        # Each place in a chunk has its own projection in and out, so that a code can tell them apart at once.
        self.embed = nn.Parameter(torch.randn(config.chunk, 8, width))
        self.cls = nn.Parameter(0.02 * torch.randn(width))
        self.encoder = nn.ModuleList(
            Block(width, config.heads, config.mlp_ratio) for _ in range(config.depth)
        )
        self.encoder_norm = nn.LayerNorm(width)
        self.mean, self.log_variance = nn.Linear(width, codes), nn.Linear(width, codes)
        self.palette = nn.Linear(8, 2 * config.shared_latent)

        self.expand = nn.Linear(codes, config.chunk * width)
        self.broadcast = nn.Linear(config.shared_latent, width)
        self.decoder = nn.ModuleList(
            Block(width, config.heads, config.mlp_ratio) for _ in range(config.depth)
        )
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 8), nn.Sigmoid())

        self.register_buffer("powers", torch.ones(8), persistent=False)
        self.powers[size_columns(config.brush)] = SIZE_POWER
        self.register_buffer("moments", torch.zeros(config.labels, *[config.shared_latent + 1] * 2))
        self.register_buffer("mean_sequences", torch.zeros(config.labels, config.max_strokes, 8))
        self.register_buffer("typical_lengths", torch.zeros(config.labels, dtype=torch.int64))

    def chunks(self, labels: Tensor, lengths: Tensor) -> Chunks:
        size, device = self.config.chunk, labels.device
        region, number = (
            (torch.arange(0, int(lengths.max()), size, device=device) < lengths[:, None]).nonzero().T
        )
        index, lengths = size * number[:, None] + torch.arange(size, device=device), lengths[region, None]
        place = torch.stack([10 * (index + 0.5) / lengths, 2 * lengths.log().expand_as(index)], -1)
        place = self.place(sinusoids(place, _PLACE_WIDTH, slowest=10).flatten(2))
        slots = 0.3 * self.label(labels[region])[:, None] + self.positions + place
        return Chunks(region, torch.minimum(index, lengths - 1), index < lengths, slots)

    def encode(self, strokes: Tensor, chunks: Chunks) -> tuple[Tensor, Tensor]:
        """[B,T,8] -> μ and log σ² of q(z|x), stacked: [2,B,shared_latent] and [2,C,latent]."""
        x = 2 * strokes[chunks.region[:, None], chunks.place] - 1
        # Only the shared code is told the region's mean colour. Otherwise each chunk would learn to carry
        # it, and chunks drawn from the prior would each choose their own.
        weights = chunks.real[..., None] * (torch.arange(8, device=x.device) >= 5)  # [C,K,8]: R, G and B
        colour = _by_region((weights * x).sum(1), chunks) / _by_region(chunks.real.sum(1, True), chunks)
        x = torch.einsum("cks,ksd->ckd", x - colour[chunks.region, None], self.embed)
        x = torch.cat([self.cls.expand(len(x), 1, -1), x + chunks.slots], 1)
        for block in self.encoder:
            x = block(x, visible=functional.pad(chunks.real, (1, 0), value=True))
        summary = self.encoder_norm(x[:, 0])
        q = torch.stack([self.mean(summary), self.log_variance(summary) - _QUIET], 1).float()  # [C,2,codes]
        shared, own = q.split([self.config.shared_latent, self.config.latent], -1)
        shared = _by_region(shared, chunks) / chunks.region.bincount()[:, None, None]
        shared = shared + self.palette(_COLOUR_GAIN * colour).view_as(shared)
        return shared.transpose(0, 1), own.transpose(0, 1)

    def decode(self, shared: Tensor, own: Tensor, chunks: Chunks) -> Tensor:
        """[B,shared_latent], [C,latent] -> [B,T,8], with zeros past each region's length."""
        x = self.expand(torch.cat([shared[chunks.region], own], -1)).view_as(chunks.slots)
        x = x + self.broadcast(shared)[chunks.region, None] + chunks.slots
        for block in self.decoder:
            x = block(x, visible=chunks.real)
        places = (chunks.region[:, None].expand_as(chunks.place)[chunks.real], chunks.place[chunks.real])
        strokes = own.new_zeros(len(shared), int(chunks.place.max()) + 1, 8)
        return strokes.index_put(places, self.head(x[chunks.real]).float())

    # Each batch has its own number of chunks, and a CPU compiles bfloat16 products anew for every shape.
    @torch.autocast("cpu", enabled=False)
    def forward(self, batch: Batch, progress: float) -> dict[str, Tensor]:
        x, chunks = batch["strokes"] ** self.powers, self.chunks(batch["label"], batch["length"])
        posteriors = self.encode(x, chunks)
        shared, own = (mean + (log_var / 2).exp() * torch.randn_like(mean) for mean, log_var in posteriors)
        if self.training:
            z = functional.pad(shared.detach(), (0, 1), value=1)
            self.moments.mul_(_FADING).index_add_(0, batch["label"], z[:, :, None] * z[:, None])
        rebuilt = self.decode(shared, own, chunks)
        # Equation 4, for each chunk's worth of strokes.
        error = (rebuilt - x[:, : rebuilt.shape[1]]).square().sum() / chunks.real.sum()
        kl = torch.stack(
            [(mean.square() + log_var.exp() - 1 - log_var).sum() for mean, log_var in posteriors]
        )
        kl = kl.sum() / 2 * self.config.chunk / chunks.real.sum()
        return {"loss": error + beta(progress) * kl, "reconstruction": error, "kl": kl}

    @torch.no_grad()
    def reconstruct(self, strokes: Tensor, labels: Tensor, lengths: Tensor) -> Tensor:
        """Decodes the posterior's mean: [B,max(lengths),8]."""
        chunks = self.chunks(labels, lengths)
        shared, own = self.encode(strokes**self.powers, chunks)
        return self.decode(shared[0], own[0], chunks) ** (1 / self.powers)

    @torch.no_grad()
    def sample(
        self, label: int, count: int = 1, length: int | None = None, generator: torch.Generator | None = None
    ) -> Tensor:
        """[count,length,8] in box coordinates, from the prior. The length defaults to the label's median."""
        each = torch.ones(count, dtype=torch.int64, device=self.cls.device)
        chunks = self.chunks(label * each, (length or int(self.typical_lengths[label])) * each)
        moments = self.moments[label].cpu().double()
        moments = moments + torch.eye(len(moments))  # as if one code had come from N(0, I)
        mean = moments[-1, :-1] / moments[-1, -1]
        spread = torch.linalg.cholesky(moments[:-1, :-1] / moments[-1, -1] - mean.outer(mean)).float()
        shared = mean.float() + torch.randn(count, len(mean), generator=generator) @ spread.T
        own = torch.randn(len(chunks.region), self.config.latent, generator=generator)
        return self.decode(shared.to(each.device), own.to(each.device), chunks) ** (1 / self.powers)

    def observe(self, dataset: Dataset, keys: list[str]) -> None:
        task = RegionTask(dataset, self.config.max_strokes)
        regions = [task.regions(key) for key in keys]
        labels, lengths, strokes = (
            torch.from_numpy(np.concatenate([rows[name] for rows in regions]))
            for name in ("label", "length", "strokes")
        )
        self.mean_sequences[:] = strokes.sum((0, 1)) / lengths.sum()
        for label in labels.unique():
            own, own_lengths = strokes[labels == label], lengths[labels == label]
            counts = (torch.arange(own.shape[1]) < own_lengths[:, None]).sum(0)[:, None]  # [T,1]
            overall = own.sum((0, 1)) / own_lengths.sum()  # stands in past the longest sequence
            self.mean_sequences[label] = torch.where(counts > 0, own.sum(0) / counts, overall)
            self.typical_lengths[label] = own_lengths.median()
