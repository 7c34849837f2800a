"""MediaPipe's networks, one small graph each. This is the only module that imports MediaPipe.

The ready-made solutions chain a detector to a landmark network, and keep state between frames.
These graphs hold no state, and the landmark networks look wherever the caller points them.
"""

import contextlib
import functools
import os
import sys
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from google.protobuf import text_format
from mediapipe.framework import calculator_pb2
from mediapipe.framework.formats import rect_pb2
from mediapipe.python.solution_base import SolutionBase
from mediapipe.python.solutions.face_mesh_connections import FACEMESH_TESSELATION

_DETECTOR = """
    output_stream: "detections"
    node { calculator: "%s" input_stream: "IMAGE:image" output_stream: "DETECTIONS:detections" }"""
_MESH = """
    input_stream: "window"  input_side_packet: "irises"
    output_stream: "landmarks"  output_stream: "facelandmarkcpu__face_presence_score"
    node {
        calculator: "FaceLandmarkCpu"  input_stream: "IMAGE:image"  input_stream: "ROI:window"
        input_side_packet: "WITH_ATTENTION:irises"  output_stream: "LANDMARKS:landmarks"
    }"""
_SELFIE = """
    input_side_packet: "model"  output_stream: "mask"
    node {
        calculator: "SelfieSegmentationCpu"  input_stream: "IMAGE:image"
        input_side_packet: "MODEL_SELECTION:model"  output_stream: "SEGMENTATION_MASK:mask"
    }"""
_POSE = """
    input_stream: "window"  input_side_packet: "model"  input_side_packet: "segment"
    output_stream: "landmarks"  output_stream: "mask"
    node {
        calculator: "PoseLandmarkByRoiCpu"  input_stream: "IMAGE:image"  input_stream: "ROI:window"
        input_side_packet: "MODEL_COMPLEXITY:model"  input_side_packet: "ENABLE_SEGMENTATION:segment"
        output_stream: "LANDMARKS:landmarks"  output_stream: "SEGMENTATION_MASK:mask_image"
    }
    node {
        calculator: "FromImageCalculator"  input_stream: "IMAGE:mask_image" output_stream: "IMAGE_CPU:mask"
    }"""

# The graphs pass weak answers on, so that callers can weigh one network's word against another's.
_MIN_DETECTION = 0.25
_DETECTORS = {
    "near": (
        "FaceDetectionShortRangeCpu",
        "facedetectionshortrangecpu__facedetectionshortrange__facedetection",
    ),
    "far": ("FaceDetectionFullRangeCpu", "facedetectionfullrangecpu__facedetectionfullrange__facedetection"),
    "pose": ("PoseDetectionCpu", "posedetectioncpu"),
}


class Window(NamedTuple):
    """A square of an image, by its centre, in pixels, turned clockwise by `angle` radians."""

    x: float
    y: float
    side: float
    angle: float = 0.0

    def matrix(self, pixels: int) -> np.ndarray:
        """The 2x3 map to the image from a picture of this window that is `pixels` wide."""
        cos, sin = np.cos(self.angle), np.sin(self.angle)
        turn = np.array([[cos, -sin], [sin, cos]]) * self.side / pixels
        return np.column_stack([turn, (self.x, self.y) - turn.sum(1) * pixels / 2])


class Detection(NamedTuple):
    score: float
    head: Window  # the box around the features, turned upright


