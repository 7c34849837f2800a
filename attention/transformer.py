"""What every attention model shares: resizing, batching, and reading one query's weights."""

import threading
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from PIL import Image

from ..errors import UsageError

INPUT_SIDE = 224  # an image is resized to about this many pixels squared, keeping its shape
MAX_ASPECT = 4  # longer strips are squeezed
GPU_BATCH = 64


@dataclass(frozen=True)
class Patches:
    attention: np.ndarray  # float32 [rows, columns], mean of the heads, with a peak of 1
    features: np.ndarray  # float32 [rows, columns, C], unit vectors that describe each patch


class Transformer(ABC):
    """`query` is whose attention to report: the `center` patch's or the `class` token's."""

    def __init__(
        self, model: Any, patch: int, mean: Sequence[float], std: Sequence[float], query: str, device: str
    ) -> None:
        self.patch, self.query, self.device = patch, query, torch.device(device)
        self._lock = threading.Lock()  # hooks leave their results on the instance
        self.dtype = torch.float32
        self.model = model.eval().to(self.device, self.dtype)
        self.mean, self.std = (255 * torch.tensor(v, device=device).view(3, 1, 1) for v in (mean, std))

    @abstractmethod
    def forward(self, pixels: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The last layer's attention [B, heads, T, T] and features [B, T, C]. The patches come last."""

    def __call__(self, images: Sequence[np.ndarray]) -> list[Patches]:
        """Looks at uint8 [H, W, 3] images of any shapes."""
        by_grid = defaultdict(list)
        for index, image in enumerate(images):
            by_grid[self._grid(image)].append(index)
        # A batch gains nothing on a CPU, and would let an image's neighbours change its rounding.
        step = 1 if self.device.type == "cpu" else GPU_BATCH
        seen = {}
        for grid, indices in by_grid.items():
            for start in range(0, len(indices), step):
                batch = indices[start : start + step]
                seen.update(zip(batch, self._look([images[i] for i in batch], *grid), strict=True))
        return [seen[index] for index in range(len(images))]

    def features(self, images: Sequence[np.ndarray]) -> list[np.ndarray]:
        return [patches.features for patches in self(images)]

    def _grid(self, image: np.ndarray) -> tuple[int, int]:
        stretch = np.sqrt(np.clip(image.shape[0] / image.shape[1], 1 / MAX_ASPECT, MAX_ASPECT))
        return round(INPUT_SIDE / self.patch * stretch), round(INPUT_SIDE / self.patch / stretch)

    @torch.inference_mode()
    def _look(self, images: list[np.ndarray], rows: int, columns: int) -> list[Patches]:
        size = (columns * self.patch, rows * self.patch)
        resized = [
            np.asarray(Image.fromarray(image).resize(size, Image.Resampling.BICUBIC)) for image in images
        ]
        pixels = torch.from_numpy(np.stack(resized)).to(self.device).permute(0, 3, 1, 2)
        with self._lock:
            weights, tokens = self.forward(((pixels - self.mean) / self.std).to(self.dtype))
        first = tokens.shape[1] - rows * columns
        if self.query == "class" and first == 0:
            raise UsageError("the attention model has no class token: use --attention-query center")
        query = 0 if self.query == "class" else first + rows // 2 * columns + columns // 2
        attention = weights[:, :, query, first:].float().mean(1)
        attention = (attention / attention.amax(1, keepdim=True)).view(-1, rows, columns)
        features = torch.nn.functional.normalize(tokens[:, first:].float(), dim=2).unflatten(
            1, (rows, columns)
        )
        return [Patches(*pair) for pair in zip(attention.cpu().numpy(), features.cpu().numpy(), strict=True)]
