"""The three guides of a portrait: regions, normals and attention.

PyTorch and MediaPipe load with `GuideModels`, so that a job's driver, which only prepares, starts quickly.
"""

import contextlib
import sys
from importlib.metadata import version
from typing import TYPE_CHECKING

import numpy as np

from ..errors import UsageError
from .guide_maps import GuideMaps
from .guide_settings import DINO, GuideSettings
from .guide_sources import DSINE_TERMS, find_sources, terms_marker, uses_dsine
from .system import require_opencv

if TYPE_CHECKING:
    from .guide_models import GuideModels

__all__ = ["GuideMaps", "GuideModels", "prepare_models"]


def prepare_models(settings: GuideSettings) -> dict[str, dict[str, str | None]]:
    """Describes the models for dataset.json, or raises `UsageError` unless each can be had and runs."""
    require_opencv()
    show_terms = uses_dsine(settings) and not terms_marker().exists()
    if show_terms:
        print(DSINE_TERMS, file=sys.stderr)
    sources = find_sources(settings)
    if (settings.guides, settings.attention_model, settings.normals_model) != ("open", DINO, None):
        _try_out(settings)
    if show_terms:
        with contextlib.suppress(OSError):  # a read-only home only means seeing the terms again
            terms_marker().parent.mkdir(parents=True, exist_ok=True)
            terms_marker().touch()
    mediapipe: dict[str, str | None] = {
        "name": "mediapipe",
        "revision": version("mediapipe"),
        "license": "Apache-2.0",
    }
    return {"faces": mediapipe} | {role: source.describe() for role, source in sources.items()}


def _try_out(settings: GuideSettings) -> None:
    """A model that loads and then fails on every portrait should stop the job before it starts."""
    from .guide_models import GuideModels

    models = GuideModels(settings)
    try:
        models.estimate([np.zeros((64, 96, 3), np.uint8)], [[]])
    except (RuntimeError, TypeError, AttributeError, IndexError, ValueError) as error:
        raise UsageError(
            f"the chosen guide models do not run: {' '.join(str(error).split())[:160]}"
        ) from error


def __getattr__(name: str) -> type:
    if name != "GuideModels":
        raise AttributeError(name)
    from .guide_models import GuideModels

    return GuideModels
