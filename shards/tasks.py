"""What the three models learn from: how many examples a portrait holds, and how to read some of them."""

from abc import ABC, abstractmethod

import numpy as np
from scipy import ndimage

from ..errors import UsageError
from .boxes import region_box, to_box
from .dataset import Dataset
from .latents import LatentCache, stages
from .squares import to_square

Examples = dict[str, np.ndarray]  # a row for each example
SOURCES = ("renderer", "frames")
_SAMPLES_REMEMBERED = 4096  # by the region task; 50 kB each


class Task(ABC):
    example_bytes: int  # roughly; sizes the shuffle buffer
    visit = 32  # examples read from a portrait at a time, which share the cost of opening and painting it

    def __init__(self, dataset: Dataset) -> None:
        dataset.require_strokes()
        self.dataset = dataset

    @abstractmethod
    def counts(self) -> list[int]:
        """The examples in each of the dataset's samples."""

    @abstractmethod
    def read(self, key: str, indices: np.ndarray) -> Examples:
        """The sample's examples at these rising indices."""


class _CanvasTask(Task):
    """Canvases are uint8 [size,size,3] or, given a cache, float32 latents [C,s,s].

    The renderer is the default source because it is the faster at every size; see benchmarks/loader.py.
    """

    def __init__(
        self,
        dataset: Dataset,
        size: int | None = None,
        latents: LatentCache | None = None,
        source: str = "renderer",
    ) -> None:
        super().__init__(dataset)
        if source not in SOURCES:
            raise UsageError(f"there is no source {source!r}; choose from {', '.join(SOURCES)}")
        if size is not None and size < 1:
            raise UsageError(f"the size must be at least 1 pixel, not {size}")
        if latents is not None and size not in (None, latents.size):
            raise UsageError(f"the latents are of {latents.size} px canvases, not {size} px")
        self.size = latents.size if latents else size or dataset.side
        self.latents, self.source = latents, source
        self.example_bytes = self.size**2 // 2 if latents else 3 * self.size**2
        if not latents and self.size <= 256:  # small canvases cost less than decoding their target
            self.visit *= 2

    def _pixels(self, key: str, steps: np.ndarray) -> np.ndarray:
        canvases = np.empty((len(steps), self.size, self.size, 3), np.uint8)
        if self.source == "frames":
            sample = self.dataset[key]
            for canvas, step in zip(canvases, steps, strict=True):
                canvas[:] = to_square(sample.canvas(int(step)), self.size)
            return canvases
        painting = self.dataset.painting(key)
        easel, (height, width) = painting.easel(self.size), painting.shape(self.size)
        canvases[:, height:] = canvases[:, :, width:] = 255
        for canvas, step in zip(canvases, steps, strict=True):
            canvas[:height, :width] = easel.image_after(step)
        return canvases


class TargetTask(_CanvasTask):
    """canvas, target, step: the canvas after `step` strokes, for steps 0 to N or a cache's stages."""

    def counts(self) -> list[int]:
        cached = self.latents and self.latents.canvases
        return [cached or count + 1 for count in self.dataset.column("num_strokes")]

    def read(self, key: str, indices: np.ndarray) -> Examples:
        sample = self.dataset[key]
        if self.latents:
            steps = stages(sample.info["num_strokes"], self.latents.canvases)[indices]
            canvases, target = self.latents.read(key, indices)
        else:
            steps, canvases, target = indices, self._pixels(key, indices), to_square(sample.target, self.size)
        return {"canvas": canvases, "target": np.broadcast_to(target, canvases.shape), "step": steps}


class StrokeTask(_CanvasTask):
    """canvas, history, length, next, step, canvas_step: `next` is stroke `step`, counted from 0.

    The first `length` rows of `history` are the strokes before it, oldest first. The canvas is the one after
    `canvas_step` strokes: `step` itself, or the last of a cache's stages that does not show the next stroke.
    """

    def __init__(
        self,
        dataset: Dataset,
        size: int | None = None,
        latents: LatentCache | None = None,
        source: str = "renderer",
        history: int = 50,
    ) -> None:
        super().__init__(dataset, size, latents, source)
        if history < 1:
            raise UsageError(f"the history must hold at least 1 stroke, not {history}")
        self.history = history
        self.example_bytes += 32 * history

    def counts(self) -> list[int]:
        return self.dataset.column("num_strokes")

    def read(self, key: str, indices: np.ndarray) -> Examples:
        strokes = self.dataset[key].strokes
        if self.latents:
            cached = stages(len(strokes), self.latents.canvases)
            places = np.searchsorted(cached, indices, side="right") - 1
            canvas_steps, canvases = cached[places], self.latents.read(key, places)[0]
        else:
            canvas_steps, canvases = indices, self._pixels(key, indices)
        lengths = np.minimum(indices, self.history)
        window = (indices - lengths)[:, None] + np.arange(self.history)
        return {
            "canvas": canvases,
            "history": strokes.take(window, axis=0, mode="clip") * (window < indices[:, None])[..., None],
            "length": lengths,
            "next": strokes[indices],
            "step": indices,
            "canvas_step": canvas_steps,
        }


class RegionTask(Task):
    """label, strokes, length, box: the first `length` rows are a region's strokes in its box, in order.

    A region of more than `max_strokes` strokes is thinned evenly, which keeps its run from large to small.
    """

    def __init__(self, dataset: Dataset, max_strokes: int = 128) -> None:
        super().__init__(dataset)
        if max_strokes < 1:
            raise UsageError(f"a region must hold at least 1 stroke, not {max_strokes}")
        self.max_strokes, self.example_bytes = max_strokes, 32 * max_strokes
        self._remembered: dict[str, Examples] = {}  # a sample's few regions cost a decoded map to find

    def counts(self) -> list[int]:
        return [sum(map(bool, counts)) for counts in self.dataset.column("label_counts")]

    def read(self, key: str, indices: np.ndarray) -> Examples:
        regions = self._remembered.get(key) or self.regions(key)
        if len(self._remembered) < _SAMPLES_REMEMBERED:
            self._remembered[key] = regions
        return {name: rows[indices] for name, rows in regions.items()}

    def regions(self, key: str) -> Examples:
        """All of a sample's examples."""
        sample, brush = self.dataset[key], self.dataset.brush.name
        labels = np.unique(sample.labels).astype(np.int64)
        pixels = ndimage.find_objects(sample.regions + 1, labels.max() + 1)
        local = np.zeros((len(labels), self.max_strokes, 8), np.float32)
        lengths, boxes = np.empty(len(labels), np.int64), np.empty((len(labels), 4), np.float32)
        for row, label in enumerate(labels):
            strokes = sample.strokes[sample.labels == label]
            lengths[row] = length = min(len(strokes), self.max_strokes)
            boxes[row] = region_box(strokes, pixels[label], max(sample.regions.shape), brush)
            local[row, :length] = to_box(
                strokes[np.arange(length) * len(strokes) // length], boxes[row], brush
            )
        return {"label": labels, "strokes": local, "length": lengths, "box": boxes}


TASKS: dict[str, type[Task]] = {"target": TargetTask, "stroke": StrokeTask, "region": RegionTask}
