"""The trained models of a MODELS folder, loaded when first needed."""

import os
import threading
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from ..errors import UsageError
from ..pipeline.devices import choose_device
from ..training.checkpoint import model_path
from ..training.trained import Trained, load_model
from ..training.vae import Vae


class _SharedVae(Vae):
    """Two models look at each canvas, and encoding it takes longer than either of them."""

    _latest: tuple[np.ndarray, np.ndarray] | None = None

    def encode(self, images: np.ndarray) -> np.ndarray:
        latest = self._latest
        if latest is None or not np.array_equal(latest[0], images):
            latest = self._latest = images.copy(), super().encode(images)
        return latest[1].copy()


class Models:
    """May be shared between threads."""

    def __init__(self, folder: str | os.PathLike[str] | None, device: str = "auto") -> None:
        self.folder = None if folder is None else Path(folder).expanduser()
        self._device = choose_device(device)
        self._loaded: dict[str, Trained] = {}
        self._vaes: dict[str, Vae] = {}
        self._lock = threading.Lock()

    def __contains__(self, name: str) -> bool:
        return self.folder is not None and model_path(self.folder, name).is_file()

    def __getitem__(self, name: str) -> Trained:
        if name in self._loaded:
            return self._loaded[name]
        if self.folder is None:
            raise UsageError(
                f"this needs the {name} model: run `impasto train {name} DATASET -o MODELS`, "
                "then pass --models MODELS"
            )
        with self._lock:
            model = load_model(self.folder, name, self._device)
            if (vae := model.card.vae) is not None and name != "region":  # which sees no canvas
                if not find_spec("diffusers"):
                    raise UsageError("diffusers is missing: install Impasto with its [train] extra")
                if vae not in self._vaes:
                    self._vaes[vae] = _SharedVae(vae, self._device)
                    self._vaes[vae].encode(np.zeros((1, 8, 8, 3), np.uint8))  # loads it, under the lock
                model = replace(model, given_vae=self._vaes[vae])
            return self._loaded.setdefault(name, model)
