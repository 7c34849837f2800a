"""The models that one worker holds, and a batch's way through them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import cv2
import numpy as np

from ..attention import Patches, Transformer
from ..normals import local_variance
from ..normals.relief import relief_normals
from ..segmentation.exemplars import Exemplars
from ..segmentation.face import Face
from ..segmentation.finder import find_faces
from ..segmentation.graphs import Graphs, mesh_triangles
from ..segmentation.open_parser import OpenParser
from .devices import usable_cores
from .guide_maps import GuideMaps
from .guide_networks import load_attention, load_bisenet, load_normals
from .guide_settings import GuideSettings
from .guide_sources import find_sources

_MOST_THREADS = 6  # each holds 80 MB of MediaPipe's networks, and Python's lock for a sixth of its time


class GuideModels:
    """`find_faces` may be called from any number of threads, and `estimate` from one at a time."""

    def __init__(self, settings: GuideSettings, device: str = "cpu") -> None:
        cv2.setNumThreads(1)  # the job's parallelism is its workers
        sources = find_sources(settings)
        self._graphs = Graphs()
        # Regions and reliefs are the CPU's work, which a GPU would otherwise wait for one by one.
        self._map: Callable[..., Iterable[Any]] = (
            map if device == "cpu" else ThreadPoolExecutor(min(usable_cores(), _MOST_THREADS)).map
        )
        self._attention = self._dino = load_attention(sources["attention"], settings.attention_query, device)
        if sources["features"] != sources["attention"]:
            self._dino = load_attention(sources["features"], "center", device)
        self._exemplars = Exemplars(self._dino.features)
        self._open_parser = OpenParser(self._graphs, self._exemplars)
        self._bisenet = self._normals = None
        if "segmentation" in sources:
            self._bisenet = load_bisenet(sources["segmentation"], device)
        if "normals" in sources:
            self._normals = load_normals(sources["normals"], sources.get("normals_code"), device)

    def find_faces(self, image: np.ndarray) -> list[Face]:
        """The faces in a uint8 [H, W, 3] image, largest first."""
        return find_faces(self._graphs, self._exemplars, image)

    def estimate(
        self,
        targets: Sequence[np.ndarray],
        faces: Sequence[Sequence[Face]],
        own_maps: Sequence[Mapping[str, np.ndarray]] | None = None,
    ) -> list[GuideMaps]:
        """The maps of uint8 [H, W, 3] targets, given each one's faces and any from `read_own_maps`."""
        known = [dict(own) for own in own_maps or [{}] * len(targets)]
        sitters = [[f for f in found if f.overlaps(t.shape)] for t, found in zip(targets, faces, strict=True)]
        seen: dict[int, Patches] = {}

        wanted = [i for i, maps in enumerate(known) if "regions" not in maps]
        if self._bisenet:
            labelled = self._bisenet([targets[i] for i in wanted], [sitters[i] for i in wanted])
        else:
            seen = _look(self._dino, targets, wanted)
            labelled = self._map(
                lambda i: self._open_parser(targets[i], sitters[i], seen[i].features), wanted
            )
        for i, regions in zip(wanted, labelled, strict=True):
            known[i]["regions"] = regions

        if self._attention is not self._dino:  # by default, one pass of DINO serves both guides
            seen = {}
        wanted = [i for i, maps in enumerate(known) if "attention" not in maps]
        seen |= _look(self._attention, targets, [i for i in wanted if i not in seen])
        for i in wanted:
            known[i]["attention"] = seen[i].attention

        for target, maps in zip(targets, known, strict=True):
            if self._normals and "normals" not in maps:
                maps["normals"] = self._normals(target)
        return list(self._map(_completed, targets, sitters, known))


def _completed(target: np.ndarray, faces: list[Face], maps: dict[str, np.ndarray]) -> GuideMaps:
    if "normals" not in maps:
        meshes = [face.points[mesh_triangles()] for face in reversed(faces)]
        maps["normals"] = relief_normals(target, maps["regions"] > 0, meshes)
    return GuideMaps(**maps, variance=local_variance(maps["normals"], max(target.shape[:2])))


def _look(model: Transformer, targets: Sequence[np.ndarray], indices: list[int]) -> dict[int, Patches]:
    return dict(zip(indices, model([targets[i] for i in indices]), strict=True))
