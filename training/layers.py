"""What the three networks share: a Transformer block, sinusoids, and their face to the trainer."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..shards import Dataset

Batch = dict[str, Tensor]
_SHORT = 256  # tokens


class Network(nn.Module):
    def forward(self, batch: Batch, progress: float) -> dict[str, Tensor]:
        """ "loss", and any parts of it worth a curve. `progress` runs from 0 to 1 over training."""
        raise NotImplementedError

    def observe(self, dataset: Dataset, keys: list[str]) -> None:
        """Notes the training portraits' statistics. They are saved with the weights, baselines included."""
        raise NotImplementedError


class Block(nn.Module):
    """Pre-norm attention and MLP. If `adaptive`, a condition scales and shifts both norms (AdaLN)."""

    def __init__(self, width: int, heads: int, mlp_ratio: int, adaptive: bool = False) -> None:
        super().__init__()
        self.heads = heads
        self.norms = nn.ModuleList(nn.LayerNorm(width, elementwise_affine=not adaptive) for _ in range(2))
        self.qkv, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.mlp = mlp(width, mlp_ratio * width, width)
        self.modulation = zeroed(nn.Linear(width, 4 * width)) if adaptive else None

    def forward(
        self,
        x: Tensor,  # [B,T,D]
        condition: Tensor | None = None,  # [B,D]
        visible: Tensor | None = None,  # bool [B,T]: the tokens that may be attended to
        causal: bool = False,
    ) -> Tensor:
        modulation = self.modulation(condition)[:, None].chunk(4, -1) if self.modulation else None

        def norm(index: int, x: Tensor) -> Tensor:
            x = self.norms[index](x)
            return torch.addcmul(modulation[index], x, 1 + modulation[2 + index]) if modulation else x

        q, k, v = self.qkv(norm(0, x)).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)  # [B,H,T,d]
        attended = attention(q, k, v, None if visible is None else visible[:, None, None], causal)
        x = x + self.out(attended.transpose(1, 2).flatten(2))
        return x + self.mlp(norm(1, x))


def attention(q: Tensor, k: Tensor, v: Tensor, visible: Tensor | None, causal: bool) -> Tensor:
    """Written out for short sequences on a CPU, where the fused kernel's bfloat16 gradient is very slow."""
    length = q.shape[-2]
    if not q.is_cpu or length > _SHORT:
        return functional.scaled_dot_product_attention(q, k, v, visible, is_causal=causal)
    scores = (q * q.shape[-1] ** -0.5) @ k.mT
    if causal:
        scores = scores + scores.new_full((length, length), -math.inf).triu(1)
    if visible is not None:
        scores = scores + torch.where(visible, 0, -math.inf).to(scores.dtype)
    return scores.softmax(-1) @ v


def mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.GELU(), nn.Linear(hidden, outputs))


def zeroed(layer: nn.Linear) -> nn.Linear:
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


def sinusoids(positions: Tensor, width: int, slowest: float = 100.0) -> Tensor:
    """[...] -> [...,width], at frequencies from 1 down to 1/`slowest` radians a unit."""
    frequencies = torch.linspace(0, -math.log(slowest), width // 2, device=positions.device).exp()
    angles = positions[..., None] * frequencies
    return torch.cat([angles.sin(), angles.cos()], -1)
