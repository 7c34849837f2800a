"""Builds each guide's network from its files, and says plainly when a file is not what it should be."""

import contextlib
import pickle
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from timm.data.constants import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD

from ..attention import Dino, HubTransformer, TimmTransformer, Transformer
from ..errors import UsageError
from ..hub import Source
from ..normals.depth import DepthNormals
from ..normals.dsine import Dsine
from ..segmentation.bisenet import PaperParser
from .guide_settings import DINO


def load_attention(source: Source, query: str, device: str) -> Transformer:
    with _loading(source, "an attention model"):
        if source.path.is_dir():
            return HubTransformer(*_from_transformers(source.path, "AutoModel"), query, device)
        name = source.name.removeprefix("timm/")
        return (Dino if name == DINO else TimmTransformer)(name, source.path, query, device)


def load_bisenet(source: Source, device: str) -> PaperParser:
    with _loading(source, "BiSeNet's weights"):
        return PaperParser(read_checkpoint(source.path), device)


def load_normals(source: Source, code: Source | None, device: str) -> Callable[[np.ndarray], np.ndarray]:
    """DSINE if there is `code` for it, or else a depth model."""
    with _loading(source, "DSINE's weights" if code else "a depth model"):
        if code:
            return Dsine(code.path, read_checkpoint(source.path), device)
        return DepthNormals(*_from_transformers(source.path, "AutoModelForDepthEstimation"), device)


def read_checkpoint(path: Path) -> dict[str, torch.Tensor]:
    """The tensors of a PyTorch or safetensors file. Nothing in the file is ever run."""
    try:
        saved = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise ValueError("it is not a checkpoint of plain tensors") from None
    return {name.removeprefix("module."): tensor for name, tensor in saved.get("model", saved).items()}


def _from_transformers(folder: Path, kind: str) -> tuple[Any, Any]:
    """A model, and its image processor."""
    try:
        import transformers
    except ImportError:
        raise UsageError("transformers is missing: install Impasto with its [transformers] extra") from None
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    local: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
    model, report = getattr(transformers, kind).from_pretrained(
        folder, attn_implementation="eager", dtype=torch.float32, output_loading_info=True, **local
    )
    # transformers fills gaps with random numbers. A pooler comes after everything that is read.
    if missing := sorted(name for name in report["missing_keys"] if "pooler" not in name):
        raise ValueError(f"it has no weights for {missing[0]}")
    if (folder / "preprocessor_config.json").is_file():
        return model, transformers.AutoImageProcessor.from_pretrained(folder, **local)
    side = getattr(getattr(model.config, "backbone_config", None) or model.config, "image_size", 384)
    imagenet: dict[str, Any] = {"image_mean": IMAGENET_DEFAULT_MEAN, "image_std": IMAGENET_DEFAULT_STD}
    return model, transformers.DPTImageProcessor(size={"height": side, "width": side}, **imagenet)


@contextlib.contextmanager
def _loading(source: Source, role: str) -> Iterator[None]:
    try:
        yield
    except (UsageError, torch.OutOfMemoryError):
        raise
    except Exception as error:  # each library and format reports a wrong file in its own way
        cause = " ".join(str(error).split())[:160] or type(error).__name__
        name = source.name if source.commit else source.path
        raise UsageError(f"cannot load {name} as {role}: {cause}") from error
