import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from impasto.errors import UsageError
from impasto.renderer import Brush
from impasto.renderer.painting import Painting

LEAST = {"format_version": 1, "brush": "tip", "width": 8, "height": 4, "strokes": [[0.5] * 8]}


@settings(derandomize=True, deadline=None, max_examples=50)
@given(arrays(np.float32, st.tuples(st.integers(0, 5), st.just(8)), elements=st.floats(0, 1, width=32)))
def test_every_number_and_the_tip_survive(strokes):
    brush = Brush("tip", np.arange(6, dtype=np.uint8).reshape(2, 3))
    painting = Painting(
        strokes=strokes, brush=brush, width=5, height=9, background=(0, 0.5, 1), color_space="linear"
    )
    loaded = Painting.from_json(painting.to_json())
    assert np.array_equal(loaded.strokes, strokes) and np.array_equal(loaded.brush.tip, brush.tip)
    assert np.array_equal(loaded.image(), painting.image())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_typed_by_hand(tmp_path, encoding):
    (tmp_path / "a.json").write_text(json.dumps(LEAST), encoding)
    assert Painting.load(tmp_path / "a.json").image(size=16).shape == (8, 16, 3)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2}, "format version 2"),
        ({"strokes": [[0.5] * 8, [0.5] * 7]}, "stroke 2 is not a list of eight"),
        ({"strokes": [[0.5] * 7 + [255]]}, "stroke 1 has a number outside"),
        ({"strokes": [[None] * 8]}, "stroke 1 has a number outside"),
        ({"brush": "sponge"}, "unknown brush"),
        ({"tip": "AAAA"}, "cannot read the tip"),
        ({"width": 10**6}, "width and height"),
        ({"background": [255, 255, 255]}, "background"),
        ({"color_space": "lab"}, "color_space"),
        ({"labels": [1, 2]}, "labels"),
    ],
)
def test_a_wrong_file_is_refused_with_the_cause(change, message):
    with pytest.raises(UsageError, match=f"cannot open a.json: .*{message}"):
        Painting.from_json(json.dumps(LEAST | change), "a.json")
