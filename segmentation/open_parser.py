"""Regions from permissively licensed parts: Face Mesh, pose, a person mask, DINO and colour."""

import cv2
import numpy as np

from .anatomy import (
    BACKGROUND,
    FACE,
    HAT,
    KINDS,
    Anatomy,
    anatomy_of,
    anatomy_without_mesh,
    nearest_head,
)
from .exemplars import Exemplars
from .face import Face
from .features import draw_features, name_ears
from .fusion import edge_smoother, fuse, resized
from .graphs import Graphs, Window
from .labels import Label

GRID = 128  # inference runs on about this many pixels squared, and borders are settled on twice as many
CLOSE_UP = 0.26  # of the longer side; a smaller face spans too few patches, and gets a view of its own
# The pose network wants the whole body, centred on the hips, even when most of it is out of the picture.
HIPS_BELOW, BODY_SIDE = 3.6, 10.5  # in face sizes
SHOULDERS = [11, 12]
SURE_POSE = 0.6
SURE_HEAD = 0.42  # no patch of a still life or a landscape is this like a face
SPECK, HOLE = 0.008, 0.2  # in face sizes squared
NECK_REACH = 0.9  # in face sizes from the middle of the head
MIDDLE_GREY = 0.42


class OpenParser:
    def __init__(self, graphs: Graphs, exemplars: Exemplars) -> None:
        self.graphs, self.exemplars = graphs, exemplars

    def __call__(self, target: np.ndarray, faces: list[Face], features: np.ndarray) -> np.ndarray:
        """Labels [H, W] for a uint8 [H, W, 3] target, given its faces, largest first, and DINO's features."""
        regions = self._parse(target, faces, features, bodies=len(faces))
        for face in faces:
            # A view decides on a hat for its first face alone.
            if face is not faces[0] or face.size < CLOSE_UP * max(regions.shape):
                self._look_closer(regions, target, face, faces)
        _drop_loose_necks(regions, faces)
        for face in reversed(faces):
            draw_features(regions, face)
        return regions

    def _look_closer(self, regions: np.ndarray, target: np.ndarray, face: Face, faces: list[Face]) -> None:
        left, top, right, bottom = box = face.head_square(target.shape)
        view, known = target[top:bottom, left:right], regions[top:bottom, left:right]
        heads = [one.cropped(box, known.shape) for one in sorted(faces, key=lambda other: other is not face)]
        heads = heads[:1] + [head for head in heads[1:] if head.overlaps(known.shape)]
        close = self._parse(view, heads, self.exemplars.describe([view])[0], bodies=1)
        own = nearest_head(heads, known.shape) == 0
        # The wide view keeps the last word on clothing against background, which would show a seam here.
        np.copyto(known, close, where=own & (np.maximum(known, close) >= HAT))

    def _parse(self, view: np.ndarray, faces: list[Face], features: np.ndarray, bodies: int) -> np.ndarray:
        """The coarse labels of one view, in which the first `bodies` faces have their bodies looked for."""
        height, width = view.shape[:2]
        size = tuple(max(8, round(GRID * n / np.sqrt(height * width))) for n in (width, height))
        sharp = _brightened(cv2.resize(view, (2 * size[0], 2 * size[1]), interpolation=cv2.INTER_AREA))
        image = cv2.resize(sharp, size, interpolation=cv2.INTER_AREA)
        heads = [face.cropped((0, 0, width, height), size) for face in faces]
        seen = self._see_sitters(sharp, heads, bodies) if heads else self._see_figure(sharp, features)
        if seen is None:
            return np.zeros((height, width), np.uint8)
        person, anatomy = seen
        belief = fuse(image, person, features, self.exemplars.vectors, anatomy)
        if heads:
            _drop_strays(belief, anatomy.skin, heads[-1].size ** 2)
        regions = _most_likely(belief, sharp, (width, height))
        name_ears(regions, faces)
        return regions

    def _see_sitters(self, sharp: np.ndarray, heads: list[Face], bodies: int) -> tuple[np.ndarray, Anatomy]:
        poses = [self._pose(sharp, head.center[0], head.center[1], head.size) for head in heads[:bodies]]
        person = self._person(sharp, [pose[1] for pose in poses if pose])
        shoulders = poses[0][0][SHOULDERS, :2].mean(0) / 2 if poses[0] else None
        return person, anatomy_of(heads, shoulders, person.shape)

    def _see_figure(self, sharp: np.ndarray, features: np.ndarray) -> tuple[np.ndarray, Anatomy] | None:
        """A person without a mesh, if any. The person mask alone would find one in every still life."""
        found, pose = max(self.graphs.detect(sharp, "pose"), default=None), None
        if found and found.score > SURE_POSE:
            pose = self._pose(sharp, found.head.x / 2, found.head.y / 2, 0.3 * found.head.side)
        shows_head = (features @ self.exemplars.vectors[FACE]).max() > SURE_HEAD
        if pose is None and not shows_head:
            return None
        person = self._person(sharp, [pose[1]] if pose else [])
        return person, anatomy_without_mesh(shows_head, person.shape)

    def _pose(
        self, sharp: np.ndarray, x: float, y: float, size: float
    ) -> tuple[np.ndarray, np.ndarray] | None:
        """The body under a head whose place and size are given on the grid, at half of `sharp`'s scale."""
        return self.graphs.body(sharp, Window(2 * x, 2 * (y + HIPS_BELOW * size), 2 * BODY_SIDE * size))

    def _person(self, sharp: np.ndarray, bodies: list[np.ndarray]) -> np.ndarray:
        """Log-odds on the grid. The selfie mask misses tall hats, and the pose masks miss wide ones."""
        masks = [self.graphs.selfie(sharp), *([np.max(bodies, 0)] if bodies else [])]
        small = resized(np.stack(masks), (len(sharp) // 2, sharp.shape[1] // 2))
        return np.log((small + 0.01) / (1.01 - small)).mean(0)


def _brightened(image: np.ndarray) -> np.ndarray:
    """Lifts a dark canvas toward middle grey, where the networks and the edge filter can see into it."""
    gamma = np.clip(np.log(MIDDLE_GREY) / np.log((image.mean() + 1) / 257), 0.55, 1)
    return cv2.LUT(image, np.rint(255 * np.linspace(0, 1, 256) ** gamma).astype(np.uint8))


def _drop_strays(belief: np.ndarray, skin: np.ndarray, face_area: float) -> None:
    """Rules out, in place, specks, small holes in the figure, and parts of a head that lie far from one."""
    best = belief.argmax(0)
    on_head = best >= HAT
    _, heads = cv2.connectedComponents(cv2.dilate(on_head.view(np.uint8), np.ones((5, 5))))  # across a choker
    belief[HAT:, on_head & ~np.isin(heads, heads[skin])] = 0
    for kind in range(KINDS):
        _, islands, stats, _ = cv2.connectedComponentsWithStats((best == kind).view(np.uint8))
        small = stats[:, cv2.CC_STAT_AREA] < (HOLE if kind == BACKGROUND else SPECK) * face_area
        small[0] = False
        if kind == BACKGROUND:
            small[np.concatenate([islands[0], islands[:, 0], islands[:, -1]])] = False
        belief[kind, small[islands]] = 0


def _drop_loose_necks(regions: np.ndarray, faces: list[Face]) -> None:
    """Skin-coloured patches that start far below every chin are hands or linen, and become clothing."""
    count, necks, stats, _ = cv2.connectedComponentsWithStats((regions == Label.NECK).view(np.uint8))
    for index in range(1, count):
        left, top, width, height, _ = stats[index]
        nearest = (np.clip(face.center, (left, top), (left + width, top + height)) for face in faces)
        if all(
            np.hypot(*(p - face.center)) > NECK_REACH * face.size
            for p, face in zip(nearest, faces, strict=True)
        ):
            regions[necks == index] = Label.CLOTHING


def _most_likely(belief: np.ndarray, sharp: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Labels at `size`, with borders moved onto the edges of `sharp`."""
    kinds = np.unique(belief.argmax(0))
    planes = edge_smoother(sharp)(resized(belief[kinds], sharp.shape[:2]))
    regions, best = np.zeros(size[::-1], np.uint8), np.zeros(size[::-1], np.uint8)
    for kind, plane in zip(kinds, planes, strict=True):  # a plane at a time, since a canvas may be huge
        score = cv2.resize(cv2.convertScaleAbs(plane, alpha=255), size, interpolation=cv2.INTER_LINEAR)
        regions[score > best] = kind
        np.maximum(best, score, out=best)
    return regions
