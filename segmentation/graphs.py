"""MediaPipe's networks, one small graph each. This is the only module that imports MediaPipe.

The ready-made solutions chain a detector to a landmark network, and keep state between frames.
These graphs hold no state, and the landmark networks look wherever the caller points them.
"""

import contextlib
import functools
import os
import sys
import threading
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


def _detector(graph: str, prefix: str) -> tuple[str, dict, dict]:
    return (
        _DETECTOR % graph,
        {},
        {f"{graph.lower()}__{prefix}TensorsToDetectionsCalculator.min_score_thresh": 0.25},
    )


# Nodes, side inputs and options. The thresholds let weak answers through, for callers to weigh.
_GRAPHS = {
    "near": _detector("FaceDetectionShortRangeCpu", "facedetectionshortrange__facedetection__"),
    "far": _detector("FaceDetectionFullRangeCpu", "facedetectionfullrange__facedetection__"),
    "pose": _detector("PoseDetectionCpu", ""),
    "mesh": (_MESH, {"irises": True}, {"facelandmarkcpu__ThresholdingCalculator.threshold": -1}),
    "selfie": (_SELFIE, {"model": 0}, {}),
    "body": (_POSE, {"model": 1, "segment": True}, {}),
}
_STDERR_LOCK = threading.Lock()

warnings.filterwarnings("ignore", "SymbolDatabase.GetPrototype")  # MediaPipe's own call, on every result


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


class Graphs(threading.local):
    """Runs the networks in the calling thread, which gets its own copy of each on first use.

    Every image is contiguous uint8 [H, W, 3] RGB.
    """

    def __init__(self) -> None:
        self._started: dict[str, SolutionBase] = {}

    def _run(self, name: str, image: np.ndarray, window: Window | None = None) -> Any:
        # A graph that has failed once fails for ever, so it is kept only if it answers.
        graph = self._started.pop(name, None)
        # It opens its network, and chatters about that, when it first runs.
        with contextlib.nullcontext() if graph else _silenced_stderr():
            graph = graph or _build(name)
            result = _process(graph, image, window)
        self._started[name] = graph
        return result

    def detect(self, image: np.ndarray, kind: str) -> list[Detection]:
        """Heads, by the detector of `near` faces, of `far` faces or of `pose`s, which sees profiles."""
        size = np.array(image.shape[1::-1])
        found = []
        for detection in self._run(kind, image).detections or []:
            box = detection.location_data.relative_bounding_box
            first, second = detection.location_data.relative_keypoints[:2]
            # From eye to eye; for a pose, from the hips to above the head.
            dx, dy = size * (second.x - first.x, second.y - first.y)
            angle = np.arctan2(dx, -dy) if kind == "pose" else np.arctan2(dy, dx)
            x, y = (box.xmin + box.width / 2, box.ymin + box.height / 2) * size
            found.append(Detection(detection.score[0], Window(x, y, box.width * size[0], angle)))
        return found

    def mesh(self, image: np.ndarray) -> tuple[np.ndarray, float]:
        """The 478 landmarks of the upright face in a square image, and the probability of there being one."""
        result = self._run("mesh", image, Window(len(image) / 2, len(image) / 2, len(image)))
        return _pixels(result.landmarks, image), result.facelandmarkcpu__face_presence_score

    def selfie(self, image: np.ndarray) -> np.ndarray:
        """Each pixel's probability of being part of a person."""
        return self._run("selfie", image).mask.copy()

    def body(self, image: np.ndarray, window: Window) -> tuple[np.ndarray, np.ndarray] | None:
        """The 33 landmarks and the mask of the body that fills `window`, hips at its centre, if any."""
        result = self._run("body", image, window)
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


def _build(name: str) -> SolutionBase:
    nodes, inputs, options = _GRAPHS[name]
    text = 'input_stream: "image"  executor { type: "ApplicationThreadExecutor" }' + nodes
    config = text_format.Parse(text, calculator_pb2.CalculatorGraphConfig())  # pyright: ignore[reportAttributeAccessIssue]
    return SolutionBase(graph_config=config, side_inputs=inputs, calculator_params=options)


def _process(graph: SolutionBase, image: np.ndarray, window: Window | None) -> Any:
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
    return graph.process(streams)


@contextlib.contextmanager
def _silenced_stderr() -> Iterator[None]:
    """MediaPipe logs from C++, where no setting reaches. Its errors still arrive as exceptions."""
    with _STDERR_LOCK, open(os.devnull, "w") as nowhere:
        sys.stderr.flush()
        saved = os.dup(2)
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(saved, 2)
            os.close(saved)
