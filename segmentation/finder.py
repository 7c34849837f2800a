"""Finds every face in a painting: detectors propose windows, and Face Mesh confirms each one.

Face Mesh will fit a face to an apple or a fold of cloth, and be sure of it. So a doubtful face needs
more: a mesh that stays put when fitted again, and a close-up that looks like a face to DINO.
"""

import itertools
from collections.abc import Iterator

import cv2
import numpy as np
from PIL import Image, ImageFilter, ImageOps

from .exemplars import Exemplars
from .face import CROP_SIDE, Face
from .graphs import Detection, Graphs, Window

INPUT_SIDE = 192  # of the mesh network and the far detector
MESH_MARGIN = 1.5  # the mesh was trained on windows this much larger than the face
MAX_FACES = 32
SMALL_FACE = 0.1  # of the longer side; beside a face this small there may be others, smaller still
ORNAMENT = 0.22  # of the largest face; anything smaller is a medal or a miniature, not a sitter
TILE, CROWD_TILE = 0.4, 0.2  # of the longer side

FAIR_DETECTION, SURE_DETECTION, SURE_MESH = 0.5, 0.8, 0.9
MAX_MOVEMENT = 0.04  # the landmarks' mean shift between two fits, in face sizes
# DINO's likeness to a face is under 0.15 for things and about 0.2 for animals. The detector adds its own.
MIN_LIKENESS, COMPANION_LIKENESS, DETECTOR_WEIGHT = 0.33, 0.45, 0.25
SKETCH_SIDE, SKETCH_BLUR = 512, 2

OUTER_EYE_CORNERS = [33, 263]


def find_faces(graphs: Graphs, exemplars: Exemplars, image: np.ndarray) -> list[Face]:
    """The faces in a uint8 [H, W, 3] image, largest first."""
    search = _Search(graphs, exemplars, image)
    search.overall()
    if search.largest() < SMALL_FACE * search.whole.side:
        search.by_tiles(TILE)
        if len(search.faces) > 2:
            search.by_tiles(CROWD_TILE)
    if not search.faces:
        # A face that fills the picture needs a margin, and only the pose detector knows profiles.
        wide = search.whole._replace(side=1.8 * search.whole.side)
        search.confirm(search.detect("near", wide) + search.detect("pose", search.whole))
    if search.faces:
        return search.sitters()
    toned = _toned(image)
    search = _Search(graphs, exemplars, toned)
    search.overall()
    return [face.cropped((0, 0, *toned.shape[1::-1]), image.shape[1::-1]) for face in search.sitters()]


def _toned(image: np.ndarray) -> np.ndarray:
    """A drawing made readable: hatching blurred into shade, at full contrast, in flesh tones."""
    scale = min(1, SKETCH_SIDE / max(image.shape[:2]))
    width, height = (
        max(1, round(n * scale)) for n in image.shape[1::-1]
    )  # a strip must not round to nothing
    grey = Image.fromarray(image).convert("L").resize((width, height))
    grey = ImageOps.autocontrast(grey.filter(ImageFilter.GaussianBlur(SKETCH_BLUR)), cutoff=1)
    return np.asarray(ImageOps.colorize(grey, black=(20, 10, 5), white=(235, 195, 170)))


class _Search:
    def __init__(self, graphs: Graphs, exemplars: Exemplars, image: np.ndarray) -> None:
        self.graphs, self.exemplars = graphs, exemplars
        self.faces: dict[Face, float] = {}  # each with its likeness
        self.whole = Window(image.shape[1] / 2, image.shape[0] / 2, max(image.shape[:2]))
        # Windows are sampled without filtering, which would turn cracked paint into noise.
        self.levels = [np.ascontiguousarray(image)]
        while max(self.levels[-1].shape[:2]) >= 2 * INPUT_SIDE and min(self.levels[-1].shape[:2]) >= 2:
            half = cv2.resize(self.levels[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            self.levels.append(half)

    def overall(self) -> None:
        self.confirm(self.detect("near", self.whole) + self.detect("far", self.whole))

    def by_tiles(self, share: float) -> None:
        tiles = _tiles(self.levels[0].shape, share * self.whole.side)
        self.confirm([found for tile in tiles for found in self.detect("far", tile)])

    def largest(self) -> float:
        return max((face.size for face in self.faces), default=0)

    def is_portrait(self) -> bool:
        """Whether there is a large face, beside which a doubtful one is likelier a pattern in the cloth."""
        return self.largest() > 2 * SMALL_FACE * self.whole.side

    def sitters(self) -> list[Face]:
        best = max(self.faces.values(), default=0)
        needed = min(COMPANION_LIKENESS, best) if self.is_portrait() else 0
        faces = sorted(
            (face for face, likeness in self.faces.items() if likeness >= needed), key=lambda f: -f.size
        )
        return [face for face in faces if face.size >= ORNAMENT * faces[0].size]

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
        for score, head in sorted(detections, reverse=True):
            promising = score > FAIR_DETECTION
            if len(self.faces) == MAX_FACES or (self.is_portrait() and not promising) or self.taken(head):
                continue
            found = self.examine(score, head)
            if found is None and promising:  # a detector may see a face and still misjudge its tilt and size
                found = self.examine(score, Window(head.x, head.y, 1.3 * head.side))
            if found and not self.taken(_window_on(found[0])):
                self.faces[found[0]] = found[1]

    def examine(self, detection: float, head: Window) -> tuple[Face, float] | None:
        """The face in `head`, if any, and how like a face it is."""
        # The second fit, on a window that the first has centred, is the accurate one.
        rough, rough_score = self.mesh(head)
        face, score = self.mesh(_window_on(rough))
        if detection > SURE_DETECTION and min(rough_score, score) > SURE_MESH:
            return face, 1
        if score < 0.05:
            return None
        previous, _ = self.mesh(_window_on(face))
        face, score = self.mesh(_window_on(previous))
        movement = np.linalg.norm((face.points - previous.points)[:, :2], axis=1).mean() / face.size
        if score < SURE_MESH or movement > MAX_MOVEMENT:
            return None
        head = _window_on(face)
        likeness = self.exemplars.face_likeness(self.cut(head._replace(side=CROP_SIDE * head.side))[0])
        likeness += DETECTOR_WEIGHT * detection
        return (face, likeness) if likeness > MIN_LIKENESS else None

    def taken(self, head: Window) -> bool:
        return any(_same_head(head, _window_on(face)) for face in self.faces)


def _same_head(one: Window, other: Window) -> bool:
    return np.hypot(one.x - other.x, one.y - other.y) < 0.5 * max(one.side, other.side)


def _window_on(face: Face) -> Window:
    left, top, right, bottom = face.box
    dx, dy, _ = np.diff(face.points[OUTER_EYE_CORNERS], axis=0)[0]
    side = max(right - left, bottom - top, 1)
    return Window((left + right) / 2, (top + bottom) / 2, side, np.arctan2(dy, dx))


def _tiles(shape: tuple[int, ...], side: float) -> Iterator[Window]:
    """Squares that cover an image and overlap by a quarter or more."""
    centers = []
    for length in shape[:2]:
        slack = max(length - side, 0)
        centers.append(length / 2 + np.linspace(-slack, slack, int(np.ceil(slack / (0.76 * side))) + 1) / 2)
    return (Window(x, y, side) for y, x in itertools.product(*centers))
