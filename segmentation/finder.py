"""Finds every face in a painting: detectors propose windows, and Face Mesh confirms each one.

Face Mesh will fit a face to an apple or a fold of cloth, and be sure of it. So a doubtful face
needs more: a mesh that stays put when fitted again, and detectors that agree on a closer look.
"""

import itertools
from collections.abc import Iterator

import cv2
import numpy as np

from .face import Face
from .graphs import Detection, Graphs, Window

INPUT_SIDE = 192  # of the mesh network and the far detector
MESH_MARGIN = 1.5  # the mesh was trained on windows this much larger than the face
MAX_FACES = 32
SMALL_FACE = 0.1  # of the longer side; beside a face this small there may be others, smaller still
ORNAMENT = 0.22  # of the largest face; anything smaller is a medal or a miniature, not a sitter
TILE = 0.4  # of the longer side

SURE_DETECTION, SURE_MESH = 0.75, 0.9
CLOSER_LOOKS = (("near", 2.5), ("far", 4.0), ("pose", 5.0))  # each detector's favourite view, in face sizes
# Votes are the first detection's score plus those three. Movement is the landmarks' mean shift between two
# fits, in face sizes. A picture holds far more small blobs than large ones, so small faces need more.
LARGE_VOTES, LARGE_MOVEMENT = 1.35, 0.05
SMALL_VOTES, SMALL_MOVEMENT = 1.6, 0.02

OUTER_EYE_CORNERS = [33, 263]


def find_faces(graphs: Graphs, image: np.ndarray) -> list[Face]:
    """The faces in a uint8 [H, W, 3] image, largest first."""
    search = _Search(graphs, image)
    whole = Window(image.shape[1] / 2, image.shape[0] / 2, max(image.shape[:2]))
    search.confirm(search.detect("near", whole) + search.detect("far", whole))
    if search.largest() < search.small:
        search.confirm([found for tile in _tiles(image.shape) for found in search.detect("far", tile)])
    if not search.faces:
        # A face that fills the picture needs a margin, and only the pose detector knows profiles.
        wide = Window(whole.x, whole.y, 1.8 * whole.side)
        search.confirm(search.detect("near", wide) + search.detect("pose", whole))
    sitters = [face for face in search.faces if face.size >= ORNAMENT * search.largest()]
    return sorted(sitters, key=lambda face: -face.size)


class _Search:
    def __init__(self, graphs: Graphs, image: np.ndarray) -> None:
        self.graphs = graphs
        self.faces: list[Face] = []
        self.small = SMALL_FACE * max(image.shape[:2])
        # Windows are sampled without filtering, which would turn cracked paint into noise.
        self.levels = [np.ascontiguousarray(image)]
        while max(self.levels[-1].shape[:2]) >= 2 * INPUT_SIDE and min(self.levels[-1].shape[:2]) >= 2:
            half = cv2.resize(self.levels[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            self.levels.append(half)

    def largest(self) -> float:
        return max((face.size for face in self.faces), default=0)

    def cut(self, window: Window) -> tuple[np.ndarray, np.ndarray]:
        """A window's pixels at the networks' size, and the 2x3 map from them to the image."""
        level = int(np.clip(np.log2(window.side / INPUT_SIDE) + 0.3, 0, len(self.levels) - 1))
        to_image = window.matrix(INPUT_SIDE)
        to_level = to_image / 2**level
        to_level[:, 2] += to_level[:, :2].sum(1) / 2 - 0.5  # OpenCV counts from pixel centres
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(self.levels[level], to_level, (INPUT_SIDE, INPUT_SIDE), flags=flags), to_image

    def detect(self, kind: str, window: Window) -> list[Detection]:
        pixels, to_image = self.cut(window)
        found = []
        for score, head in self.graphs.detect(pixels, kind):
            x, y = to_image @ (head.x, head.y, 1)
            side = max(head.side * window.side / INPUT_SIDE, 1)
            found.append(Detection(score, Window(x, y, side, head.angle + window.angle)))
        return found

    def mesh(self, head: Window) -> tuple[Face, float]:
        window = head._replace(side=head.side * MESH_MARGIN)
        pixels, to_image = self.cut(window)
        points, score = self.graphs.mesh(pixels)
        points[:, :2] = points[:, :2] @ to_image[:, :2].T + to_image[:, 2]
        points[:, 2] *= window.side / INPUT_SIDE
        return Face(points), score

    def confirm(self, detections: list[Detection]) -> None:
        for detection in sorted(detections, key=lambda found: -found.score):
            if len(self.faces) < MAX_FACES and not self.taken(detection.head):
                face = self.examine(detection)
                if face and not self.taken(_window_on(face)):
                    self.faces.append(face)

    def examine(self, detection: Detection) -> Face | None:
        # The second fit, on a window that the first has centred, is the accurate one.
        rough, rough_score = self.mesh(detection.head)
        face, score = self.mesh(_window_on(rough))
        if detection.score > SURE_DETECTION and min(rough_score, score) > SURE_MESH:
            return face
        if score < 0.05:
            return None
        for _ in range(2):
            previous = face
            face, score = self.mesh(_window_on(previous))
        movement = np.linalg.norm((face.points - previous.points)[:, :2], axis=1).mean() / face.size
        small = face.size < self.small
        if score < SURE_MESH or movement > (SMALL_MOVEMENT if small else LARGE_MOVEMENT):
            return None
        head, votes = _window_on(face), detection.score
        for kind, view in CLOSER_LOOKS:
            again = self.detect(kind, head._replace(side=view * head.side))
            votes += max((found.score for found in again if _same_head(found.head, head)), default=0)
            if votes > (SMALL_VOTES if small else LARGE_VOTES):
                return face
        return None

    def taken(self, head: Window) -> bool:
        return any(_same_head(head, _window_on(face)) for face in self.faces)


def _same_head(one: Window, other: Window) -> bool:
    return np.hypot(one.x - other.x, one.y - other.y) < 0.5 * max(one.side, other.side)


def _window_on(face: Face) -> Window:
    left, top, right, bottom = face.box
    dx, dy, _ = np.diff(face.points[OUTER_EYE_CORNERS], axis=0)[0]
    side = max(right - left, bottom - top, 1)
    return Window((left + right) / 2, (top + bottom) / 2, side, np.arctan2(dy, dx))


def _tiles(shape: tuple[int, ...]) -> Iterator[Window]:
    """Squares that cover an image and overlap by a quarter or more."""
    side = TILE * max(shape[:2])
    centers = []
    for length in shape[:2]:
        slack = max(length - side, 0)
        centers.append(length / 2 + np.linspace(-slack, slack, int(np.ceil(slack / (0.76 * side))) + 1) / 2)
    return (Window(x, y, side) for y, x in itertools.product(*centers))
