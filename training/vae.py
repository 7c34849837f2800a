"""Stable Diffusion's VAE, between 8-bit pictures and scaled latents."""

import hashlib
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ..errors import UsageError
from .hub import pretrained

DEFAULT_VAE = "stabilityai/sd-vae-ft-mse"
_REVISIONS = {DEFAULT_VAE: "31f26fdeee1355a5c34592e401dd41e45d25a493"}
_FILES = ("config.json", "diffusion_pytorch_model.safetensors")
CHANNELS, STRIDE = 4, 8  # of a latent; pixels to one of its cells
_PIXELS_AT_ONCE = 4 * 512 * 512


def fast_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware has it. Emulated, it is far slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


class Vae:
    """`name` is a folder or a repository in diffusers' layout. The network loads on first use."""

    def __init__(self, name: str = DEFAULT_VAE, device: torch.device | str = "cpu") -> None:
        self.device = torch.device(device)
        folder = Path(name).expanduser()
        if folder.is_dir():
            self.name, self._files = str(folder.resolve()), [folder / file for file in _FILES]
            if not all(file.is_file() for file in self._files):
                raise UsageError(f"{name} is not a VAE: it needs {' and '.join(_FILES)}")
        else:
            self.name, self._files = name, [pretrained(name, _REVISIONS.get(name), file) for file in _FILES]
        total = hashlib.sha256()
        for path in self._files:
            with path.open("rb") as file:
                hashlib.file_digest(file, lambda: total)
        self.digest = total.hexdigest()

    @torch.inference_mode()
    def encode(self, images: np.ndarray) -> np.ndarray:
        """uint8 [B,S,S,3] -> float32 [B,4,S/8,S/8], the posterior's mean."""
        network, latents = self._network, []
        for part in torch.tensor(images).split(max(1, _PIXELS_AT_ONCE // images.shape[1] ** 2)):
            pixels = (part.to(self.device).permute(0, 3, 1, 2) / 127.5 - 1).to(network.dtype)
            latents.append(network.encode(pixels).latent_dist.mean.float().cpu())
        return (torch.cat(latents) * network.config.scaling_factor).numpy()

    @torch.inference_mode()
    def decode(self, latents: np.ndarray) -> np.ndarray:
        """float [B,4,s,s] -> uint8 [B,8s,8s,3]."""
        network, images = self._network, []
        for part in torch.tensor(latents).split(max(1, _PIXELS_AT_ONCE // (STRIDE * latents.shape[-1]) ** 2)):
            pixels = network.decode((part / network.config.scaling_factor).to(self.device, network.dtype))
            images.append(((pixels.sample.float() + 1) * 127.5).round().clamp(0, 255).byte().cpu())
        return torch.cat(images).permute(0, 2, 3, 1).contiguous().numpy()

    @cached_property
    def _network(self) -> Any:
        from diffusers.models.autoencoders.autoencoder_kl import AutoencoderKL

        try:
            network: Any = AutoencoderKL.from_pretrained(
                self._files[0].parent, torch_dtype=fast_dtype(self.device), use_safetensors=True
            )
        except (OSError, ValueError, RuntimeError) as error:
            raise UsageError(f"cannot load the VAE {self.name}: {str(error).splitlines()[0]}") from error
        config = network.config
        if (config.latent_channels, 2 ** (len(config.block_out_channels) - 1)) != (CHANNELS, STRIDE):
            raise UsageError(f"{self.name} must give latents of {CHANNELS} channels at 1/{STRIDE} scale")
        return network.to(self.device).eval()
