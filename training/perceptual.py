"""LPIPS (Zhang et al. 2018) on VGG-16, with torchvision's weights as timm keeps them on Hugging Face."""

import warnings
from pathlib import Path

import numpy as np
import torch
from safetensors import safe_open

from ..hub import hub_file

BACKBONE = (
    "timm/vgg16.tv_in1k",
    "model.safetensors",
    "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
    "BSD-3-Clause",
)
SMALLEST_SIDE = 16  # VGG halves a picture four times


def lpips_files() -> list[Path]:
    """The backbone's weights, downloaded if need be. LPIPS's own few come with its package."""
    return [hub_file(*BACKBONE).path]


class Lpips:
    """Raises UsageError if the weights cannot be had."""

    def __init__(self, device: torch.device | str = "cpu") -> None:
        [weights] = lpips_files()
        import lpips

        with warnings.catch_warnings(action="ignore"), torch.device("meta"):  # an old torchvision argument
            # Left to itself, it would fetch a pickled backbone and fill a classifier that it never uses.
            network = lpips.LPIPS(net="vgg", pretrained=False, pnet_rand=True, verbose=False)
        with safe_open(weights, "pt") as file:
            # net.slice2.5.weight is layer 5 of VGG's features.
            state = {
                f"net.{name}": file.get_tensor(f"features.{name.partition('.')[2]}")
                for name in network.net.state_dict()
            }
        state |= torch.load(f"{lpips.__path__[0]}/weights/v0.1/vgg.pth", "cpu", weights_only=True)
        network.load_state_dict(state, strict=False, assign=True)
        network.scaling_layer = lpips.ScalingLayer()
        self._network, self._device = network.to(device).eval(), device

    @torch.no_grad()
    def __call__(self, images: np.ndarray, target: np.ndarray) -> list[float | None]:
        """uint8 [B,H,W,3] and [H,W,3]. The target passes through the network once."""
        if min(target.shape[:2]) < SMALLEST_SIDE:
            return [None] * len(images)
        pixels = torch.tensor(np.concatenate([images, target[None]]), device=self._device)
        pixels = pixels.permute(0, 3, 1, 2) / 127.5 - 1
        return self._network(pixels[:-1], pixels[-1:]).flatten().tolist()
