"""The three guides of a portrait: regions, normals and attention."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from ..attention import Dino
from ..normals import local_variance
from ..normals.relief import relief_normals
from ..segmentation.face import Face
from ..segmentation.finder import find_faces
from ..segmentation.graphs import Graphs, mesh_triangles
from ..segmentation.open_parser import OpenParser
from .guide_hub import hub_file
from .guide_settings import DINO, GuideSettings

DINO_REVISION = "10e440b8a34dfd657a90f2fcaa988c6b6a2f0da4"


@dataclass(frozen=True)
class GuideMaps:
    regions: np.ndarray  # uint8 [H, W] labels, at the target's size
    normals: np.ndarray  # float32 [h, w, 3] unit vectors
    variance: np.ndarray  # float32 [h, w], of the normals over 8x8 pixels of the target
    attention: np.ndarray  # float32 in 0..1, at any size


def prepare_models(settings: GuideSettings) -> dict[str, dict[str, Any]]:
    """Makes sure that every model can be had, and describes them for dataset.json."""
    hub_file(f"timm/{DINO}", "model.safetensors", DINO_REVISION)
    return {"attention": {"name": f"timm/{DINO}", "revision": DINO_REVISION, "license": "Apache-2.0"}}


class GuideModels:
    def __init__(self, settings: GuideSettings, device: str = "cpu") -> None:
        cv2.setNumThreads(1)
        self.graphs = Graphs()
        weights = hub_file(f"timm/{DINO}", "model.safetensors", DINO_REVISION)
        self.dino = Dino(DINO, weights, settings.attention_query, device)
        self.parser = OpenParser(self.graphs, lambda images: [seen.features for seen in self.dino(images)])

    def find_faces(self, image: np.ndarray) -> list[Face]:
        return find_faces(self.graphs, image)

    def estimate(
        self, targets: list[np.ndarray], faces: list[list[Face]], own_maps: list[dict] | None = None
    ) -> list[GuideMaps]:
        maps = []
        for target, sitters, patches in zip(targets, faces, self.dino(targets), strict=True):
            sitters = [face for face in sitters if face.overlaps(target.shape)]
            regions = self.parser(target, sitters, patches.features)
            normals = relief_normals(target, regions > 0, [face.points[mesh_triangles()] for face in sitters])
            maps.append(
                GuideMaps(regions, normals, local_variance(normals, max(regions.shape)), patches.attention)
            )
        return maps
