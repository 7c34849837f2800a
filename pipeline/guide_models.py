"""The models that one worker holds, and a batch's way through them."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from ..attention import Patches
from ..normals import local_variance
from ..normals.relief import relief_normals
from ..segmentation.face import Face
from ..segmentation.finder import find_faces
from ..segmentation.graphs import Graphs, mesh_triangles
from ..segmentation.open_parser import OpenParser
from .guide_maps import GuideMaps
from .guide_networks import load_attention, load_bisenet, load_normals
from .guide_settings import GuideSettings
from .guide_sources import find_sources


class GuideModels:
    """`find_faces` may be called from any number of threads, and `estimate` from one at a time."""

    def __init__(self, settings: GuideSettings, device: str = "cpu") -> None:
        cv2.setNumThreads(1)  # the job's parallelism is its workers
        sources = find_sources(settings)
        self._graphs = Graphs()
        self._attention = load_attention(sources["attention"], settings.attention_query, device)
        self._normals = None
        if "normals" in sources:
            self._normals = load_normals(sources["normals"], sources.get("normals_code"), device)
        # The open regions are tuned to DINO's features, whichever model gives the attention.
        self._one_pass = sources["segmentation"] == sources["attention"]
        if settings.guides == "paper":
            self._parser = load_bisenet(sources["segmentation"], device)
        else:
            dino = (
                self._attention
                if self._one_pass
                else load_attention(sources["segmentation"], "center", device)
            )
            self._parser = OpenParser(self._graphs, dino.features)

    def find_faces(self, image: np.ndarray) -> list[Face]:
        """The faces in a uint8 [H, W, 3] image, largest first."""
        return find_faces(self._graphs, image)

    def estimate(
        self,
        targets: Sequence[np.ndarray],
        faces: Sequence[Sequence[Face]],
        own_maps: Sequence[Mapping[str, np.ndarray]] | None = None,
    ) -> list[GuideMaps]:
        """The maps of uint8 [H, W, 3] targets, given each one's faces and any from `read_own_maps`."""
        known = [dict(own) for own in own_maps or [{}] * len(targets)]
        sitters = [[f for f in found if f.overlaps(t.shape)] for t, found in zip(targets, faces, strict=True)]
        unlabelled = [i for i, maps in enumerate(known) if "regions" not in maps]
        unseen = [
            i
            for i, maps in enumerate(known)
            if "attention" not in maps or (self._one_pass and i in unlabelled)
        ]
        seen = dict(zip(unseen, self._attention([targets[i] for i in unseen]), strict=True))
        for i, regions in zip(unlabelled, self._label(targets, sitters, seen, unlabelled), strict=True):
            known[i]["regions"] = regions
        for i, (target, maps) in enumerate(zip(targets, known, strict=True)):
            if "attention" not in maps:
                maps["attention"] = seen[i].attention
            if "normals" not in maps:
                maps["normals"] = self._find_normals(target, sitters[i], maps["regions"])
            maps["variance"] = local_variance(maps["normals"], max(target.shape[:2]))
        return [GuideMaps(**maps) for maps in known]

    def _label(
        self,
        targets: Sequence[np.ndarray],
        faces: list[list[Face]],
        seen: dict[int, Patches],
        chosen: list[int],
    ) -> list[np.ndarray]:
        batch = [targets[i] for i in chosen], [faces[i] for i in chosen]
        if self._one_pass and isinstance(self._parser, OpenParser):
            return self._parser(*batch, [seen[i].features for i in chosen])
        return self._parser(*batch)

    def _find_normals(self, target: np.ndarray, faces: list[Face], regions: np.ndarray) -> np.ndarray:
        if self._normals:
            return self._normals(target)
        return relief_normals(
            target, regions > 0, [face.points[mesh_triangles()] for face in reversed(faces)]
        )
