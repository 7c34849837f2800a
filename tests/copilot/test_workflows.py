import json
import re
import shlex
import shutil
from dataclasses import replace
from pathlib import Path
from threading import Event

import numpy as np
import pytest
from PIL import Image

from impasto.cli.main import main
from impasto.copilot import Copilot, save_painting
from impasto.copilot.handles import GROWTH, SHIFT
from impasto.copilot.workflows import HISTORY
from impasto.renderer import BRUSH_NAMES
from impasto.renderer.painting import Painting

from .drawing import LASSO, doodle, error, outside, reread, stroke

DOCS = Path(__file__).parents[2] / "docs" / "copilot.md"


@pytest.fixture(scope="module")
def copilot(models):
    return Copilot(models)


@pytest.fixture(scope="module")
def guided(models, portrait):
    return Copilot(models, portrait)


@pytest.mark.parametrize("space", ["srgb", "linear"])
@pytest.mark.parametrize("brush", BRUSH_NAMES)
def test_optimize_moves_toward_the_target_within_its_strength(brush, space, portrait):
    painting, target = doodle(8, [brush], height=64, color_space=space), portrait[:64]
    errors = [error(painting, target)]
    for strength in (0.1, 0.6):
        result = reread(Copilot(reference=target).optimize(painting, strength))
        errors.append(error(result, target))
        for old, new in zip(painting.history, result.history, strict=True):
            change = np.abs(new.path.samples - old.path.samples).max(0)
            assert change[:2].max() <= strength * SHIFT + 1e-6 and change[3] == 0
            assert abs(np.log(new.path.pen.size / old.path.pen.size)) <= strength * np.log(GROWTH) + 1e-6
            assert np.abs(np.subtract(new.path.pen.color, old.path.pen.color)).max() <= strength + 1e-6
            assert new.author == "artist" and new.refined
    assert errors[0] > errors[1] > errors[2]


def test_a_target_close_to_the_painting_is_reached_from_a_reduced_canvas(monkeypatch):
    monkeypatch.setattr("impasto.copilot.workflows.HISTORY", replace(HISTORY, pixels=2e4, stamps=100))
    painting = doodle(30, ["tip"])
    target = 255 - ((255 - painting.image()) * 0.9).astype(np.uint8)
    assert error(Copilot(reference=target).optimize(painting), target) < 0.5 * error(painting, target)


def test_nothing_changes_at_no_strength_on_target_or_once_stopped(begun, portrait):
    assert Copilot(reference=portrait).optimize(begun, 0) is begun
    assert Copilot(reference=begun.image()).optimize(begun, 1) is begun
    (stop := Event()).set()
    assert Copilot(reference=portrait).optimize(begun, stop=stop) is begun


@pytest.mark.parametrize("brush", BRUSH_NAMES)
def test_the_brush_recovers_a_stroke_that_missed(brush):
    under = doodle(4, width=128, height=96)
    meant = stroke((0.3, 0.3), (0.7, 0.5), brush, color=(0.1, 0.3, 0.7))
    missed = stroke((0.3, 0.315), (0.7, 0.485), brush, size=0.035, color=(0.25, 0.2, 0.6))
    target, painting = (under.with_history([*under.history, mark]) for mark in (meant, missed))
    result = Copilot(reference=target.image()).brush(painting, 0.5)
    assert result.history[:-1] == under.history
    assert error(result, target.image()) < 0.25 * error(painting, target.image())


def test_each_workflow_nears_the_predicted_target(copilot, begun):
    painting = begun.with_history([*begun.history, stroke((0.3, 0.3), (0.6, 0.7), color=(0, 1, 0))])
    target = copilot.target(painting)
    for result in (copilot.optimize(painting), copilot.brush(painting), copilot.complete(painting, 8)):
        assert error(result, target) < error(painting, target)


def test_completion_adds_the_models_strokes_and_nears_a_reference(guided, portrait):
    for painting in (Painting.blank(96, 96), doodle(3, color_space="linear")):
        result = guided.complete(painting, 14)
        count = len(painting.history)
        assert result.history[:count] == painting.history
        assert [mark.author for mark in result.history[count:]] == ["model"] * 14
        assert error(result, portrait) < 0.8 * error(painting, portrait)


def test_refresh_sets_how_often_the_target_is_predicted(copilot, begun):
    for refresh, expected in ((1, 4), (2, 2)):
        steps = [step for _, step in zip(range(4), copilot.steps(begun, refresh=refresh), strict=False)]
        assert len({step.target.tobytes() for step in steps}) == expected


