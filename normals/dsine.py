"""Runs DSINE (Bae and Davison 2024) from its authors' code, which may not be redistributed."""

import builtins
from collections import OrderedDict
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np
import timm
import torch
from PIL import Image
from timm.data.constants import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torchvision.transforms.functional import normalize, to_tensor

from .field import fitted_size

MAX_SIDE = 768  # larger targets are reduced
STRIDE = 32
FIELD_OF_VIEW = np.radians(60)  # the authors' guess for an unknown camera

# The published checkpoint's experiment, exp001_cvpr2024.
ARCHITECTURE = SimpleNamespace(
    NNET_encoder_B=5,
    NNET_decoder_NF=2048,
    NNET_decoder_BN=False,
    NNET_decoder_down=8,
    NNET_learned_upsampling=True,
    NNET_output_dim=3,
    NNET_feature_dim=64,
    NNET_hidden_dim=64,
    NRN_prop_ps=5,
    NRN_num_iter_train=5,
    NRN_num_iter_test=5,
    NRN_ray_relu=True,
)


class Dsine:
    def __init__(self, code: Path, weights: Mapping[str, torch.Tensor], device: str = "cpu") -> None:
        self.device = device
        authors: Any = _import(code, "models.dsine.v02")
        # Their constructor sends its pixel grid to GPU 0. It is only read at an eighth of the image's size.
        grid = authors.get_pixel_coords(h=MAX_SIDE // 8, w=MAX_SIDE // 8).to(device)
        authors.get_pixel_coords = lambda h, w: SimpleNamespace(to=lambda _: grid)
        self.network = authors.DSINE_v02(ARCHITECTURE)
        self.network.load_state_dict(weights)
        self.network.eval().to(device)

    @torch.inference_mode()
    def __call__(self, target: np.ndarray) -> np.ndarray:
        """Normals for a uint8 [H, W, 3] target."""
        width, height = size = fitted_size(target.shape, MAX_SIDE)
        left, top = -width % STRIDE // 2, -height % STRIDE // 2
        padded = Image.new("RGB", (width + -width % STRIDE, height + -height % STRIDE))
        padded.paste(Image.fromarray(target).resize(size, Image.Resampling.LANCZOS), (left, top))
        pixels = normalize(to_tensor(padded), list(IMAGENET_DEFAULT_MEAN), list(IMAGENET_DEFAULT_STD))
        focal = max(size) / 2 / np.tan(FIELD_OF_VIEW / 2)
        camera = [[focal, 0, left + (width - 1) / 2], [0, focal, top + (height - 1) / 2], [0, 0, 1]]
        intrinsics = torch.tensor([camera], dtype=torch.float32, device=self.device)
        refined = self.network(pixels[None].to(self.device), intrins=intrinsics, mode="test")[-1]
        normals = refined[0, :, top : top + height, left : left + width].permute(1, 2, 0).cpu().numpy()
        # DSINE's point into the surface, with y down and z away, which reads as x left, y up, z toward us.
        return normals * np.array([-1, 1, 1], np.float32)


def _import(code: Path, name: str) -> ModuleType:
    """Loads one of the authors' modules without claiming the names `models` and `utils`."""

    def find(wanted: str, *rest: Any) -> Any:
        if wanted == "geffnet":
            return SimpleNamespace(create_model=_backbone)
        return (
            _import(code, wanted) if wanted.startswith(("models.", "utils.")) else __import__(wanted, *rest)
        )

    path = code.joinpath(*name.split(".")).with_suffix(".py")
    module = ModuleType(f"dsine.{name}")
    vars(module)["__builtins__"] = {**vars(builtins), "__import__": find}
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module


def _backbone(name: str, pretrained: bool) -> torch.nn.Module:
    """timm's EfficientNet in place of geffnet's, which would download weights only to overwrite them.

    DSINE picks features by counting layers, so `act1`, which timm has merged into `bn1`, keeps its place.
    """
    net: Any = timm.create_model(name.removesuffix("_ap"))
    stem = OrderedDict(conv_stem=net.conv_stem, bn1=net.bn1, act1=torch.nn.Identity())
    return torch.nn.Sequential(OrderedDict(stem, blocks=net.blocks, conv_head=net.conv_head, bn2=net.bn2))
