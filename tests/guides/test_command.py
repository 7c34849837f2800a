import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from impasto.cli.main import main
from impasto.segmentation import PALETTE, Label


@pytest.fixture
def image(astronaut, tmp_path):
    Image.fromarray(astronaut).save(tmp_path / "eileen.png")
    return tmp_path / "eileen.png"


def test_the_picture_is_made_in_silence_from_the_cache(models, image, tmp_path):
    output = tmp_path / "new" / "guides.png"
    command = [sys.executable, "-m", "impasto.cli.main", "guides", image, "-o", output, "--size", "200"]
    result = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"HF_HUB_OFFLINE": "1"})
    assert (result.returncode, result.stderr, result.stdout) == (0, "", f"Wrote {output} (1 face)\n")
    picture = np.asarray(Image.open(output))
    assert picture.shape[1] > 4 * 200
    regions = picture[:220, 210:420]
    assert all(
        (regions == PALETTE[label]).all(2).any() for label in (Label.HAIR, Label.MOUTH, Label.LEFT_EYE)
    )


def test_preparing_the_default_models_loads_no_network(models):
    script = """
import sys
from impasto.pipeline.guide_settings import GuideSettings
from impasto.pipeline.guides import prepare_models
assert len(prepare_models(GuideSettings())["attention"]["revision"]) == 40
assert not {"torch", "mediapipe"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.jpg -o out.png", "no such image file"),
        ("eileen.png -o out.txt", ".png file"),
        ("eileen.png -o ./eileen.png", "overwrite the image"),
        ("eileen.png -o out.png --maps absent", "no such folder"),
        ("eileen.png -o out.png --guides best", "open"),
        ("notes.jpg -o out.png", "notes.jpg: unreadable"),
    ],
)
def test_a_wrong_call_gets_one_line(image, tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.jpg").write_text("not a picture")
    assert main(["guides", *arguments.split()]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line and not (tmp_path / "out.png").exists()
