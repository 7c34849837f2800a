"""One sample of a dataset. Each member is read, checked and decoded when first asked for."""

import io
import json
import zlib
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from PIL import Image, ImageSequence

from .record import DamagedError, shard_name
from .store import Store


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

    def read(self, member: str) -> bytes:
        """A member's bytes, by one ranged read of the tar."""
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

    def canvas(self, step: int) -> np.ndarray:
        """uint8 [H,W,3], the stored canvas after `step` strokes. Rising steps decode each frame once."""
        if not 0 <= step <= self.info["num_strokes"]:
            raise IndexError(f"{self.key} has steps 0 to {self.info['num_strokes']}, not {step}")
        if self._frames is None or step < self._frames.tell():
            self._frames = self._image("canvases")
        self._frames.seek(step)
        return np.array(self._frames)

    def canvases(self) -> Iterator[np.ndarray]:
        """Every stored canvas in turn, from the blank one."""
        return (np.array(frame) for frame in ImageSequence.Iterator(self._image("canvases")))

    def _array(self, member: str) -> np.ndarray:
        return np.load(io.BytesIO(self.read(member)), allow_pickle=False)

    def _image(self, member: str) -> Image.Image:
        return Image.open(io.BytesIO(self.read(member)), formats=["PNG"])
