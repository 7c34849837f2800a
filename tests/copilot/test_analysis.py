import json
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from impasto.cli.main import main
from impasto.copilot import save_painting
from impasto.renderer.painting import Painting
from impasto.shards import open_dataset

from .drawing import stroke


@pytest.fixture(autouse=True)
def recordings(tmp_path, monkeypatch, begun):
    """Ten long, broad, red strokes, then ten short, fine, blue ones."""
    monkeypatch.chdir(tmp_path)
    marks = [stroke((0.1, k / 10), (0.9, k / 10), size=0.08, color=(1, 0, 0)) for k in range(10)]
    marks += [stroke((k / 10, 0.4), (k / 10, 0.6), size=0.01, color=(0, 0, 1)) for k in range(10)]
    mouse = [stroke((0.1, 0.1), (0.5, 0.5), pressure=level) for level in (0.5, 1)]
    others = [mouse[0], replace(marks[0], author="model"), *begun.history]
    for name, history in (("pen", marks + others), ("mouse", mouse), ("$_$ <b>", marks[:1])):
        save_painting(begun.with_history(history), f"{name}.json")
    save_painting(begun, "export.json")


def test_the_curves_are_the_artists_and_a_mouse_is_dropped(capsys, dataset):
    assert (
        main(["analyze", "pen.json", "mouse.json", "export.json", "--json", "--dataset", str(dataset)]) == 0
    )
    printed = capsys.readouterr()
    assert "mouse.json: dropped; its pressure is constant" in printed.err
    assert "20 strokes measured; 1 left out, at constant pressure; 21 left out" in printed.err
    result = json.loads(printed.out)
    curves = result["recordings"]
    assert result["dropped"] == ["mouse.json", "export.json"]
    assert curves["radius"] == [0.08] * 5 + [0.01] * 5
    assert curves["length"] == pytest.approx([0.8] * 5 + [0.2] * 5, abs=0.01)
    assert curves["hue"] == pytest.approx([0] * 5 + [240] * 5, abs=0.01)
    assert curves["pressure"] == pytest.approx([0.732] * 10, abs=0.001)
    first = np.concatenate([sample.strokes[:3, 3] for sample in open_dataset(dataset)])
    assert result["dataset"]["radius"][0] == pytest.approx(np.median(first))
    colours = {colour for _, colour in Image.open("analysis.png").convert("RGB").getcolors(10**6)}
    assert {(0x1F, 0x5F, 0xA8), (0xD2, 0x69, 0x1E)} <= colours  # both sets of curves


def test_only_a_mouse_draws_nothing(tmp_path, capsys):
    assert main(["analyze", "mouse.json"]) == 1
    assert "nothing to draw" in capsys.readouterr().err and not list(tmp_path.glob("*.png"))


def test_one_stroke_under_an_awkward_name():
    assert main(["analyze", "$_$ <b>.json", "-o", "out.svg"]) == 0
    assert ElementTree.parse("out.svg").getroot().tag.endswith("svg")


def test_nothing_is_replaced_unasked(tmp_path, dataset):
    (tmp_path / "analysis.png").write_text("mine")
    assert main(["analyze", "mouse.json", "--dataset", str(dataset)]) == 0
    assert (tmp_path / "analysis.png").read_text() == "mine" and Image.open("analysis-2.png").width > 1000
    assert main(["analyze", "pen.json", "-o", "mouse.json"]) == 2
    assert len(Painting.load("mouse.json").history) == 2
