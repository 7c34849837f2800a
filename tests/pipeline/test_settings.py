from dataclasses import fields

import pytest

from impasto.errors import UsageError
from impasto.pipeline import settings
from impasto.pipeline.config import read_config
from impasto.pipeline.options import build, convert, show
from impasto.pipeline.settings import SETTINGS_CLASSES, DatasetSettings, PaintSettings
from impasto.sbr_optimizer import subject

DECLARED = {
    declared.name: declared for settings_class in SETTINGS_CLASSES for declared in fields(settings_class)
}


@pytest.mark.parametrize(
    "name", [name for name, declared in DECLARED.items() if declared.default is not None]
)
def test_a_default_can_be_typed_as_the_help_shows_it(name):
    declared = DECLARED[name]
    assert (
        convert(declared, show(declared, declared.default))
        == convert(declared, declared.default)
        == declared.default
    )


def test_the_limits_are_the_optimisers():
    assert (settings.MAX_STROKES, DECLARED["size"].metadata["limits"][1]) == (
        subject.MAX_STROKES,
        subject.MAX_SIDE,
    )


def test_spellings():
    built = build(PaintSettings, {"brush": "Round", "strokes": 350, "background": "#ff0033"})
    assert (built.brush, built.strokes, built.background) == ("round", (350, 350), (1.0, 0.0, 0.2))
    assert build(DatasetSettings, {"split": "0.8,0.1,0.1"}).split == (80, 10, 10)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("strokes", "400-300"),
        ("strokes", 0),
        ("size", 12.5),
        ("size", True),
        ("seed", -1),
        ("split", "90/10/10"),
    ]
    + [
        ("timeout", "nan"),
        ("background", "255,0,0"),
        ("brush", "flat"),
        ("dedupe", "perhaps"),
        ("size", None),
    ],
)
def test_a_wrong_value_names_its_flag(name, value):
    with pytest.raises(UsageError, match=f"^--{name} must be"):
        convert(DECLARED[name], value)


def test_a_config_file_as_people_type_it(tmp_path):
    text = "Inputs: art\r\nno-face: Paint\r\nseed: 010\r\ndedupe: yes\r\nstrokes: [20, 30]\r\nworkers:\r\n"
    (tmp_path / "c.yaml").write_bytes(text.encode("utf-16"))
    expected = {"inputs": ["art"], "no_face": "paint", "seed": 10, "dedupe": True, "strokes": (20, 30)}
    assert read_config(tmp_path / "c.yaml") == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("stroks: 3", "did you mean 'strokes'"),
        ("size: 64\nSize: 32", "line 2 sets size a second time"),
        ("- size", "setting: value"),
        ("size: [", "line 1"),
        ("background: #ffeedd", "in quotes"),
        ("paint:\n  size: 64", "line 1: paint takes a value"),
    ],
)
def test_a_wrong_config_file_gets_one_line(tmp_path, text, message):
    (tmp_path / "c.yaml").write_text(text)
    with pytest.raises(UsageError, match=message) as raised:
        read_config(tmp_path / "c.yaml")
    assert "\n" not in str(raised.value)
