"""The real command, with Ray, and what then reads its dataset."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from skimage import data

from impasto.cli.main import main
from impasto.pipeline.records import Input
from impasto.pipeline.sketch_settings import SketchSettings
from impasto.pipeline.sketcher import Sketcher
from impasto.segmentation import LABELS
from impasto.shards import open_dataset
from impasto.shards.kinds import MEMBERS
from impasto.sketch_paint.strokes import REGION

from .pictures import CURVES, drawing, photo, svg

DOCS = Path(__file__).parents[2] / "docs/sketch-paint.md"


def arguments(folder, *flags):
    return ["sketch-paint", str(folder / "art"), "-o", str(folder / "drawn"), "--size", "160", *flags]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("job")
    (art := folder / "art").mkdir()
    Image.fromarray(photo()).save(art / "portrait.png")
    Image.fromarray(drawing((20, 80, 180, 80))).save(art / "line.png")
    Image.new("RGB", (3000, 2), "white").save(art / "blank.png")
    (art / "shapes.svg").write_text(svg(CURVES), "utf-16")
    (art / "cut.svg").write_text(svg(CURVES)[:200])
    command = [sys.executable, "-m", "impasto.cli.main", *arguments(folder, "--workers", "1")]
    assert "4 painted, 0 skipped, 1 failed" in subprocess.check_output(command, text=True)
    return folder


def test_each_kind_of_input_gives_its_stages(folder):
    dataset = open_dataset(folder / "drawn")
    assert dataset.description["kind"] == "sketch-paint"
    samples = {sample.key.partition("-")[0]: sample for sample in dataset}
    assert all(sample.members == list(MEMBERS["sketch-paint"]) for sample in samples.values())
    counts = dict(zip(samples, dataset.column("label_counts"), strict=True))
    assert counts["line"] == [1, 0] and counts["blank"] == [0, 1] and counts["shapes"][1] == 7
    assert min(counts["portrait"]) > 20 and np.array_equal(samples["portrait"].target, photo())
    assert samples["blank"].final.shape == (1, 160, 3)


def test_it_verifies_resumes_and_refuses_other_settings(folder, capsys):
    assert main(["verify", str(folder / "drawn")]) == main(arguments(folder)) == 0
    printed = capsys.readouterr()
    assert "4 replayed" in printed.out and "Nothing to paint" in printed.err
    assert main(arguments(folder, "--proximity", "9")) == main(["generate", *arguments(folder)[1:]]) == 2
    first, second = capsys.readouterr().err.splitlines()
    assert "--proximity" in first and "a dataset of sketch-paint" in second


@pytest.mark.parametrize("model", ["target", "stroke", "region"])
def test_the_trainers_refuse_it(folder, tmp_path, capsys, model):
    assert main(["train", model, str(folder / "drawn"), "-o", str(tmp_path / "models")]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert "'sketch-paint'" in line and "impasto generate" in line


def test_the_examples_in_the_docs(folder, monkeypatch):
    monkeypatch.chdir(folder)
    for line in re.findall(r"^impasto (export [^#\n]*)", DOCS.read_text(), re.MULTILINE):
        assert main(line.split()) == 0
    [code] = re.findall(r"```python\n(.*?)```", DOCS.read_text(), re.DOTALL)
    exec(code, names := {})
    assert len(names["artwork"]) > 20 and names["halfway"].dtype == np.uint8


def test_by_regions_a_real_face_is_finished_last(tmp_path):
    Image.fromarray(data.astronaut()[:256, 96:352]).save(tmp_path / "face.png")
    sketcher = Sketcher(SketchSettings(group="regions", size=192), "cpu")
    [made] = sketcher.make([(sketcher.load(Input(location=str(tmp_path / "face.png"))), 0)])
    regions = made.artwork.strokes.paths[made.artwork.sketch_count :, REGION]
    assert (np.diff(regions) >= 0).all()
    assert {"background", "hair", "face", "mouth"} <= {LABELS[int(region)] for region in regions}
