import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from skimage.metrics import structural_similarity

from impasto.cli.main import main
from impasto.errors import UsageError
from impasto.shards import open_dataset
from impasto.training import continue_painting, evaluate, fill_region, load_model, perceptual, predict_target
from impasto.training.inference import blended
from impasto.training.settings import EvaluateSettings

from ..shards.builder import add_shard, psnr, sample
from .conftest import SMALL

PAGE = Path(__file__).parents[2] / "docs" / "training.md"


def example(heading):
    return re.search(r"```python\n(.*?)```", PAGE.read_text().split(f"# {heading}\n")[1], re.DOTALL)[1]


def test_the_json_holds_figures_that_can_be_checked(models, data, tmp_path, capsys):
    assert main(["evaluate", str(models), str(data), "--json", "--no-lpips", "-o", str(tmp_path)]) == 0
    results = json.loads(capsys.readouterr().out)
    assert list(results) == ["target", "stroke", "region"]
    assert all(r["held_out"] and (r["splits"], r["portraits"]) == (["test"], 1) for r in results.values())
    assert len(list(tmp_path.glob("*.png"))) == 6

    dataset = open_dataset(data)
    held, target = dataset["t"], results["target"]
    canvas = target["baselines"]["canvas"]["by_stage"]
    assert canvas["psnr"][3] == pytest.approx(psnr(held.canvas(10), held.target))
    assert canvas["ssim"][9] == pytest.approx(
        structural_similarity(held.final, held.target, channel_axis=2), 1e-4
    )
    predicted = predict_target(load_model(models, "target"), held.canvas(10))
    assert target["by_stage"]["psnr"][3] == pytest.approx(psnr(predicted, held.target), abs=0.3)
    assert target["psnr"] == pytest.approx(np.mean(target["by_stage"]["psnr"])) and target["lpips"] is None
    assert target["by_stage"]["psnr"][0] > canvas["psnr"][0] + 3

    baselines = results["stroke"]["baselines"]
    mean = np.concatenate([dataset[key].strokes for key in "ab"]).mean(0)
    assert baselines["mean_stroke"]["l1"] == pytest.approx(np.abs(held.strokes[1:] - mean).mean(), 1e-4)
    repeat = list(baselines["repeat_last"]["by_dimension"].values())
    assert repeat == pytest.approx(np.abs(np.diff(held.strokes, axis=0)).mean(0), 1e-4)
    assert results["stroke"]["mean_of_samples"]["l1"] < results["stroke"]["l1"]
    assert set(results["region"]["by_label"]) == {dataset.description["labels"][n] for n in held.labels}
    assert results["region"]["diversity"] > 0.02


def test_a_tiny_dataset_is_judged_on_its_training_data(tmp_path, capsys):
    for name, split in (("only-train", "train"), ("only-test", "test")):
        data = add_shard(tmp_path / name, [sample("a", split=split, brush="round", **SMALL)], split, "round")
        assert main(["train", "region", str(data), "-o", str(data / "models"), "--steps", "2"]) == 0
        assert main(["evaluate", str(data / "models"), str(data)]) == 0
        output = capsys.readouterr().out
        assert "figures are on training data" in output and "target: not trained" in output
        assert "0.179" in output and "another scale" in output


def test_a_training_portrait_is_not_held_out_under_another_name(models, tmp_path):
    shutil.copy(models / "region.safetensors", tmp_path)
    copies = [
        sample("copy", split="test", **SMALL),
        sample("new", "/images/a.jpg", split="test", size=(40, 40)),
    ]
    data = add_shard(tmp_path / "other", copies, "test")
    result = evaluate(tmp_path, data)["region"]
    assert not result["held_out"]
    add_shard(data, [sample("unseen", size=(32, 30), strokes=20)])
    result = evaluate(tmp_path, data)["region"]
    assert (result["held_out"], result["portraits"], result["splits"]) == (True, 1, ["train"])


def test_lpips_grows_with_the_difference(data):
    try:
        lpips = perceptual.Lpips()
    except UsageError as error:
        pytest.skip(str(error))
    stored = open_dataset(data)["a"]
    same, painted, blank = lpips(np.stack([stored.target, stored.final, stored.canvas(0)]), stored.target)
    assert same < 1e-6 and 0.05 < painted < blank < 1


def test_lpips_is_reported_as_unavailable(models, data, tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise ConnectionError

    monkeypatch.setattr(perceptual, "BACKBONE", ("timm/not-cached", *perceptual.BACKBONE[1:]))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", refuse)
    shutil.copy(models / "target.safetensors", tmp_path)
    result = evaluate(tmp_path, data, EvaluateSettings(split="validation"))["target"]
    assert result["lpips"] is None and "cannot download" in result["lpips_unavailable"] and result["psnr"] > 5


def test_a_prediction_replaces_the_canvas_only_where_it_changes_it():
    canvas = np.random.default_rng(0).integers(100, 140, (96, 192, 3), np.uint8)
    prediction = np.full((16, 32, 3), 120, np.uint8)
    prediction[:, 16:] = 10
    result = blended(canvas, prediction)
    assert np.abs(result[:, :64] - canvas[:, :64].astype(int)).max() <= 1 and (result[:, 128:] == 10).all()


def test_the_models_on_paintings(models, data):
    painting, stroke, region = (
        open_dataset(data).painting("b"),
        *(load_model(models, n) for n in ("stroke", "region")),
    )
    first, again, other = (
        continue_painting(stroke, painting.until(0), 5, seed).strokes for seed in (1, 1, 2)
    )
    assert first.shape == (5, 8) and np.array_equal(first, again) and not np.array_equal(first, other)
    assert np.array_equal(continue_painting(stroke, painting, 3, refresh=2).strokes[:70], painting.strokes)
    strokes = fill_region(region, "face", (0.2, 0.5, 0.4, 0.6), count=19)
    assert (
        strokes.shape == (19, 8) and ((strokes[:, :2] >= (0.2, 0.5)) & (strokes[:, :2] <= (0.4, 0.6))).all()
    )
    for call, message in [
        (lambda: fill_region(region, "hat", (0, 0, 1, 1)), "learnt no region 'hat'"),
        (lambda: fill_region(stroke, "face", (0, 0, 1, 1)), "needs the region model"),
        (lambda: continue_painting(stroke, replace(painting, color_space="linear"), 1), "in linear"),
        (lambda: load_model(data, "target"), "run `impasto train target"),
    ]:
        with pytest.raises(UsageError, match=message):
            call()


@pytest.mark.filterwarnings("ignore:This DataLoader will create")
def test_the_documented_examples(models, data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("out").symlink_to(data)
    Path("models").symlink_to(models)
    names = {}
    exec(example("Your own training loop"), names)
    assert names["canvas"].shape[1:] == (3, 64, 64) and names["optimizer"].state and names["loss"].isfinite()
    exec(example("Using the models"), names)
    assert names["intent"].shape == (32, 32, 3) and names["face"].shape[1] == 8
    assert len(names["further"].strokes) == len(names["painting"].strokes) + 20
