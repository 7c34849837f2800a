import io

import numpy as np
import pytest
from PIL import Image

from impasto.errors import UsageError
from impasto.renderer import Brush

GREY = np.arange(0, 256, 17, dtype=np.uint8).reshape(2, 8)
SOLID = np.full_like(GREY, 255)


def png(image):
    file = io.BytesIO()
    image.save(file, "PNG")
    return io.BytesIO(file.getvalue())


@pytest.mark.parametrize(
    "image",
    [
        Image.fromarray(GREY),
        Image.fromarray(GREY.astype(np.uint16) * 257),
        Image.fromarray(GREY).convert("RGB"),
        Image.fromarray(GREY).convert("P"),
        Image.fromarray(np.dstack([GREY, SOLID])),
        Image.fromarray(np.dstack([SOLID, GREY])),
        Image.fromarray(np.dstack([0 * SOLID] * 3 + [GREY])),
    ],
    ids=["grey", "16-bit", "rgb", "palette", "opaque alpha", "white on clear", "black on clear"],
)
def test_a_tip_is_the_same_however_it_was_saved(image):
    assert np.array_equal(Brush.from_png(png(image)).tip, GREY)


def test_a_stored_tip_reads_back():
    assert np.array_equal(Brush.from_png(io.BytesIO(Brush.of("tip").tip_png())).tip, Brush.of("tip").tip)


def test_a_huge_tip_is_scaled_down():
    assert Brush.from_png(png(Image.new("L", (4096, 64), 200))).tip.shape == (32, 2048)


def test_unusable_tips(tmp_path):
    with pytest.raises(UsageError, match="all black"):
        Brush.from_png(png(Image.new("L", (4, 4))))
    with pytest.raises(UsageError, match="cannot read the tip .*missing.png"):
        Brush.from_png(tmp_path / "missing.png")
    with pytest.raises(UsageError, match="cannot read the tip"):
        Brush.from_png(io.BytesIO(Brush.of("tip").tip_png()[:200]))


def test_the_default_tip_is_long_and_streaked():
    tip = Brush.of("tip").tip.astype(int)
    assert (tip > 64).any(0).sum() > 1.8 * (tip > 64).any(1).sum()
    body = tip[48:80, 40:100]
    assert np.abs(np.diff(body, axis=0)).mean() > 5 * np.abs(np.diff(body, axis=1)).mean()
