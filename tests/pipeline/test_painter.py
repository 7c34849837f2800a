"""One portrait through the real models."""

import io

import numpy as np
import pytest
from harness import picture
from PIL import Image

from impasto.errors import UsageError
from impasto.pipeline import paint
from impasto.pipeline.outcomes import Skipped

SMALL = {"size": 64, "strokes": 30, "effort": "fast", "device": "cpu"}


def test_a_file_an_image_and_an_array_paint_alike(photos, tmp_path):
    photos[0].save(tmp_path / "any name.png")
    sources = [
        tmp_path / "any name.png",
        io.BytesIO((tmp_path / "any name.png").read_bytes()),
        np.asarray(photos[0]),
    ]
    painted = paint(photos[0], **SMALL)
    assert painted.strokes.shape == (30, 8) and painted.final.shape == painted.target.shape == (64, 64, 3)
    assert painted.metrics["psnr"] > 13
    assert all(np.array_equal(paint(source, **SMALL).strokes, painted.strokes) for source in sources)


def test_the_seed_and_the_variant_each_give_another_sequence(photos):
    settings = SMALL | {"strokes": "20-40"}
    choices = [{}, {"seed": 1}, {"variant": 1}, {"seed": 1, "variant": 1}]
    sequences = [paint(photos[0], **settings, **choice).strokes for choice in choices]
    assert len({strokes.tobytes() for strokes in sequences}) == 4
    assert len({len(strokes) for strokes in sequences}) > 1 and all(20 <= len(s) <= 40 for s in sequences)


def test_the_three_crops(photos):
    assert paint(photos[0], crop="center", **SMALL).portrait.crop == (0, 44, 512, 556)
    assert paint(photos[0], crop="none", **SMALL).target.shape == (64, 55, 3)
    head = paint(photos[1], crop="face", **SMALL)
    left, top, right, bottom = head.portrait.crop
    assert right - left == bottom - top < 350 and left < 170 < 280 < right and top < 30 < 180 < bottom
    assert head.maps.regions[32, 32] >= 5


def test_a_large_rotated_scan_gets_the_same_crop(photos):
    file, exif = io.BytesIO(), Image.Exif()
    exif[0x0112] = 6
    photos[1].resize((4096, 4096)).transpose(Image.Transpose.ROTATE_90).save(file, "JPEG", exif=exif)
    small, large = (paint(image, **SMALL).portrait.crop for image in (photos[1], file))
    assert np.abs(np.array(large) / 8 - small).max() < 8


def test_filters(photos):
    with pytest.raises(Skipped, match="^no face$"):
        paint(picture(0, (200, 200)), **SMALL)
    with pytest.raises(Skipped, match="^small face"):
        paint(photos[1], min_face=200, **SMALL)
    with pytest.raises(Skipped, match="^low resolution: 512 x 600"):
        paint(photos[0], min_resolution=513, **SMALL)
    wide = Image.new("RGB", (1600, 600))
    wide.paste(photos[0])
    with pytest.raises(Skipped, match="outside the central square"):
        paint(wide, crop="center", **SMALL)


@pytest.mark.parametrize("size", [(1, 1), (3000, 2), (2, 3000)])
def test_any_shape_can_be_painted(size):
    painted = paint(picture(0, size), crop="none", no_face="paint", **SMALL)
    assert max(painted.final.shape[:2]) == 64 and len(painted.strokes) == 30


def test_own_maps_are_found_by_the_images_name(photos, tmp_path):
    photos[0].save(tmp_path / "grace.v2.jpg")
    Image.new("L", photos[0].size, 3).save(tmp_path / "grace.v2.regions.png")
    assert set(paint(tmp_path / "grace.v2.jpg", maps=tmp_path, **SMALL).labels) == {3}
    Image.new("L", (10, 90)).save(tmp_path / "grace.v2.regions.png")
    with pytest.raises(UsageError, match="^bad guide map: .*not the shape"):
        paint(tmp_path / "grace.v2.jpg", maps=tmp_path, **SMALL)


def test_wrong_arguments():
    with pytest.raises(UsageError, match="uint8"):
        paint(np.zeros((8, 8, 3)), **SMALL)
    with pytest.raises(UsageError, match="did you mean 'brush'"):
        paint("a.jpg", brushes="round")
