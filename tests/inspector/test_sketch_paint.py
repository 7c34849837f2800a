"""Sketch-paint samples in the player and the exports."""

import io
import json
from xml.etree import ElementTree

import av
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from impasto.cli.main import main
from impasto.shards import open_dataset
from impasto.sketch_paint.easel import Easel
from impasto.sketch_paint.pacing import clock

from ..shards.builder import psnr, sketch_dataset, sketched
from .viewing import click_share, open_player, pixels, step

WIDTH, HEIGHT = 200, 160


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("impasto.sketch_paint.pacing.MAX_FRAMES", 20)  # as if it had thousands of strokes
        return sketch_dataset(tmp_path_factory.mktemp("drawn"), [sketched("eileen", (WIDTH, HEIGHT))])


@pytest.fixture
def stored(drawn):
    return open_dataset(drawn)["eileen"]


@pytest.fixture
def export(drawn, tmp_path):
    def export(name, *flags):
        assert main(["export", str(drawn), "eileen", "-o", str(tmp_path / name), *flags]) == 0
        return tmp_path / name

    return export


def between_frames(stored):
    return int(stored.steps[-6] + stored.steps[-5]) // 2


def test_any_step_is_rendered_though_few_frames_are_stored(export, stored):
    easel, frames = Easel(stored.artwork), list(stored.canvases())
    assert len(frames) == len(stored.steps) <= 22 < len(stored.artwork)
    assert all(np.array_equal(f, easel.image_after(s)) for s, f in zip(stored.steps, frames, strict=True))
    between = between_frames(stored)
    assert not any(np.array_equal(frame, stored.canvas(between)) for frame in frames)
    assert np.array_equal(Image.open(export("a.png", "--step", str(between))), stored.canvas(between))
    large = Image.open(export("a.png", "--size", str(3 * WIDTH)))
    assert psnr(large.reduce(3), stored.final) > 33


def test_time_lapses_give_the_sketch_a_third_of_the_time(export, stored):
    with av.open(export("a.mp4", "--seconds", "0.7")) as container:
        frames = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
    assert psnr(frames[7], stored.sketch) > 28 and psnr(frames[-1], stored.final) > 28
    gif = Image.open(export("a.gif", "--seconds", "1"))
    gif.seek(gif.n_frames - 1)
    assert psnr(gif.convert("RGB"), stored.final) > 30


def test_the_json_file_and_the_svg_member_name_each_strokes_stage_and_cluster(export, stored):
    strokes = json.loads(export("a.json").read_text())["strokes"]
    assert [stroke["cluster"] for stroke in strokes] == stored.artwork.strokes.paths[:, 1].tolist()
    paths = ElementTree.fromstring(stored.read("strokes.svg")).findall(".//*[@data-step]")
    paths.sort(key=lambda path: int(path.get("data-step")))
    assert [(p.get("data-stage"), int(p.get("data-cluster")), p.get("d")) for p in paths] == [
        (stroke["stage"], stroke["cluster"], stroke["d"]) for stroke in strokes
    ]


def test_the_svg_plays_itself_as_the_easel_does(export, stored, page):
    page.set_viewport_size({"width": 2 * WIDTH, "height": 2 * HEIGHT})
    page.goto(export("a.svg", "--size", str(2 * WIDTH)).as_uri())
    page.evaluate("document.documentElement.pauseAnimations()")
    easel, times = Easel(stored.artwork.resized(2 * WIDTH)), 6 * clock(stored.artwork)
    for seconds in (0.1, 1.5, 3, 5, 7):
        page.evaluate(f"document.documentElement.setCurrentTime({seconds})")
        expected = easel.image_after(np.interp(seconds, times, np.arange(len(times))))
        assert psnr(Image.open(io.BytesIO(page.screenshot())).convert("RGB"), expected) > 28, seconds


def test_the_player(drawn, stored, serve, page):
    between, sketch_count = between_frames(stored), stored.artwork.sketch_count
    open_player(page, f"{serve(drawn)}#sample=eileen&stroke={between}")
    neighbours = [psnr(stored.canvas(s), stored.canvas(between)) for s in stored.steps[-6:-4]]
    assert psnr(pixels(page), stored.canvas(between)) > max(neighbours) + 8
    page.keyboard.press("ArrowUp")
    assert step(page) == sketch_count and np.array_equal(pixels(page), stored.sketch)
    for name in ("sketch", "clusters", "error", "path", "heat"):
        page.click(f"button[value={name}]")
        expect(page.locator(".final .overlay")).to_be_visible()
    stroke, pixel, share = Easel(stored.artwork).weights()
    whole = np.flatnonzero((share == 1) & (stroke >= sketch_count))[50]
    y, x = divmod(int(pixel[whole]), WIDTH)
    page.keyboard.press("End")
    click_share(page, ".final .picture", (x + 0.5) / WIDTH, (y + 0.5) / HEIGHT)
    assert step(page) == stroke[whole] + 1
