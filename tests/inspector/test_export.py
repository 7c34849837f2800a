import io
import json
import os
from xml.etree import ElementTree

import av
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from impasto.cli.main import main
from impasto.renderer import render_image
from impasto.renderer.painting import Painting
from impasto.shards import open_dataset

from ..shards.builder import add_shard, damage_member, psnr, sample
from .conftest import MARKUP
from .viewing import open_player, pixels


@pytest.fixture
def export(folder, tmp_path):
    def export(name, *flags, key="collins", dataset=folder):
        assert main(["export", str(dataset), key, "-o", str(tmp_path / name), *flags]) == 0
        return tmp_path / name

    return export


@pytest.fixture
def stored(folder):
    return open_dataset(folder)["collins"]


def test_png_at_any_step_and_size(export, stored):
    assert np.array_equal(Image.open(export("new/a.PNG", key="collins.jpg")), stored.final)
    assert np.array_equal(Image.open(export("a.png", "--step", "0")), stored.canvas(0))
    assert np.array_equal(Image.open(export("a.png", "--step", "40%")), stored.canvas(10))
    large = Image.open(export("a.png", "--step", "7", "--size", "400"))
    assert np.array_equal(large, render_image(stored.strokes[:7], "tip", (300, 400)))


def test_a_strip_of_stages_ends_with_the_target(export, stored):
    strip = np.array(Image.open(export("a.png", "--strip", "20%,25")))
    for index, expected in enumerate([stored.canvas(5), stored.final, stored.target]):
        assert np.array_equal(strip[:, 97 * index :][:, :96], expected)
    assert Image.open(export("a.png", "--strip", "--size", "64")).size == (5 * 65 - 1, 48)


def test_gif(export, stored):
    gif = Image.open(export("a.gif"))
    assert gif.n_frames == 26
    for step in (0, 12, 25):
        gif.seek(step)
        assert psnr(gif.convert("RGB"), stored.canvas(step)) > 33
    assert gif.info["duration"] == 2000


def test_mp4_of_an_odd_size(export, stored):
    with av.open(export("a.mp4", "--seconds", "1", "--size", "255")) as container:
        assert container.streams.video[0].codec_context.name == "h264"
        frames = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
    assert len(frames) == 90 and frames[0].shape == (192, 256, 3)
    assert frames[0].min() >= 253
    assert psnr(frames[-1][:191, :255], render_image(stored.strokes, "tip", (191, 255))) > 36


@pytest.mark.parametrize("recipe", ["refined", "paper"])
@pytest.mark.parametrize("brush", ["round", "tip", "gaussian"])
def test_svg_matches_the_render_in_chromium(export, page, tmp_path, brush, recipe):
    record = sample("a", picture="astronaut", brush=brush, recipe=recipe, size=(384, 512), strokes=350)
    dataset = add_shard(tmp_path / "out", [record], brush=brush)
    path = export("a.svg", key="a", dataset=dataset)
    assert len(ElementTree.parse(path).find(".//*[@id='strokes']")) == 350
    page.set_viewport_size({"width": 512, "height": 384})
    page.goto(path.as_uri())
    assert (
        psnr(Image.open(io.BytesIO(page.screenshot())).convert("RGB"), open_dataset(dataset)["a"].final) >= 35
    )


def test_with_seconds_the_svg_paints_itself(export, page, stored):
    page.set_viewport_size({"width": 96, "height": 72})
    page.goto(export("a.svg", "--seconds", "25").as_uri())
    page.evaluate("document.documentElement.pauseAnimations(); document.documentElement.setCurrentTime(3.5)")
    shown = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    assert max(range(26), key=lambda step: psnr(shown, stored.canvas(step))) == 3


def test_the_html_player_needs_nothing_else(export, page, folder):
    path = export("a.html", key="odd")
    open_player(page, f"{path.as_uri()}#stroke=4&overlay=heat")
    assert np.array_equal(pixels(page), open_dataset(folder)["odd"].canvas(4))
    expect(page.locator(".final .overlay")).to_be_visible()
    expect(page.locator(".facts")).to_contain_text(MARKUP)
    assert "/images/" not in path.read_text()
    open_player(page, path.as_uri())  # without a link, it plays by itself
    expect(page.get_by_role("slider")).to_have_attribute("aria-valuenow", "10")


def test_the_painting_file_paints_the_same_picture(export, stored):
    painting = Painting.load(export("a.json"))
    assert np.array_equal(painting.strokes, stored.strokes) and np.array_equal(painting.labels, stored.labels)
    assert np.array_equal(painting.image(), stored.final)
    assert len(json.loads(export("a.json", "--step", "3").read_text())["strokes"]) == 3


@pytest.mark.parametrize(
    ("output", "name"),
    [(["x/{key}.png"], "{}.png"), (["x/all.png"], "all-{}.png"), (["x", "--format", "png"], "{}.png")],
)
def test_all_goes_on_past_a_damaged_sample(folder, tmp_path, monkeypatch, capsys, output, name):
    monkeypatch.chdir(tmp_path)
    damage_member(folder, "hopper", "final.png")
    assert main(["export", str(folder), "--all", "-o", *output]) == 1
    assert sorted(os.listdir("x")) == [name.format("collins"), name.format("odd")]
    assert "hopper.final.png fails its checksum" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("colins -o a.png", "the nearest are collins"),
        ("-o a.png colins", "the nearest are collins"),
        ("-o a.png", "KEY or --all"),
        ("--all -o a.png --step 20", "0 to 10 strokes"),
        ("collins -o a.jpg", "must end in .png"),
        ("--all -o a", "--format"),
        ("collins -o a.png --step 26", "0 to 25 strokes"),
        ("collins -o a.png --step half", "0 to 25 strokes"),
        ("collins -o a.png --size 0", "size must be from 1"),
        ("collins -o a.png --size 99999", "size"),
        ("collins -o a.gif --size 16000", "lower --size"),
        ("collins -o a.mp4 --size 5000", "at most 4096"),
        ("collins -o a.gif --seconds nan", "--seconds must"),
        ("collins -o a.svg --strip", "--strip does not apply"),
        ("collins -o first/dataset.json", "belongs to a dataset"),
        ("collins -o first/README.md/a.png", "cannot write"),
    ],
)
def test_a_wrong_call_gets_one_line_and_writes_nothing(
    folder, tmp_path, monkeypatch, capsys, arguments, message
):
    monkeypatch.chdir(tmp_path)
    assert main(["export", "first", *arguments.split()]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
    assert os.listdir() == ["first"] and len(open_dataset(folder)) == 3
