"""Finds every face in a painting: detectors propose windows, and Face Mesh confirms each one."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from .face import Face
from .graphs import Detection, Graphs, Window

MAX_SIDE = 2048  # more pixels would only serve faces too small to paint
MESH_SIDE = 192  # the mesh network's input
MESH_MARGIN = 1.5  # it was trained on windows this much larger than the face
MAX_FACES = 32
SMALL_FACE = 0.16  # of the longer side; beside a face this small there may be others, smaller still
OUTER_EYE_CORNERS = [33, 263]


def find_faces(graphs: Graphs, image: np.ndarray) -> list[Face]:
    """The faces in a uint8 [H, W, 3] image, largest first."""
    search = _Search(graphs, image)
    search.confirm(search.detect("near") + search.detect("far"))
    if search.largest() < SMALL_FACE:
        search.confirm([found for tile in _tiles(image.shape) for found in search.detect("far", tile)])
    if not search.faces:
        search.confirm(search.detect("pose"))
    return sorted(search.faces, key=lambda face: -face.size)


class _Search:
    def __init__(self, graphs: Graphs, image: np.ndarray) -> None:
        self.graphs = graphs
        self.height, self.width = image.shape[:2]
        self.faces: list[Face] = []
        # MediaPipe samples without filtering, which turns cracked paint into noise.
        self.levels = [np.ascontiguousarray(image)]
        while min(self.levels[-1].shape[:2]) >= MESH_SIDE:
            self.levels.append(
                cv2.resize(self.levels[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            )

    def largest(self) -> float:
        return max((face.size for face in self.faces), default=0) / max(self.height, self.width)

    def level(self, side: float) -> tuple[np.ndarray, int]:
        """The smallest copy in which `side` pixels still fill a network's input, and its reduction."""
        index = int(np.clip(np.log2(side / MESH_SIDE), 0, len(self.levels) - 1))
        return self.levels[index], 2**index

    def detect(self, kind: str, tile: tuple[int, int, int, int] | None = None) -> list[Detection]:
        left, top, right, bottom = tile or (0, 0, self.width, self.height)
        level, step = self.level(max(right - left, bottom - top))
        left, top = left // step, top // step
        pixels = np.ascontiguousarray(level[top : bottom // step, left : right // step])
        return [
            replace(
                d,
                head=Window(
                    (left + d.head.x) * step, (top + d.head.y) * step, d.head.side * step, d.head.angle
                ),
            )
            for d in self.graphs.detect(pixels, kind)
        ]

    def mesh(self, head: Window) -> tuple[Face, float]:
        side = head.side * MESH_MARGIN
        level, step = self.level(side)
        points, score = self.graphs.mesh(level, Window(head.x / step, head.y / step, side / step, head.angle))
        return Face(points * step), score

    def confirm(self, detections: list[Detection]) -> None:
        for detection in sorted(detections, key=lambda found: -found.score):
            if len(self.faces) == MAX_FACES or self.taken(detection.head):
                continue
            first, _ = self.mesh(detection.head)
            face, score = self.mesh(_window_on(first))
            if detection.score > 0.5 and score > 0.5 and not self.taken(_window_on(face)):
                self.faces.append(face)

    def taken(self, head: Window) -> bool:
        others = map(_window_on, self.faces)
        return any(np.hypot(head.x - o.x, head.y - o.y) < 0.5 * max(head.side, o.side) for o in others)


def _window_on(face: Face) -> Window:
    left, top, right, bottom = face.box
    dx, dy, _ = np.diff(face.points[OUTER_EYE_CORNERS], axis=0)[0]
    return Window(
        (left + right) / 2, (top + bottom) / 2, max(right - left, bottom - top, 1), np.arctan2(dy, dx)
    )


def _tiles(shape: tuple[int, ...]) -> Iterator[tuple[int, int, int, int]]:
    """Overlapping squares, each 0.4 of the longer side."""
    side = 0.4 * max(shape[:2])
    starts = [
        np.linspace(0, max(n - side, 0), int(np.ceil(max(n - side, 0) / (0.76 * side))) + 1)
        for n in shape[:2]
    ]
    for top, left in itertools.product(*starts):
        yield int(left), int(top), int(left + side) + 1, int(top + side) + 1
