"""One sample of a dataset. Each member is read, checked and decoded when first asked for."""

import io
import json
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image, ImageSequence

from ..errors import UsageError
from .encoding import NUM_LABELS
from .kinds import MEMBERS, SKETCH_PAINT, STROKES
from .record import DamagedError, shard_name
from .shapes import misfit
from .store import Store

if TYPE_CHECKING:
    from ..sketch_paint.easel import Easel
    from ..sketch_paint.strokes import Artwork


def _is_color(value: Any) -> bool:
    return isinstance(value, list) and [type(c) in (int, float) and 0 <= c <= 1 for c in value] == [True] * 3


def _are_metrics(value: Any) -> bool:
    return isinstance(value, dict) and all(type(n) in (int, float) and abs(n) < 1e18 for n in value.values())


_INFO = {
    "key": str,
    "source": str,
    "width": range(1, 2**13 + 1),
    "height": range(1, 2**13 + 1),
    "num_strokes": range(1, 2**24),
    "background": _is_color,
    "color_space": ("srgb", "linear").__contains__,
    "metrics": _are_metrics,
    "unmeasured": str,
    "metadata": str,
}


class Sample:
    def __init__(self, store: Store, shard: int, key: str, members: list[Mapping[str, Any]]) -> None:
        self.key = key
        self.shard = shard
        self._store = store
        self._places = {member["name"]: member for member in members}
        self._frames: Image.Image | None = None

    def __repr__(self) -> str:
        return f"Sample({self.key!r})"

    @property
    def members(self) -> list[str]:
        """The names that `read` takes: what follows "KEY." in the tar."""
        return list(self._places)

    @property
    def is_vector(self) -> bool:
        """Whether it is from `impasto sketch-paint`, with an `artwork` in place of strokes and guides."""
        return "paths.npy" in self._places

    @property
    def kind(self) -> str:
        return SKETCH_PAINT if self.is_vector else STROKES

    def wrong(self, problem: str) -> DamagedError:
        """For a sample that passes its checksums, and so was written that way."""
        return DamagedError(f"{shard_name(self.shard)}.tar is wrong: {self.key} {problem}")

    def read(self, member: str) -> bytes:
        """A member's bytes, by one ranged read of the tar."""
        if member not in self._places:
            if member in MEMBERS[self.kind]:
                raise self.wrong(f"lacks {member}")
            raise UsageError(f"{self.key} is a {self.kind} sample, and has no {member}")
        place, tar = self._places[member], f"{shard_name(self.shard)}.tar"
        try:
            data = self._store.read(tar, place["offset"], place["size"])
        except FileNotFoundError as error:
            raise DamagedError(f"{tar} is missing") from error
        except OSError:
            if self._store.size(tar) > place["offset"]:
                raise
            data = b""  # an object store refuses a range past the end
        if len(data) != place["size"]:
            raise DamagedError(f"{tar} is cut short before the end of {self.key}.{member}")
        if zlib.crc32(data) != place["crc32"]:
            raise DamagedError(f"{tar} is damaged: {self.key}.{member} fails its checksum")
        return data

    @cached_property
    def info(self) -> dict[str, Any]:
        """KEY.json, with `metadata` parsed and None for each metric that could not be measured."""
        text = self.read("json")
        with self._decoding("json"):
            info = dict(json.loads(text))
            if field := misfit(info, _INFO if self.is_vector else _INFO | {"brush": str}):
                raise self.wrong(f"has a json whose {field!r} is missing or wrong")
            info["metadata"] = dict(json.loads(info["metadata"]))
        info["metrics"] |= dict.fromkeys(info.pop("unmeasured").split())
        return info

    @cached_property
    def strokes(self) -> np.ndarray:
        """float32 [N,8], in painting order."""
        strokes = self._array("strokes.npy", "<f4", 8)
        if not ((strokes >= 0) & (strokes <= 1)).all():
            raise self.wrong("has strokes outside 0 to 1")
        return strokes

    @cached_property
    def labels(self) -> np.ndarray:
        """uint8 [N], each stroke's region."""
        labels = self._array("labels.npy", "u1")
        if labels.max(initial=0) >= NUM_LABELS:
            raise self.wrong(f"has a label over {NUM_LABELS - 1}")
        return labels

    @cached_property
    def target(self) -> np.ndarray:
        """uint8 [H,W,3]."""
        return np.array(self.image("target.png"))

    @cached_property
    def final(self) -> np.ndarray:
        """uint8 [H,W,3], the canvas after the last stroke."""
        return np.array(self.image("final.png"))

    @cached_property
    def regions(self) -> np.ndarray:
        """uint8 [H,W], a label for each pixel."""
        return np.array(self.image("regions.png"))

    @cached_property
    def normals(self) -> np.ndarray:
        """float32 [h,w,3], from -1 to 1."""
        return np.array(self.image("normals.png"), np.float32) / 127.5 - 1

    @cached_property
    def attention(self) -> np.ndarray:
        """float32 [h,w], from 0 to 1."""
        return np.array(self.image("attention.png"), np.float32) / 255

    @cached_property
    def sketch(self) -> np.ndarray:
        """uint8 [H,W,3], a sketch-paint sample's canvas before any colour."""
        return np.array(self.image("sketch.png"))

    @cached_property
    def artwork(self) -> "Artwork":
        """A sketch-paint sample's vector strokes, in drawing order."""
        from ..sketch_paint.strokes import PATH_COLUMNS, SEGMENT_COLUMNS, Artwork, Strokes

        paths = self._array("paths.npy", "<f4", PATH_COLUMNS)
        strokes, count = (
            Strokes(paths, self._array("segments.npy", "<f4", SEGMENT_COLUMNS)),
            self.info["num_strokes"],
        )
        if not strokes.is_sound() or len(strokes) != count:
            raise self.wrong(f"does not have {count} sound strokes")
        return Artwork(
            strokes=strokes, **{name: self.info[name] for name in ("width", "height", "background")}
        )

    @cached_property
    def steps(self) -> np.ndarray:
        """For each stored canvas, the number of strokes on it."""
        count = self.info["num_strokes"]
        steps = self._array("steps.npy", "<i4") if self.is_vector else np.arange(count + 1)
        if [*steps[:1], *steps[-1:]] != [0, count] or (steps[1:] <= steps[:-1]).any():
            raise self.wrong(f"has steps that do not rise from 0 to {count}")
        return steps

    def canvas(self, step: int) -> np.ndarray:
        """uint8 [H,W,3], the canvas after `step` strokes. Rising steps decode each frame once."""
        if not 0 <= step <= self.info["num_strokes"]:
            raise IndexError(f"{self.key} has steps 0 to {self.info['num_strokes']}, not {step}")
        if self.steps[frame := int(np.searchsorted(self.steps, step))] != step:
            return self._easel.image_after(step).copy()
        frames, self._frames = self._frames, None  # one that fails is not used again
        if frames is None or frame < frames.tell():
            frames = self.image("canvases")
        with self._decoding("canvases"):
            frames.seek(frame)
            canvas, self._frames = np.array(frames), frames
        return canvas

    def canvases(self) -> Iterator[np.ndarray]:
        """Every stored canvas in turn, from the blank one."""
        frames = self.image("canvases")
        with self._decoding("canvases"):
            yield from (np.array(frame) for frame in ImageSequence.Iterator(frames))

    def image(self, member: str) -> Image.Image:
        """A PNG member, decoded."""
        file = io.BytesIO(self.read(member))
        with self._decoding(member):
            image = Image.open(file, formats=["PNG"])
            image.load()
        return image

    @cached_property
    def _easel(self) -> "Easel":
        from ..sketch_paint.easel import Easel

        return Easel(self.artwork)

    def _array(self, member: str, dtype: str, *row: int) -> np.ndarray:
        file = io.BytesIO(self.read(member))
        with self._decoding(member):
            array = np.lib.format.read_array(file, allow_pickle=False)
        if array.dtype != dtype or not array.size or array.ndim != 1 + len(row) or array.shape[1:] != row:
            raise self.wrong(f"has a {member} of {array.dtype} {list(array.shape)}")
        return array

    @contextmanager
    def _decoding(self, member: str) -> Iterator[None]:
        try:
            yield
        except DamagedError:
            raise
        except Exception as error:  # Pillow and NumPy each raise a dozen kinds
            raise self.wrong(
                f"has a {member} that cannot be decoded: {' '.join(str(error).split())}"
            ) from error