@pytest.mark.parametrize("workflow", ["optimize", "complete", "inpaint", "brush"])
def test_the_lasso_holds_on_replay(workflow, guided):
    crossing = doodle(12, height=88)
    painting = crossing.with_history([*crossing.history, stroke((0.3, 0.3), (0.3, 0.6), size=0.05)])
    options = {"complete": {"count": 6}, "inpaint": {"label": "face"}}.get(workflow, {"strength": 1})
    result = reread(getattr(guided, workflow)(painting, lasso=LASSO, **options))
    changed = (result.image() != painting.image()).any(2)
    assert changed.sum() > 50 and not changed[outside(LASSO, painting)].any()


def test_a_seed_repeats(copilot, begun):
    for run in (
        lambda seed: copilot.complete(begun, 3, seed=seed),
        lambda seed: copilot.inpaint(begun, LASSO, "face", seed=seed),
    ):
        assert run(4).to_json() == run(4).to_json() != run(5).to_json()


def test_inpainted_strokes_carry_their_label_and_can_be_refitted_again(copilot, guided, begun, portrait):
    filled = copilot.inpaint(begun, LASSO, "face", count=9)
    assert [(mark.author, mark.label) for mark in filled.history[20:]] == [("model", 5)] * 9
    refitted = guided.optimize(reread(filled), strength=0)
    assert np.array_equal(refitted.strokes[:20], begun.strokes)
    assert error(refitted, portrait) < error(filled, portrait)
    assert not (refitted.image() != begun.image()).any(2)[outside(LASSO, begun)].any()


@pytest.fixture
def folder(tmp_path, monkeypatch, portrait):
    monkeypatch.chdir(tmp_path)
    save_painting(doodle(4), "sketch.json")
    Image.fromarray(portrait).resize((150, 110)).save("sitter.jpg")
    return tmp_path


def test_the_docs_examples_run(folder, models, dataset, capsys):
    shutil.copytree(models, "models")
    shutil.copytree(dataset, "dataset")
    text = DOCS.read_text()
    commands = re.findall(r"^impasto ((?:assist|analyze) .*)", text, re.MULTILINE)
    assert len(commands) >= 5
    for command in commands:
        assert main(shlex.split(command, comments=True)) == 0, command
    assert "Changed nothing" not in capsys.readouterr().out
    [program], [file] = (re.findall(rf"```{kind}\n(.*?)```", text, re.DOTALL) for kind in ("python", "json"))
    exec(program, {})
    assert Painting.load("finished.json").history[-1].author == "model"
    assert [mark.author for mark in Painting.from_json(file).history] == [None, "artist", "model"]


def test_an_export_is_optimized_in_place(folder, dataset):
    assert main(["export", str(dataset), "a", "-o", "a.json"]) == 0
    command = "assist optimize a.json --reference sitter.jpg -o a.json --picture a.png"
    assert main(command.split()) == 0
    assert any(entry["refined"] for entry in json.loads(Path("a.json").read_text())["strokes"])
    assert np.array_equal(Image.open("a.png"), Painting.load("a.json").image())


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("optimize sketch.json", "impasto train target DATASET -o MODELS"),
        ("brush sketch.json --models .", "impasto train target DATASET -o ."),
        ("complete sketch.json --reference sitter.jpg", "impasto train stroke"),
        ("inpaint sketch.json --lasso 0,0,1,0,1,1 --label hair", "impasto train region"),
        ("inpaint sketch.json --lasso 0,0,1,0,1,1 --label tail --models MODELS", "choose from"),
        ("inpaint sketch.json --label hair", "--lasso"),
        ("optimize sketch.json --lasso 10,10,90,10,90,90", "not in pixels"),
        ("optimize sketch.json --lasso 0,0,1,1", "3 to 4,096 corners"),
        ("optimize sketch.json --lasso 0,0,0,nan,1,1", "canvas units"),
        ("optimize sketch.json --lasso -0.5,0,-0.1,0,-0.1,1", "holds no pixel"),
        ("optimize sketch.json --strength 3", "--strength must be a number from 0 to 1"),
        ("complete sketch.json --count 0", "--count must be"),
        ("optimize gone.json", "cannot open gone.json"),
        ("optimize sitter.jpg", "not JSON"),
        ("optimize sketch.json --reference sketch.json", "cannot read the reference"),
        ("optimize sketch.json --reference sitter.jpg --picture out.bmp", "must end in .png"),
        ("optimize sketch.json -o sitter.jpg", "must end in .json"),
        ("brush sketch.json --reference sitter.jpg -o s3://bucket/a.json", "not a URL"),
        ("optimize sketch.json -o notes.json", "is not a painting"),
    ],
)
def test_a_wrong_call_gets_one_line_and_writes_nothing(command, message, folder, models, capsys):
    Path("notes.json").write_text("{}")
    words = [str(models) if word == "MODELS" else word for word in command.split()]
    assert main(["assist", *words, *([] if "-o" in words else ["-o", "out.json"])]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert message in line and len(list(folder.iterdir())) == 3
