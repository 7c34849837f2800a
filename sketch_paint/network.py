"""The paper's line drawings: the generator of Chan, Durand and Isola (2022), from a local checkpoint."""

import os
import pickle

import cv2
import numpy as np
import torch
from torch import nn

from ..errors import UsageError

_MAX_SIDE = 768  # it was trained on small pictures, and needs 1 kB a pixel
_STRIDE = 4


def _mirrored(inputs: int, outputs: int, size: int) -> list[nn.Module]:
    return [nn.ReflectionPad2d(size // 2), nn.Conv2d(inputs, outputs, size)]


def _activated(*layers: nn.Module) -> list[nn.Module]:
    return [*layers, nn.InstanceNorm2d(int(layers[-1].out_channels)), nn.ReLU()]  # pyright: ignore[reportArgumentType]


class _Residual(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        first, second = _mirrored(256, 256, 3), _mirrored(256, 256, 3)
        self.conv_block = nn.Sequential(*_activated(*first), *second, nn.InstanceNorm2d(256))

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return features + self.conv_block(features)


def generator() -> nn.Sequential:
    """RGB from 0 to 1 to the paper's lightness. The parts are named as in the published checkpoints."""
    parts = [
        _activated(*_mirrored(3, 64, 7)),
        [layer for n in (64, 128) for layer in _activated(nn.Conv2d(n, 2 * n, 3, 2, 1))],
        [_Residual() for _ in range(3)],
        [layer for n in (128, 64) for layer in _activated(nn.ConvTranspose2d(2 * n, n, 3, 2, 1, 1))],
        [*_mirrored(64, 1, 7), nn.Sigmoid()],
    ]
    network = nn.Sequential()
    for number, layers in enumerate(parts):
        network.add_module(f"model{number}", nn.Sequential(*layers))
    return network


class LineNetwork:
    def __init__(self, checkpoint: str | os.PathLike[str], device: str = "cpu") -> None:
        self._network, self._device = generator(), device
        try:
            self._network.load_state_dict(torch.load(checkpoint, "cpu", weights_only=True))
        except (RuntimeError, TypeError, EOFError, LookupError, pickle.UnpicklingError) as error:
            raise UsageError(
                f"{checkpoint} is not a checkpoint of Chan et al.'s line drawing network"
            ) from error
        self._network.eval().to(device)

    @torch.inference_mode()
    def __call__(self, image: np.ndarray) -> np.ndarray:
        """A uint8 [H,W,3] picture's lines as float32 [H,W] ink, from 0 to 1."""
        height, width, _ = image.shape
        scale = min(1, _MAX_SIDE / max(height, width))
        size = [_STRIDE * max(2, round(side * scale / _STRIDE)) for side in (width, height)]
        pixels = torch.from_numpy(cv2.resize(image, size, interpolation=cv2.INTER_AREA)).to(self._device)
        lightness = self._network(pixels.permute(2, 0, 1)[None] / 255)[0, 0]
        return cv2.resize(1 - lightness.cpu().numpy(), (width, height))
