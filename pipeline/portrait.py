"""From an image file to the portrait that is painted: decode, find the faces, filter and crop."""

import os
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import IO, TYPE_CHECKING

import numpy as np
from PIL import Image

from ..errors import UsageError
from ..segmentation.face import Face
from .guide_maps import GuideMaps, read_own_maps
from .images import Box, Picture, canvas_size, central_square
from .locations import absolute
from .map_folder import maps_in_folder
from .outcomes import Failed, Skipped
from .reading import open_input, open_location
from .records import Input
from .settings import PaintSettings
from .sketch_settings import SketchSettings

if TYPE_CHECKING:
    from .guides import GuideModels
    from .vectors import VectorPicture

ImageLike = str | os.PathLike[str] | Input | IO[bytes] | Image.Image | np.ndarray

FACE_SEARCH_SIDE = 1024


@dataclass
class Portrait:
    target: np.ndarray  # uint8 [H,W,3]
    faces: list[Face]  # in the target's pixels, largest first
    crop: Box  # in the upright source's pixels
    own_maps: dict[str, np.ndarray] = field(default_factory=dict)
    maps: GuideMaps | None = None  # once estimated; the portrait's variants share them
    vectors: "VectorPicture | None" = None  # the source, if it is an SVG file


def load_portrait(
    image: ImageLike, settings: PaintSettings | SketchSettings, models: "GuideModels | None"
) -> Portrait:
    """Raises `Skipped` or `Failed` with the reason. Without `models`, it looks for no face."""
    with ExitStack() as files:
        if isinstance(image, str | os.PathLike):
            image = Input(location=absolute(os.fspath(image)))
        map_locations = {}
        if isinstance(image, Input):
            map_locations = maps_in_folder(settings.maps, image.stem) | image.maps
            image = files.enter_context(open_input(image))
        elif isinstance(image, np.ndarray):
            image = _from_array(image)
        vectors = None
        if settings.reads_svg and not isinstance(image, Image.Image):
            from .vectors import open_vectors

            vectors = open_vectors(image, settings.background)
        picture = vectors or Picture(image, settings.background, settings.max_megapixels)
        if min(picture.size) < settings.min_resolution:
            raise Skipped("low resolution: {} x {} pixels".format(*picture.size))
        faces = _find_faces(picture, settings, models) if models else []
        if settings.crop == "none":
            box = picture.whole
        elif settings.crop == "face" and faces:
            box = faces[0].head_square(picture.size[::-1])
        else:
            box = central_square(picture.size)
        size = canvas_size(box, settings.size)
        faces = [face.cropped(box, size) for face in faces]
        if settings.no_face == "skip" and not any(face.overlaps(size[::-1]) for face in faces):
            raise Skipped("no face: it lies outside the central square")
        own_maps = _read_maps(map_locations, picture.size, box, size)
        return Portrait(picture.resized(box, size), faces, box, own_maps, vectors=vectors)


def _find_faces(
    picture: "Picture | VectorPicture", settings: PaintSettings | SketchSettings, models: "GuideModels"
) -> list[Face]:
    overview = picture.overview(FACE_SEARCH_SIDE)
    seen = (0, 0, overview.shape[1], overview.shape[0])
    faces = [face.cropped(seen, picture.size) for face in models.find_faces(overview)]
    if not faces and settings.no_face == "skip":
        raise Skipped("no face")
    if faces and faces[0].size < settings.min_face:
        raise Skipped(f"small face: {faces[0].size:.0f} pixels")
    return faces


def _from_array(pixels: np.ndarray) -> Image.Image:
    if (
        pixels.dtype != np.uint8
        or not pixels.size
        or pixels.shape[2:] not in ((), (3,), (4,))
        or pixels.ndim < 2
    ):
        raise UsageError(
            f"an image array is uint8 [H,W], [H,W,3] or [H,W,4], not {pixels.dtype} {list(pixels.shape)}"
        )
    return Image.fromarray(pixels)


def _read_maps(
    locations: Mapping[str, str], source_size: tuple[int, int], box: Box, size: tuple[int, int]
) -> dict[str, np.ndarray]:
    try:
        with ExitStack() as stack:
            files = {kind: stack.enter_context(open_location(where)) for kind, where in locations.items()}
            return read_own_maps(files, source_size, box, size)
    except UsageError as error:
        raise Failed(f"bad guide map: {error}") from None
