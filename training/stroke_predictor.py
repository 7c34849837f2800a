"""The Next Stroke Predictor (PaintCopilot 4.3.2): a causal Transformer with a flow-matching head."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..renderer import Brush
from ..renderer.strokes import canonical
from ..shards import Dataset
from ..shards.boxes import size_columns
from .layers import Batch, Block, Network, mlp, sinusoids, zeroed
from .vae import CHANNELS

SMALLEST_SIZE = 1e-3  # sizes are learnt as logarithms, offset by this
NARROWEST_SPREAD = 1e-4  # for a number that the data holds constant, such as a round stroke's angle
_TIME_WIDTH = 16


@dataclass(frozen=True, kw_only=True)
class StrokeConfig:
    brush: str
    width: int
    depth: int
    heads: int
    head_width: int
    head_depth: int
    canvas_cells: int  # the latent is pooled to this many a side
    mlp_ratio: int = 4
    history: int = 50
    canvas_dropout: float = 0.0  # with few portraits, the canvas would only say which one this is
    draws: int = 4  # of a stroke, its noise and a time, for each example of a training batch
    euler_steps: int = 10


class StrokePredictor(Network):
    """Inside, strokes are standardised, so that the flow's Gaussian prior suits all eight numbers."""

    is_size: Tensor
    centre: Tensor
    spread: Tensor
    mean_stroke: Tensor

    def __init__(self, config: StrokeConfig) -> None:
        super().__init__()
        self.config, width = config, config.width
        self.canvas_encoder = mlp(CHANNELS * config.canvas_cells**2, width, width)
        self.embed = nn.Linear(16, width)  # a stroke, and how it differs from the one before
        self.positions = nn.Parameter(0.02 * torch.randn(config.history + 1, width))
        self.blocks = nn.ModuleList(
            Block(width, config.heads, config.mlp_ratio, adaptive=True) for _ in range(config.depth)
        )
        self.context = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, config.head_width))

        width = config.head_width
        self.flow_in = nn.Linear(8 + _TIME_WIDTH, width)
        self.flow_blocks = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(width), mlp(width, width, width)) for _ in range(config.head_depth)
        )
        self.flow_out = zeroed(nn.Linear(width, 8))

        is_size = torch.zeros(8, dtype=torch.bool)
        is_size[size_columns(config.brush)] = True
        self.register_buffer("is_size", is_size, persistent=False)
        self.register_buffer("centre", torch.zeros(8))
        self.register_buffer("spread", torch.ones(8))
        self.register_buffer("mean_stroke", torch.zeros(8))

    def contexts(self, canvas: Tensor, history: Tensor) -> Tensor:
        """Latents [B,4,s,s], strokes [B,T,8] -> h [B,T+1,D]; h[:, j] has seen the first j strokes."""
        pooled = functional.adaptive_avg_pool2d(canvas, self.config.canvas_cells).flatten(1)
        c = self.canvas_encoder(functional.dropout(pooled, self.config.canvas_dropout, self.training))
        a = functional.pad(self._standardise(history), (0, 0, 1, 0))  # the empty history's token comes first
        x = self.embed(torch.cat([a, a.diff(dim=1, prepend=a[:, :1])], -1)) + self.positions[: a.shape[1]]
        for block in self.blocks:
            x = block(x, c, causal=True)
        return x

    def velocity(self, a_t: Tensor, context: Tensor, t: Tensor) -> Tensor:
        """v(a_t, h, t), where `context` is self.context(h)."""
        x = context + self.flow_in(torch.cat([a_t, sinusoids(30 * t, _TIME_WIDTH, slowest=30)], -1))
        for block in self.flow_blocks:
            x = x + block(x)
        return self.flow_out(x)

    def forward(self, batch: Batch, progress: float) -> dict[str, Tensor]:
        h, lengths = self.contexts(batch["canvas"], batch["history"]), batch["length"]
        following = functional.pad(batch["history"], (0, 0, 0, 1))
        following[torch.arange(len(h)), lengths] = batch["next"]
        # Every stroke of the window that the canvas does not show yet is a fair thing to predict.
        back = lengths[:, None] - torch.arange(h.shape[1], device=h.device)
        unseen = (back >= 0) & (back <= (batch["step"] - batch["canvas_step"])[:, None])
        # A fixed number of draws from them keeps every shape the same from step to step.
        drawn = unseen.flatten().float().multinomial(self.config.draws * len(h), replacement=True)

        a_tar = self._standardise(following.flatten(0, 1)[drawn])
        a_src, t = torch.randn_like(a_tar), torch.rand(len(a_tar), device=h.device)
        context = self.context(h.flatten(0, 1)[drawn])
        v = self.velocity(torch.lerp(a_src, a_tar, t[:, None]), context, t)  # equation 2
        return {"loss": functional.mse_loss(v.float(), a_tar - a_src)}  # equation 3

    @torch.no_grad()
    def sample(
        self,
        canvas: Tensor,  # latents [B,4,s,s]
        history: Tensor,  # [B,T,8], oldest first; T may be 0, and only the last `config.history` count
        lengths: Tensor | None = None,  # [B], for histories padded at the end
        count: int = 1,
        temperature: float = 1.0,  # below 1, strokes are more typical and less varied
        generator: torch.Generator | None = None,  # on the CPU, so that a seed repeats on any device
    ) -> Tensor:
        """[B,count,8]: independent draws of the next stroke."""
        if lengths is None:
            h = self.contexts(canvas, history[:, -self.config.history :])[:, -1]
        else:
            h = self.contexts(canvas, history)[torch.arange(len(history)), lengths]
        context, steps = self.context(h)[:, None], self.config.euler_steps
        a = temperature * torch.randn(len(h), count, 8, generator=generator).to(h.device)
        for step in range(steps):
            a = a + self.velocity(a, context, torch.full_like(a[..., 0], step / steps)) / steps
        a = a * self.spread + self.centre
        strokes = torch.where(self.is_size, a.exp() - SMALLEST_SIZE, a).clamp(0, 1)
        return canonical(strokes, Brush.of(self.config.brush))

    def observe(self, dataset: Dataset, keys: list[str]) -> None:
        strokes = torch.from_numpy(np.concatenate([dataset[key].strokes for key in keys])).to(self.centre)
        self.mean_stroke.copy_(strokes.mean(0))
        self.centre.copy_(self._with_log_sizes(strokes).mean(0))
        self.spread.copy_(self._with_log_sizes(strokes).std(0, correction=0).clamp(min=NARROWEST_SPREAD))

    def _with_log_sizes(self, strokes: Tensor) -> Tensor:
        return torch.where(self.is_size, (strokes + SMALLEST_SIZE).log(), strokes)

    def _standardise(self, strokes: Tensor) -> Tensor:
        # Bounded, since an artist's strokes, and padding, may lie far outside a narrow spread.
        return ((self._with_log_sizes(strokes) - self.centre) / self.spread).clamp(-10, 10)
