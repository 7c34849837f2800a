import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from impasto.errors import UsageError
from impasto.normals import encode_normals
from impasto.normals.field import unit
from impasto.pipeline.guide_maps import read_own_maps
from impasto.segmentation import PALETTE

LABEL_MAP = (np.arange(40 * 60).reshape(40, 60) // 7 % 15).astype(np.uint8)
RAMP = np.tile(np.linspace(0, 1, 60, dtype=np.float32), (40, 1))
NORMALS = unit(np.dstack([RAMP - 0.5, RAMP * 0 + 0.2, RAMP * 0 + 1]))


def png(values, palette=None):
    image, file = Image.fromarray(values), io.BytesIO()
    if palette:
        image.putpalette(np.ravel(palette).tolist())
    image.save(file, "PNG")
    return file.getvalue()


def npy(values):
    np.save(file := io.BytesIO(), values)
    return file.getvalue()


def read(kind, data, source=(60, 40), box=(0, 0, 60, 40), size=(60, 40)):
    return read_own_maps({kind: io.BytesIO(data)}, source, box, size)[kind]


REGION_FILES = {
    "grey": png(LABEL_MAP),
    "palette": png(LABEL_MAP, PALETTE),
    "16-bit": png(LABEL_MAP.astype(np.uint16)),
    "grey as RGBA": png(np.dstack([LABEL_MAP] * 3 + [LABEL_MAP * 0 + 255])),
    "colours": png(np.array(PALETTE, np.uint8)[LABEL_MAP]),
    "int64": npy(LABEL_MAP.astype(np.int64)),
    "float, batched": npy(LABEL_MAP[None].astype(np.float32)),
}


@pytest.mark.parametrize("form", REGION_FILES)
def test_regions_as_people_save_them(form):
    assert np.array_equal(read("regions", REGION_FILES[form]), LABEL_MAP)


def test_normals_and_attention_as_people_save_them():
    for data in (png(encode_normals(NORMALS)), npy(NORMALS * 3), npy(NORMALS.transpose(2, 0, 1)[None])):
        assert np.allclose(read("normals", data), NORMALS, atol=0.01)
    for data in (png((RAMP * 255).astype(np.uint8)), png((RAMP * 65535).astype(np.uint16)), npy(RAMP * 1e-4)):
        assert np.allclose(read("attention", data), RAMP, atol=0.005)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 20), st.integers(0, 15), st.integers(1, 25), st.integers(1, 5), st.integers(1, 3))
def test_a_map_of_any_resolution_gets_its_images_crop(left, top, side, finer, zoom):
    box = tuple(finer * edge for edge in (left, top, left + side, top + side))
    cropped = read("regions", png(LABEL_MAP), (60 * finer, 40 * finer), box, (side * zoom,) * 2)
    assert np.array_equal(cropped[::zoom, ::zoom], LABEL_MAP[top : top + side, left : left + side])


@pytest.mark.parametrize(
    ("kind", "data", "message"),
    [
        ("regions", png(LABEL_MAP * 17), "from 0 to 14, and it holds 17"),
        ("regions", npy(RAMP), "whole numbers"),
        ("regions", png(encode_normals(NORMALS)), "outside the label palette"),
        ("regions", png(LABEL_MAP[:, :40]), "not the shape of its 60 x 40 image"),
        ("regions", png(LABEL_MAP)[:60], "the regions map"),
        ("regions", b"", "neither a PNG nor"),
        ("regions", npy(np.array([{}, {}])), "the regions map"),
        ("normals", png(LABEL_MAP), "three channels"),
        ("normals", npy(-NORMALS), "points away"),
        ("attention", npy(RAMP - 1), "negative"),
        ("attention", npy(RAMP * np.nan), "NaN"),
        ("attention", npy(RAMP * 0), "zero all over"),
        ("attention", png(encode_normals(NORMALS)), "greyscale"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_map_says_why(kind, data, message):
    with pytest.raises(UsageError, match=message):
        read(kind, data)


def test_own_maps_replace_only_their_own_guide(models, astronaut):
    faces = models.find_faces(astronaut)
    own = {"regions": np.ones((512, 512), np.uint8), "normals": NORMALS, "attention": RAMP}
    given_maps = [{}, *({kind: values} for kind, values in own.items())]
    estimated, *replaced = models.estimate([astronaut] * 4, [faces] * 4, given_maps)
    for kind, maps in zip(own, replaced, strict=True):
        assert np.array_equal(getattr(maps, kind), own[kind])
        for other in {"regions", "attention"} - {kind}:
            assert np.array_equal(getattr(maps, other), getattr(estimated, other))
    assert replaced[1].variance.shape == RAMP.shape
