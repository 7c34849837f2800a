"""BiSeNet face parsing (Yu et al. 2018), laid out to load zllrunning's CelebAMask-HQ checkpoint."""

from collections import OrderedDict
from collections.abc import Mapping

import numpy as np
import timm
import torch
from PIL import Image
from timm.data.constants import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn
from torch.nn.functional import interpolate

from .face import Face
from .features import draw_features, fill_mesh, name_ears
from .labels import Label

SIDE = 512
GPU_BATCH = 16

# The checkpoint's classes, which are not in CelebAMask-HQ's order. The face's parts come from the mesh.
CLASSES = {
    "background": Label.BACKGROUND,
    **dict.fromkeys(("skin", "l_brow", "r_brow", "l_eye", "r_eye", "glasses"), Label.FACE),
    "l_ear": Label.LEFT_EAR,
    "r_ear": Label.RIGHT_EAR,
    "earring": Label.CLOTHING,
    **dict.fromkeys(("nose", "mouth", "u_lip", "l_lip"), Label.FACE),
    "neck": Label.NECK,
    "necklace": Label.NECK,
    "cloth": Label.CLOTHING,
    "hair": Label.HAIR,
    "hat": Label.HAT,
}
TRAINING_HEADS = ("conv_out16.", "conv_out32.")


def _layer(inputs: int, outputs: int, kernel: int) -> nn.Module:
    conv = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False)
    return nn.Sequential(OrderedDict(conv=conv, bn=nn.BatchNorm2d(outputs), relu=nn.ReLU()))


def _pooled(x: Tensor) -> Tensor:
    return x.mean((2, 3), keepdim=True)


class _Refinement(nn.Module):
    """Reweights channels by their own global average."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.conv = _layer(inputs, 128, 3)
        self.conv_atten, self.bn_atten = nn.Conv2d(128, 128, 1, bias=False), nn.BatchNorm2d(128)

    def forward(self, x: Tensor) -> Tensor:
        x = self.conv(x)
        return x * self.bn_atten(self.conv_atten(_pooled(x))).sigmoid()


class _Context(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.resnet = timm.create_model("resnet18", features_only=True, out_indices=(2, 3, 4))
        self.conv_avg = _layer(512, 128, 1)
        self.arm32, self.conv_head32 = _Refinement(512), _layer(128, 128, 3)
        self.arm16, self.conv_head16 = _Refinement(256), _layer(128, 128, 3)

    def forward(self, pixels: Tensor) -> Tensor:
        at8, at16, at32 = self.resnet(pixels)
        x = self.conv_head32(interpolate(self.arm32(at32) + self.conv_avg(_pooled(at32)), at16.shape[2:]))
        x = self.conv_head16(interpolate(self.arm16(at16) + x, at8.shape[2:]))
        return torch.cat([at8, x], 1)  # [B, 256, H/8, W/8]


class _Fusion(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.convblk = _layer(256, 256, 1)
        self.conv1, self.conv2 = nn.Conv2d(256, 64, 1, bias=False), nn.Conv2d(64, 256, 1, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        x = self.convblk(x)
        return x + x * self.conv2(self.conv1(_pooled(x)).relu()).sigmoid()


class BiSeNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.cp, self.ffm = _Context(), _Fusion()
        classify = nn.Conv2d(256, len(CLASSES), 1, bias=False)
        self.conv_out = nn.Sequential(OrderedDict(conv=_layer(256, 256, 3), conv_out=classify))

    def forward(self, pixels: Tensor) -> Tensor:
        """Normalised pixels [B, 3, H, W] -> class scores [B, 19, H, W]."""
        scores = self.conv_out(self.ffm(self.cp(pixels)))
        return interpolate(scores, pixels.shape[2:], mode="bilinear", align_corners=True)


class PaperParser:
    """The regions of PaintCopilot section 4.2: BiSeNet's large ones under Face Mesh's polygons."""

    def __init__(self, weights: Mapping[str, Tensor], device: str = "cpu") -> None:
        self.device = torch.device(device)
        self.network = BiSeNet()
        self.network.load_state_dict({k: v for k, v in weights.items() if not k.startswith(TRAINING_HEADS)})
        self.network.eval().to(device)

    @torch.inference_mode()
    def scores(self, targets: list[np.ndarray]) -> Tensor:
        """Class scores [B, 19, 512, 512] for uint8 [H, W, 3] targets."""
        squares = [
            Image.fromarray(target).resize((SIDE, SIDE), Image.Resampling.BILINEAR) for target in targets
        ]
        pixels = (np.array(squares) / 255 - IMAGENET_DEFAULT_MEAN) / IMAGENET_DEFAULT_STD
        return self.network(torch.from_numpy(pixels).to(self.device, torch.float32).permute(0, 3, 1, 2))

    def __call__(self, targets: list[np.ndarray], faces: list[list[Face]]) -> list[np.ndarray]:
        """Labels [H, W] for each target."""
        step = 1 if self.device.type == "cpu" else GPU_BATCH
        batches = (targets[start : start + step] for start in range(0, len(targets), step))
        classes = (one for batch in batches for one in self.scores(batch).argmax(1).byte().cpu().numpy())
        return [_regions(*each) for each in zip(classes, targets, faces, strict=True)]


def _regions(classes: np.ndarray, target: np.ndarray, faces: list[Face]) -> np.ndarray:
    labels = Image.fromarray(np.array(list(CLASSES.values()), np.uint8)[classes])
    regions = np.array(labels.resize(target.shape[1::-1], Image.Resampling.NEAREST))
    name_ears(regions, faces)  # the network was trained on mirrored images, and mixes its sides up
    for face in reversed(faces):
        fill_mesh(regions, face, Label.FACE)
        draw_features(regions, face)
    return regions
