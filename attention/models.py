"""Vision transformers from timm and from transformers, loaded from local files."""

from pathlib import Path
from typing import Any

import timm
import torch

from ..errors import UsageError
from .transformer import Transformer

_NOT_PLAIN = "%s is not a plain vision transformer, so it cannot be the --attention-model"


class TimmTransformer(Transformer):
    def __init__(self, name: str, weights: Path, query: str = "center", device: str = "cpu") -> None:
        source = {"file": str(weights), "custom_load": False}
        try:
            model: Any = timm.create_model(name, True, pretrained_cfg_overlay=source, dynamic_img_size=True)
            last = model.blocks[-1]
            last.attn.attn_drop.register_forward_hook(self._keep_weights)
        except (TypeError, AttributeError) as error:
            raise UsageError(_NOT_PLAIN % name) from error
        # The fused kernel never forms the weights, and on a CPU it is also slower for so few tokens.
        for block in model.blocks if device == "cpu" else [last]:
            block.attn.fused_attn = False
        last.mlp = torch.nn.Identity()  # nothing after the last attention is read
        config = model.pretrained_cfg
        super().__init__(model, model.patch_embed.patch_size[0], config["mean"], config["std"], query, device)

    def _keep_weights(self, module: torch.nn.Module, inputs: tuple, weights: torch.Tensor) -> None:
        self._weights = weights

    def forward(self, pixels: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        tokens = self.model.forward_features(pixels)
        return self._weights, tokens


class Dino(TimmTransformer):
    """DINO ViT-S/16. Its features are the last layer's keys, which tell parts apart better than tokens do."""

    def __init__(self, name: str, weights: Path, query: str = "center", device: str = "cpu") -> None:
        super().__init__(name, weights, query, device)
        # Three times as fast where the CPU multiplies it natively, and this model's maps barely change.
        if device == "cpu" and torch.cpu._is_avx512_bf16_supported():
            self.dtype = torch.bfloat16
            self.model.to(self.dtype)
        self.model.blocks[-1].attn.k_norm.register_forward_hook(self._keep_keys)

    def _keep_keys(self, module: torch.nn.Module, inputs: tuple, keys: torch.Tensor) -> None:
        self._keys = keys  # [B, heads, T, C / heads]

    def forward(self, pixels: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        weights, _ = super().forward(pixels)
        return weights, self._keys.transpose(1, 2).flatten(2)


class HubTransformer(Transformer):
    """`model` is a transformers model loaded with eager attention, and `processor` its image processor."""

    def __init__(self, model: Any, processor: Any, query: str = "center", device: str = "cpu") -> None:
        name, model = model.config.model_type, getattr(model, "vision_model", model)
        patch = getattr(model.config, "patch_size", None)
        if (
            not isinstance(patch, int)
            or hasattr(model.config, "window_size")
            or hasattr(model.config, "mask_ratio")
        ):
            raise UsageError(_NOT_PLAIN % name)  # no patches, or patches in windows, or shuffled ones
        super().__init__(model, patch, processor.image_mean, processor.image_std, query, device)

    def forward(self, pixels: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        outputs = self.model(pixel_values=pixels, output_attentions=True, interpolate_pos_encoding=True)
        return outputs.attentions[-1], outputs.last_hidden_state
