"""Encode one painted portrait as the members of a sample."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from .kinds import MEMBERS, STROKES
from .record import Record, storable, to_json

if TYPE_CHECKING:
    from ..renderer import Brush
    from ..sbr_optimizer import Fitted

NUM_LABELS = 15
DEFAULT_BUDGET = 2_990_000  # bytes of a sample under the default settings: 3 MB, less the tar's headers


class Maps(Protocol):
    @property
    def regions(self) -> np.ndarray: ...  # uint8 [H,W]

    @property
    def normals(self) -> np.ndarray: ...  # float [h,w,3], unit vectors

    @property
    def attention(self) -> np.ndarray: ...  # float [h,w], 0 to 1


def encode_sample(
    *,
    key: str,
    source: str,
    split: str,
    crop: Sequence[float],
    target: np.ndarray,  # uint8 [H,W,3]
    maps: Maps,
    fitted: "Fitted",
    brush: "Brush",
    metrics: Mapping[str, float | None],
    variant: int = 0,
    metadata: Mapping[str, Any] | None = None,
) -> Record:
    """The record of a painted portrait. `crop` is (left, top, right, bottom) in the source's pixels."""
    # Imported here so that reading a dataset loads neither torch nor Numba.
    from ..renderer import replay
    from .png import encode_animation, encode_png, repack

    height, width = target.shape[:2]
    strokes = np.ascontiguousarray(fitted.strokes, "<f4")
    labels = np.ascontiguousarray(fitted.labels, np.uint8)
    canvases, final = encode_animation(
        lambda: replay(strokes, brush, (height, width), fitted.background, fitted.color_space)
    )
    members = (
        npy(strokes),
        npy(labels),
        canvases,
        encode_png(target),
        encode_png(final),
        encode_png(maps.regions),
        encode_png(_bytes(maps.normals * 0.5 + 0.5)),
        encode_png(_bytes(maps.attention)),
    )
    info = {
        "key": key,
        "source": source,
        "split": split,
        "variant": variant,
        "brush": brush.name,
        "width": width,
        "height": height,
        "num_strokes": len(strokes),
        "background": [float(channel) for channel in fitted.background],
        "color_space": fitted.color_space,
    }
    counts = np.bincount(labels, minlength=NUM_LABELS).tolist()
    named = dict(zip(MEMBERS[STROKES][1:], members, strict=True))
    record = painted_record(info, crop, metrics, metadata, counts, named)
    # The rare sample over budget is worth slow packing. Larger settings have no budget, and stay fast.
    default = (brush.name, fitted.color_space) == ("tip", "srgb") and max(height, width) <= 512
    if default and len(strokes) <= 400 and sum(map(len, record.members.values())) > DEFAULT_BUDGET:
        packed = {name: repack(data) for name, data in named.items() if not name.endswith(".npy")}
        return replace(record, members={**record.members, **packed})
    return record


def painted_record(
    info: Mapping[str, Any],
    crop: Sequence[float],
    metrics: Mapping[str, float | None],
    metadata: Mapping[str, Any] | None,
    label_counts: list[int],
    members: Mapping[str, bytes],
) -> Record:
    """A sample of any kind. `info` is how its KEY.json begins, and `members` are all but that."""
    metrics, metadata = storable(metrics), metadata or {}
    # Hugging Face infers one schema from the first few samples, so no field may ever be null or
    # change its type: hence the zeros with `unmeasured`, and the metadata as one string.
    rest = {
        "crop": [round(float(edge)) for edge in crop],
        "metrics": {name: float(value or 0) for name, value in metrics.items()},
        "unmeasured": " ".join(name for name, value in metrics.items() if value is None),
        "metadata": to_json(metadata),
    }
    return Record(
        **{name: info[name] for name in ("key", "source", "variant", "width", "height", "num_strokes")},
        status="ok",
        metadata=metadata,
        metrics=metrics,
        label_counts=label_counts,
        members={"json": to_json({**info, **rest}).encode(), **members},
    )


def npy(array: np.ndarray) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def _bytes(values: np.ndarray) -> np.ndarray:
    return (np.clip(values, 0, 1) * 255 + 0.5).astype(np.uint8)
