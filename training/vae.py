"""Stable Diffusion's VAE, between 8-bit pictures and scaled latents."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from huggingface_hub.errors import HFValidationError

from ..errors import UsageError
from ..hub import digest, hub_file

DEFAULT_VAE = "stabilityai/sd-vae-ft-mse"
_REVISIONS = {DEFAULT_VAE: "31f26fdeee1355a5c34592e401dd41e45d25a493"}
_FILES = ("config.json", "diffusion_pytorch_model.safetensors")
CHANNELS, STRIDE = 4, 8  # of a latent; pixels to one of its cells
# A CPU is fastest on little at a time, since larger activations leave its caches and fault in new pages.
_PIXELS_AT_ONCE = {"cpu": 128 * 128, "cuda": 4 * 512 * 512}


def fast_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware has it. Emulated, it is far slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def vae_files(name: str = DEFAULT_VAE) -> list[Path]:
    """The configuration and the weights, downloaded if need be."""
    if (folder := Path(name).expanduser()).is_dir():
        if not all((folder / file).is_file() for file in _FILES):
            raise UsageError(f"{name} is not a VAE: it needs {' and '.join(_FILES)}")
        return [folder / file for file in _FILES]
    try:
        return [hub_file(name, file, _REVISIONS.get(name, "main"), None).path for file in _FILES]
    except HFValidationError:
        raise UsageError(f"{name} is neither a folder nor the name of a VAE") from None


class Vae:
    """`name` is a folder or a repository in diffusers' layout. The network loads on first use."""

    def __init__(self, name: str = DEFAULT_VAE, device: torch.device | str = "cpu") -> None:
        self.device = torch.device(device)
        folder, self._files = Path(name).expanduser(), vae_files(name)
        self.name = str(folder.resolve()) if folder.is_dir() else name
        self.digest = digest(self._files)

    @torch.inference_mode()
    def encode(self, images: np.ndarray) -> np.ndarray:
        """uint8 [B,S,S,3] -> float32 [B,4,S/8,S/8], the posterior's mean."""
        network, latents = self._network, []
        for part in torch.tensor(images).split(self._batch(images.shape[1])):
            pixels = (part.to(self.device).permute(0, 3, 1, 2) / 127.5 - 1).to(network.dtype)
            latents.append(network.encode(pixels).latent_dist.mean.float().cpu())
        return (torch.cat(latents) * network.config.scaling_factor).numpy()

    @torch.inference_mode()
    def decode(self, latents: np.ndarray) -> np.ndarray:
        """float [B,4,s,s] -> uint8 [B,8s,8s,3]."""
        network, images = self._network, []
        for part in torch.tensor(latents).split(self._batch(STRIDE * latents.shape[-1])):
            pixels = network.decode((part / network.config.scaling_factor).to(self.device, network.dtype))
            images.append(((pixels.sample.float() + 1) * 127.5).round().clamp(0, 255).byte().cpu())
        return torch.cat(images).permute(0, 2, 3, 1).contiguous().numpy()

    def _batch(self, size: int) -> int:
        return max(1, _PIXELS_AT_ONCE["cpu" if self.device.type == "cpu" else "cuda"] // size**2)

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
        return network.to(self.device, memory_format=torch.channels_last).eval()
