"""Normals from the depth that a transformers model estimates."""

from typing import Any

import numpy as np
import torch
from PIL import Image
from scipy.ndimage import gaussian_filter

from .field import fitted_size, normals_from_height

MAX_SIDE = 512
RELIEF = (
    0.4  # from the farthest point to the nearest, in longer sides; relative depth has no scale of its own
)
METRIC_MODELS = ("depth_pro", "glpn", "prompt_depth_anything", "zoedepth")  # the others predict nearness


class DepthNormals:
    def __init__(self, model: Any, processor: Any, device: str = "cpu") -> None:
        self.model, self.processor, self.device = model.eval().to(device), processor, device
        config = model.config
        self.metric = (
            config.model_type in METRIC_MODELS or getattr(config, "depth_estimation_type", "") == "metric"
        )

    @torch.inference_mode()
    def __call__(self, target: np.ndarray) -> np.ndarray:
        """Normals for a uint8 [H, W, 3] target."""
        width, height = fitted_size(target.shape, MAX_SIDE)
        outputs = self.model(
            **self.processor(images=Image.fromarray(target), return_tensors="pt").to(self.device)
        )
        padded = {"source_sizes": [target.shape[:2]]} if self.model.config.model_type == "zoedepth" else {}
        (result,) = self.processor.post_process_depth_estimation(
            outputs, target_sizes=[(height, width)], **padded
        )
        depth = result["predicted_depth"].float().cpu().numpy().reshape(height, width)
        return normals_from_nearness(1 / np.maximum(depth, 1e-3) if self.metric else depth)


def normals_from_nearness(nearness: np.ndarray) -> np.ndarray:
    """`nearness` is [h, w] inverse depth, at any scale and offset."""
    low, high = np.percentile(nearness, [1, 99])
    height = (nearness - low) / max(high - low, 1e-30) * RELIEF * max(nearness.shape)
    return normals_from_height(gaussian_filter(height.astype(np.float32), 1))
