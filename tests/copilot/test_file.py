import base64
import copy
import io
import json
import os
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from impasto.copilot import save_painting
from impasto.errors import UsageError
from impasto.renderer import Brush
from impasto.renderer.marks import Mark
from impasto.renderer.painting import MAX_BYTES, Painting
from impasto.renderer.polygon import Polygon

from .drawing import LASSO, doodle, reread


def mixed():
    painting, stamp = doodle(3, width=24, height=20, brush="round"), np.linspace(0.2, 0.9, 8)
    own = Brush("tip", np.arange(6, dtype=np.uint8).reshape(2, 3) * 50)
    more = [
        Mark(stamp, own, author="model", clip=Polygon.of(LASSO), label=3),
        Mark(stamp / 2, painting.brush),
        replace(painting.history[0], refined=True),
    ]
    return painting.with_history([*painting.history, *more])


def test_everything_survives():
    painting = mixed()
    loaded = reread(painting)
    assert loaded.to_json() == painting.to_json() and np.array_equal(loaded.image(), painting.image())
    assert [mark.author for mark in loaded.history] == ["artist"] * 3 + ["model", None, "artist"]
    assert np.array_equal(loaded.history[0].path.samples, painting.history[0].path.samples)
    first = json.loads(painting.to_json())["strokes"][0]
    assert first.keys() == {"author", "tool", "size", "color", "smoothing", "taper", "samples"}


def test_an_exported_painting_stays_eight_numbers_a_stroke(begun):
    loaded = reread(begun)
    assert json.loads(loaded.to_json())["strokes"] == pytest.approx(begun.strokes)
    assert np.array_equal(loaded.labels, begun.labels) and np.array_equal(loaded.image(), begun.image())
    grown = reread(loaded.with_history([*loaded.history, *doodle(1).history]))
    assert np.array_equal(grown.until(20).image(), begun.image())
    assert np.array_equal(grown.until(20).labels, begun.labels)


def test_rows_cannot_be_swapped_under_a_history():
    with pytest.raises(UsageError, match="with_history"):
        replace(mixed(), strokes=np.zeros((2, 8), np.float32))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_as_an_editor_saves_it(tmp_path, encoding):
    (tmp_path / "a.json").write_text(mixed().to_json(), encoding, newline="\r\n")
    assert Painting.load(tmp_path / "a.json").to_json() == mixed().to_json()


FIELDS = json.loads(mixed().to_json())
ZIGZAG = [[index % 2, 0, 0, 0] for index in range(20)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"size": 12}, "size must be from"),
        ({"size": "big"}, "something else where numbers belong"),
        ({"color": [255, 0, 0]}, "color must be"),
        ({"samples": [[300, 200, 1, 0]]}, "far off the canvas"),
        ({"samples": [[0, 0, 1024, 0]]}, "pressure is outside"),
        ({"samples": [[0, 0, 1, 5], [0, 0, 1, 4]]}, "never fall"),
        ({"samples": []}, "samples must be"),
        ({"samples": ZIGZAG, "size": 1e-4}, "too long for its size"),
        ({"author": "cat"}, "artist or model"),
        ({"clip": 1}, "index"),
        ({"tool": "sponge"}, "unknown brush"),
    ],
)
def test_a_wrong_stroke_is_named(change, message):
    fields = FIELDS | {"strokes": [FIELDS["strokes"][0], FIELDS["strokes"][0] | change], "labels": None}
    with pytest.raises(UsageError, match=f"cannot open a.json: stroke 2.*{message}"):
        Painting.from_json(json.dumps(fields), "a.json")


def test_too_much_is_refused(tmp_path, monkeypatch):
    (tmp_path / "huge.json").touch()
    os.truncate(tmp_path / "huge.json", MAX_BYTES + 1)
    with pytest.raises(UsageError, match="at most 512 MB"):
        Painting.load(tmp_path / "huge.json")
    with pytest.raises(UsageError, match="not JSON"):
        Painting.from_json("[" * 100_000)
    with pytest.raises(UsageError, match="holds at most"):
        Painting.from_json("[" + "[]," * 9_000_000)
    Image.new("1", (3000, 1), 1).save(png := io.BytesIO(), "PNG")
    with pytest.raises(UsageError, match="at most 2048 pixels"):
        Painting.from_json(json.dumps(FIELDS | {"tips": [base64.b64encode(png.getvalue()).decode()]}))
    monkeypatch.setattr("impasto.renderer.painting.MAX_STAMPS", 50)
    with pytest.raises(UsageError, match="holds at most"):
        Painting.from_json(json.dumps(FIELDS))


def opens_or_is_refused(text):
    try:
        painting = Painting.from_json(text)
    except UsageError as error:
        assert "\n" not in str(error)
    else:
        assert np.array_equal(reread(painting).image(16), painting.image(16))


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.floats(0, 1) | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=8) | st.dictionaries(st.sampled_from(["stamp", "samples"]), inner),
    max_leaves=10,
)
FUZZ = settings(derandomize=True, deadline=None, max_examples=int(os.environ.get("FUZZ_EXAMPLES", 200)))


@FUZZ
@given(st.data())
def test_any_value_anywhere(data):
    parent = fields = copy.deepcopy(FIELDS)
    key = data.draw(st.sampled_from([*fields, *["strokes"] * 12]))
    while isinstance(parent[key], dict | list) and data.draw(st.integers(0, 3)):
        parent = parent[key]
        key = data.draw(st.sampled_from(list(parent) if isinstance(parent, dict) else range(len(parent))))
    if data.draw(st.integers(0, 5)):
        parent[key] = data.draw(VALUES)
    else:
        del parent[key]
    opens_or_is_refused(json.dumps(fields))


@FUZZ
@given(
    st.floats(0, 1),
    st.integers(0, 9),
    st.binary(max_size=4) | st.text("0123456789Ae-.", max_size=9).map(str.encode),
)
def test_any_damage(where, lost, inserted):
    text = json.dumps(FIELDS).encode()
    at = int(where * len(text))
    opens_or_is_refused(text[:at] + inserted + text[at + lost :])


def test_a_save_is_whole_or_nothing_and_keeps_links_and_permissions(tmp_path, monkeypatch):
    real, link = tmp_path / "real.json", tmp_path / "link.json"
    save_painting(doodle(1), real)
    real.chmod(0o600)
    link.symlink_to(real)
    save_painting(doodle(2), link)
    assert link.is_symlink() and real.stat().st_mode & 0o777 == 0o600

    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(UsageError, match="No space left"):
        save_painting(doodle(3), real)
    assert len(Painting.load(real).history) == 2 and len(list(tmp_path.iterdir())) == 2