class Graphs:
    """Runs the networks in the calling thread. Every image is contiguous uint8 [H, W, 3] RGB."""

    def __init__(self) -> None:
        self._detectors = {
            kind: _start(
                _DETECTOR % graph,
                options={f"{prefix}__TensorsToDetectionsCalculator.min_score_thresh": _MIN_DETECTION},
            )
            for kind, (graph, prefix) in _DETECTORS.items()
        }
        self._mesh = _start(
            _MESH, {"irises": True}, {"facelandmarkcpu__ThresholdingCalculator.threshold": -1}
        )
        self._selfie = _start(_SELFIE, {"model": 0})
        self._pose = _start(_POSE, {"model": 1, "segment": True})

    def detect(self, image: np.ndarray, kind: str) -> list[Detection]:
        """Heads, by the detector of `near` faces, of `far` faces or of `pose`s, which sees profiles."""
        size = np.array(image.shape[1::-1])
        found = []
        for detection in _run(self._detectors[kind], image).detections or []:
            box = detection.location_data.relative_bounding_box
            first, second = ((p.x, p.y) * size for p in detection.location_data.relative_keypoints[:2])
            dx, dy = second - first  # from eye to eye; for a pose, from the hips to above the head
            angle = np.arctan2(dx, -dy) if kind == "pose" else np.arctan2(dy, dx)
            x, y = (box.xmin + box.width / 2, box.ymin + box.height / 2) * size
            found.append(Detection(detection.score[0], Window(x, y, box.width * size[0], angle)))
        return found

    def mesh(self, image: np.ndarray) -> tuple[np.ndarray, float]:
        """The 478 landmarks of the upright face in a square image, and the probability of there being one."""
        result = _run(self._mesh, image, Window(len(image) / 2, len(image) / 2, len(image)))
        return _pixels(result.landmarks, image), result.facelandmarkcpu__face_presence_score

    def selfie(self, image: np.ndarray) -> np.ndarray:
        """Each pixel's probability of being part of a person."""
        return _run(self._selfie, image).mask.copy()

    def pose(self, image: np.ndarray, window: Window) -> tuple[np.ndarray, np.ndarray] | None:
        """The 33 landmarks and the mask of the body that fills `window`, hips at its centre, if any."""
        result = _run(self._pose, image, window)
        return None if result.landmarks is None else (_pixels(result.landmarks, image), result.mask.copy())


@functools.cache
def mesh_triangles() -> np.ndarray:
    """Landmark numbers [T, 3] of the mesh's triangles, which MediaPipe lists only as edges."""
    linked = np.zeros((468, 468), bool)
    linked[tuple(np.sort(list(FACEMESH_TESSELATION)).T)] = True
    return np.array(
        [(a, b, c) for a, b in np.argwhere(linked) for c in np.flatnonzero(linked[a] & linked[b])]
    )


def _pixels(landmarks: Any, image: np.ndarray) -> np.ndarray:
    height, width = image.shape[:2]
    points = np.array([(point.x, point.y, point.z) for point in landmarks.landmark], np.float32)
    return points * np.array([width, height, width], np.float32)


def _start(nodes: str, inputs: dict | None = None, options: dict | None = None) -> SolutionBase:
    text = 'input_stream: "image"  executor { type: "ApplicationThreadExecutor" }' + nodes
    config = text_format.Parse(text, calculator_pb2.CalculatorGraphConfig())  # pyright: ignore[reportAttributeAccessIssue]
    with _silenced_stderr():
        graph = SolutionBase(graph_config=config, side_inputs=inputs, calculator_params=options)
        # A graph opens its network, and chatters about it, when it first runs.
        _run(graph, np.zeros((8, 8, 3), np.uint8), Window(4, 4, 8) if '"window"' in nodes else None)
    return graph


def _run(graph: SolutionBase, image: np.ndarray, window: Window | None = None) -> Any:
    streams: dict[str, Any] = {"image": image}
    if window:
        height, width = image.shape[:2]
        streams["window"] = rect_pb2.NormalizedRect(  # pyright: ignore[reportAttributeAccessIssue]
            x_center=window.x / width,
            y_center=window.y / height,
            width=window.side / width,
            height=window.side / height,
            rotation=window.angle,
        )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "SymbolDatabase.GetPrototype")
        return graph.process(streams)


@contextlib.contextmanager
def _silenced_stderr() -> Iterator[None]:
    """MediaPipe logs from C++, where no setting reaches. Its errors still arrive as exceptions."""
    sys.stderr.flush()
    saved = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
