"""A cache of VAE latents: a safetensors file a sample, in a folder for each dataset, VAE and size."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from ..errors import UsageError
from .dataset import Dataset
from .record import to_json
from .squares import to_square
from .store import Store

FORMAT_VERSION = 1
DESCRIPTION = "cache.json"
_BATCH = 16  # canvases held at once


class Encoder(Protocol):
    digest: str  # changes whenever the latents would

    def encode(self, images: np.ndarray) -> np.ndarray:
        """uint8 [B,S,S,3] -> float [B,C,s,s]."""
        ...


def stages(num_strokes: int, count: int | None) -> np.ndarray:
    """`count` evenly spaced steps from the blank canvas to the finished one; None for every step."""
    if count is None:
        return np.arange(num_strokes + 1)
    return np.linspace(0, num_strokes, count).round().astype(np.int64)


class LatentCache:
    """The latents of each sample's target and of its canvases at `stages(N, canvases)`.

    A file's name holds its sample's checksums, so that a repainted sample is never taken for the old one,
    and a dataset that has moved or grown keeps what was encoded.
    """

    def __init__(
        self,
        dataset: Dataset,
        encoder: Encoder,
        size: int,
        canvases: int | None = 10,
        root: str | os.PathLike[str] | None = None,
    ) -> None:
        dataset.require_strokes()
        if canvases is not None and canvases < 2:
            raise UsageError("a latent cache needs at least 2 canvases a portrait: blank and finished")
        self.dataset, self.encoder, self.size, self.canvases = dataset, encoder, size, canvases
        self.description = {
            "format_version": FORMAT_VERSION,
            "settings": dataset.description["settings"],
            "tip": dataset.tip_digest,
            "vae": encoder.digest,
            "size": size,
            "canvases": canvases,
        }
        if root is None:
            root = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "impasto", "latents")
        name = hashlib.sha256(json.dumps(self.description, sort_keys=True).encode()).hexdigest()[:16]
        self.folder = Path(root).expanduser().absolute() / name
        self._blanks: dict[bytes, np.ndarray] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"encoder": None}  # a loader's workers only read

    def missing(self, keys: Iterable[str] | None = None) -> list[str]:
        """The samples with no sound file yet."""
        return [key for key in (self.dataset.keys if keys is None else keys) if not self._holds(key)]

    def fill(self, keys: Iterable[str] | None = None) -> None:
        """Encodes `keys`, by default all that are missing. Several processes may fill one cache."""
        store = Store(self.folder)
        if not store.exists(DESCRIPTION):
            store.write(
                DESCRIPTION, to_json({"dataset": self.dataset.store.url, **self.description}).encode()
            )
        for key in self.missing() if keys is None else keys:
            target = self.encoder.encode(to_square(self.dataset[key].target, self.size)[None])[0]
            tensors = {"target": target, "canvases": np.concatenate(list(self._encode_canvases(key)))}
            tensors = {name: np.ascontiguousarray(value, np.float16) for name, value in tensors.items()}
            store.write(self._name(key), save(tensors, {"format_version": str(FORMAT_VERSION)}))

    def read(self, key: str, indices: Sequence[int] | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """float32 [n,C,s,s] for the canvases at these places in `stages`, and [C,s,s] for the target."""
        try:
            with safe_open(self.folder / self._name(key), "np") as file:
                rows = file.get_slice("canvases")
                found = {index: rows[index : index + 1] for index in set(map(int, indices))}
                canvases = np.concatenate([found[index] for index in indices], dtype=np.float32)
                return canvases, file.get_tensor("target").astype(np.float32)
        except (FileNotFoundError, SafetensorError) as error:
            raise UsageError(f"{self.folder} has no latents of {key}: fill the cache first") from error

    def _encode_canvases(self, key: str) -> Iterator[np.ndarray]:
        painting = self.dataset.painting(key)
        easel, steps = painting.easel(), stages(len(painting.strokes), self.canvases)
        blank = to_square(easel.image_after(0), self.size)
        if (pixels := hashlib.sha256(blank.tobytes()).digest()) not in self._blanks:
            self._blanks = {pixels: self.encoder.encode(blank[None])}  # as a rule, the same for all
        yield self._blanks[pixels]
        for start in range(1, len(steps), _BATCH):
            images = [to_square(easel.image_after(step), self.size) for step in steps[start : start + _BATCH]]
            yield self.encoder.encode(np.stack(images))

    def _name(self, key: str) -> str:
        return f"{key}.{self.dataset.checksum(key, 'json', 'strokes.npy', 'target.png')}.safetensors"

    def _holds(self, key: str) -> bool:
        try:
            with safe_open(self.folder / self._name(key), "np"):
                return True
        except (FileNotFoundError, SafetensorError):
            return False
