"""The Target Predictor (PaintCopilot 4.3.1): from a canvas's latent to the finished portrait's."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..shards import Dataset
from ..shards.squares import to_square
from .layers import Batch, Block, Network, sinusoids, zeroed
from .vae import CHANNELS, STRIDE

L1_WEIGHT, MSE_WEIGHT = 0.8, 0.2  # equation 1


@dataclass(frozen=True, kw_only=True)
class TargetConfig:
    size: int  # of a canvas, in pixels
    width: int
    depth: int
    heads: int
    mlp_ratio: int = 4
    patch: int = 2  # latent cells a side
    target_noise: float = 0.02
    shift: int = 0  # training pairs move by up to this many cells, which stretches a small dataset


class TargetPredictor(Network):
    positions: Tensor
    mean_portrait: Tensor

    def __init__(self, config: TargetConfig) -> None:
        super().__init__()
        self.config, width, values = config, config.width, CHANNELS * config.patch**2
        self.embed = nn.Linear(values, width)
        self.blocks = nn.ModuleList(Block(width, config.heads, config.mlp_ratio) for _ in range(config.depth))
        self.norm = nn.LayerNorm(width)
        self.head = zeroed(nn.Linear(width, values))  # so that training starts from the canvas itself

        cells = torch.arange(config.size // STRIDE // config.patch, dtype=torch.float32)
        positions = sinusoids(torch.cartesian_prod(cells, cells), width // 2).flatten(1)  # [T,D]: row, column
        self.register_buffer("positions", positions, persistent=False)
        self.register_buffer("mean_portrait", torch.zeros(config.size, config.size, 3, dtype=torch.uint8))

    def predict(self, canvas: Tensor) -> Tensor:
        """Latents [B,4,s,s] -> [B,4,s,s]: ẑ = z_c + Δz."""
        patches = functional.pixel_unshuffle(canvas, self.config.patch)  # [B,4p²,s/p,s/p]
        x = self.embed(patches.flatten(2).transpose(1, 2)) + self.positions  # [B,T,D]
        for block in self.blocks:
            x = block(x)
        residual = self.head(self.norm(x)).transpose(1, 2).reshape(patches.shape)
        return canvas + functional.pixel_shuffle(residual, self.config.patch)

    def forward(self, batch: Batch, progress: float) -> dict[str, Tensor]:
        canvas, target = batch["canvas"], batch["target"]
        if self.training:
            if self.config.shift:
                canvas, target = _shifted(torch.cat([canvas, target], 1), self.config.shift).chunk(2, 1)
            target = target + self.config.target_noise * torch.randn_like(target)
        error = self.predict(canvas).float() - target
        l1, mse = error.abs().mean(), error.square().mean()
        return {"loss": L1_WEIGHT * l1 + MSE_WEIGHT * mse, "l1": l1, "mse": mse}

    def observe(self, dataset: Dataset, keys: list[str]) -> None:
        total = sum(to_square(dataset[key].target, self.config.size).astype(np.float64) for key in keys)
        self.mean_portrait.copy_(torch.tensor(total / len(keys)).round())


def _shifted(latents: Tensor, reach: int) -> Tensor:
    """Moves each of [B,C,s,s] by its own offset. The outermost cells stay: they encode the picture's edge."""
    count, side, device = len(latents), latents.shape[-1], latents.device
    for dimension, shape in ((2, (count, 1, side, 1)), (3, (count, 1, 1, side))):
        offsets = torch.randint(-reach, reach + 1, (count, 1), device=device)
        cells = (torch.arange(side, device=device) + offsets).clamp(1, max(1, side - 2))
        cells[:, 0], cells[:, -1] = 0, side - 1
        latents = latents.take_along_dim(cells.view(shape), dimension)
    return latents
