"""One sample of a dataset. Each member is read, checked and decoded when first asked for."""

import io
import json
import zlib
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image, ImageSequence

from ..errors import UsageError
from .record import DamagedError, shard_name
from .store import Store

if TYPE_CHECKING:
    from ..sketch_paint.easel import Easel
    from ..sketch_paint.strokes import Artwork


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

    def read(self, member: str) -> bytes:
        """A member's bytes, by one ranged read of the tar."""
        if member not in self._places and self.is_vector:
            raise UsageError(f"{self.key} is a sketch-paint sample, and has no {member}")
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
        info = json.loads(self.read("json"))
        info["metadata"] = json.loads(info["metadata"])
        info["metrics"] |= dict.fromkeys(info.pop("unmeasured").split())
        return info

    @cached_property
    def strokes(self) -> np.ndarray:
        """float32 [N,8], in painting order."""
        return self._array("strokes.npy")

    @cached_property
    def labels(self) -> np.ndarray:
        """uint8 [N], each stroke's region."""
        return self._array("labels.npy")

    @cached_property
    def target(self) -> np.ndarray:
        """uint8 [H,W,3]."""
        return np.array(self._image("target.png"))

    @cached_property
    def final(self) -> np.ndarray:
        """uint8 [H,W,3], the canvas after the last stroke."""
        return np.array(self._image("final.png"))

    @cached_property
    def regions(self) -> np.ndarray:
        """uint8 [H,W], a label for each pixel."""
        return np.array(self._image("regions.png"))

    @cached_property
    def normals(self) -> np.ndarray:
        """float32 [h,w,3], from -1 to 1."""
        return np.array(self._image("normals.png"), np.float32) / 127.5 - 1

    @cached_property
    def attention(self) -> np.ndarray:
        """float32 [h,w], from 0 to 1."""
        return np.array(self._image("attention.png"), np.float32) / 255

    @cached_property
    def sketch(self) -> np.ndarray:
        """uint8 [H,W,3], a sketch-paint sample's canvas before any colour."""
        return np.array(self._image("sketch.png"))

    @cached_property
    def artwork(self) -> "Artwork":
        """A sketch-paint sample's vector strokes, in drawing order."""
        from ..sketch_paint.strokes import Artwork, Strokes

        strokes = Strokes(self._array("paths.npy"), self._array("segments.npy"))
        return Artwork(
            strokes=strokes, **{name: self.info[name] for name in ("width", "height", "background")}
        )

    @cached_property
    def steps(self) -> np.ndarray:
        """For each stored canvas, the number of strokes on it."""
        return self._array("steps.npy") if self.is_vector else np.arange(self.info["num_strokes"] + 1)

    def canvas(self, step: int) -> np.ndarray:
        """uint8 [H,W,3], the canvas after `step` strokes. Rising steps decode each frame once."""
        if not 0 <= step <= self.info["num_strokes"]:
            raise IndexError(f"{self.key} has steps 0 to {self.info['num_strokes']}, not {step}")
        if self.steps[frame := int(np.searchsorted(self.steps, step))] != step:
            return self._easel.image_after(step).copy()
        if self._frames is None or frame < self._frames.tell():
            self._frames = self._image("canvases")
        self._frames.seek(frame)
        return np.array(self._frames)

    def canvases(self) -> Iterator[np.ndarray]:
        """Every stored canvas in turn, from the blank one."""
        return (np.array(frame) for frame in ImageSequence.Iterator(self._image("canvases")))

    @cached_property
    def _easel(self) -> "Easel":
        from ..sketch_paint.easel import Easel

        return Easel(self.artwork)

    def _array(self, member: str) -> np.ndarray:
        return np.load(io.BytesIO(self.read(member)), allow_pickle=False)

    def _image(self, member: str) -> Image.Image:
        return Image.open(io.BytesIO(self.read(member)), formats=["PNG"])
