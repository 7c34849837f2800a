import re

import numpy as np
import pytest
import torch
from playwright.sync_api import expect

from impasto.renderer.reference import alphas
from impasto.segmentation import PALETTE
from impasto.shards import open_dataset

from ..shards.builder import add_shard, damage_member, psnr, sample
from .viewing import click_share, open_player, pixels, step


def test_scrubbing_and_stepping_show_the_stored_frames(page, serve, folder):
    stored = open_dataset(folder)["hopper"]
    open_player(page, f"{serve(folder)}#sample=hopper")
    first_region = int(np.flatnonzero(np.diff(stored.labels))[0]) + 1
    presses = {"ArrowLeft": 39, "Shift+ArrowLeft": 29, "Home": 0, "ArrowDown": first_region, "End": 40}
    for key, expected in presses.items():
        page.keyboard.press(key)
        assert step(page) == expected
        assert np.array_equal(pixels(page), stored.canvas(expected))

    box = page.get_by_role("slider").bounding_box()
    page.mouse.move(box["x"] + 1, box["y"] + 10)
    page.mouse.down()
    for expected in (30, 11, 12, 25):
        page.mouse.move(box["x"] + box["width"] * expected / 40, box["y"] - 50)
        assert np.array_equal(pixels(page), stored.canvas(expected))
    page.mouse.up()
    page.get_by_label("Next stroke").click()
    readout = f"26 of 40 · {psnr(stored.canvas(26), stored.target):.1f} dB"
    expect(page.locator(".final figcaption")).to_contain_text(readout)
    for number in stored.strokes[25, :5]:
        expect(page.locator("table.stroke")).to_contain_text(f"{round(float(number), 6):.4f}")


def test_playing_runs_to_the_end_and_space_pauses(page, serve, folder):
    open_player(page, f"{serve(folder)}#sample=hopper&stroke=30")
    page.get_by_label("Play").click()
    expect(page.get_by_role("slider")).to_have_attribute("aria-valuenow", "40")
    page.get_by_label("Speed").select_option("0.1")
    page.keyboard.press("Space")
    expect(page.get_by_label("Pause")).to_be_visible()
    expect(page.get_by_role("slider")).not_to_have_attribute("aria-valuenow", "40")
    page.keyboard.press("Space")
    expect(page.get_by_label("Play")).to_be_visible()


@pytest.mark.parametrize("brush", ["round", "tip", "gaussian"])
def test_a_click_jumps_to_the_stroke_that_shows_most_there(page, serve, tmp_path, brush):
    dataset = open_dataset(add_shard(tmp_path, [sample("a", brush=brush, size=(72, 96))], brush=brush))
    alpha = alphas(torch.from_numpy(dataset["a"].strokes), dataset.brush, (72, 96)).numpy()
    above = np.cumprod(1 - alpha[::-1], axis=0)[::-1]
    weights = alpha * np.concatenate([above[1:], np.ones_like(above[:1])])
    open_player(page, f"{serve(tmp_path)}#sample=a")
    for row, column in [(10, 12), (36, 48), (30, 55), (60, 70), (45, 40)]:
        page.keyboard.press("End")
        click_share(page, "canvas.paint", (column + 0.5) / 96, (row + 0.5) / 72)
        assert step(page) == weights[:, row, column].argmax() + 1
        inside = "(path, [x, y]) => path.isPointInFill(new DOMPoint(x, y))"
        paint, outline = alpha[step(page) - 1], page.locator(".final .outline path").first
        y, x = np.argwhere(paint > 0.5 * paint.max()).mean(axis=0) + 0.5
        assert outline.evaluate(inside, [x, y])
        for y, x in np.argwhere(paint == 0)[:1] + 0.5:
            assert not outline.evaluate(inside, [x, y])


def test_the_timeline_is_coloured_by_region(page, serve, folder):
    labels = open_dataset(folder)["hopper"].labels
    open_player(page, f"{serve(folder)}#sample=hopper")
    band = pixels(page, "canvas.band")[1]
    assert [tuple(band[int(len(band) * (k + 0.5) / 40)]) for k in range(40)] == [PALETTE[n] for n in labels]


def test_overlays(page, serve, folder):
    stored = open_dataset(folder)["hopper"]
    open_player(page, f"{serve(folder)}#sample=hopper")
    seen = {}
    for name in ("Regions", "Normals", "Attention", "Error", "Path", "Heat map"):
        page.get_by_role("button", name="Paint", exact=True).click()
        expect(page.locator(".final .overlay")).to_be_hidden()
        page.get_by_role("button", name=name).click()
        expect(page.locator(".final .overlay")).to_be_visible()
        overlay = pixels(page, ".final .overlay").astype(int)
        centres = ((np.arange(96) + 0.5) * len(overlay) / 96).astype(int)
        seen[name] = overlay[np.ix_(centres, centres)]

    def correlation(first, second):
        return np.corrcoef(first.ravel(), second.ravel())[0, 1]

    assert np.abs(seen["Regions"][48, 48] - PALETTE[8]).max() <= 2
    assert correlation(seen["Normals"][::2, ::2], stored.normals) > 0.98
    assert correlation(seen["Attention"][4::8, 4::8].sum(2), stored.attention) > 0.95
    assert correlation(seen["Error"].sum(2), np.abs(stored.final.astype(int) - stored.target).sum(2)) > 0.85
    assert seen["Heat map"][48, 48, 0] > seen["Heat map"][3, 3, 0] + 100  # the nose is late, and red
    page.keyboard.press("6")
    expect(page).to_have_url(re.compile("overlay=path"))
    path = pixels(page, ".final .overlay")
    x, y = np.minimum(stored.strokes[-1, :2] * len(path), len(path) - 1).astype(int)
    assert path[y, x, 0] > 200


def test_a_link_restores_the_sample_stroke_and_overlay(page, serve, folder):
    page.goto(serve(folder))
    page.get_by_text("collins.jpg").click()
    page.wait_for_selector(".player:not([aria-busy])")
    page.keyboard.press("Shift+ArrowLeft")
    page.keyboard.press("5")
    expect(page).to_have_url(re.compile("#sample=collins&stroke=15&overlay=error$"))
    open_player(page, page.url)
    assert np.array_equal(pixels(page), open_dataset(folder)["collins"].canvas(15))
    expect(page.get_by_role("button", name="Error")).to_have_attribute("aria-pressed", "true")
    page.keyboard.press("[")
    expect(page).to_have_url(re.compile("#sample=hopper&overlay=error&stroke=40$"))
    page.keyboard.press("Escape")
    expect(page.locator(".card")).to_have_count(3)


def test_a_stale_link_explains_itself(page, serve, folder):
    url = serve(folder)
    open_player(page, f"{url}#sample=hopper&stroke=999&overlay=constructor")
    assert step(page) == 40
    page.goto(f"{url}#sample=gone")
    expect(page.get_by_role("alert")).to_have_text("This dataset has no sample gone.")


def test_two_datasets_side_by_side(page, serve, folder, tmp_path):
    # The same picture from another folder, so under another key, with half as many strokes.
    record = sample("moved", source="/copy/hopper.jpg", brush="round", strokes=20)
    other = add_shard(tmp_path / "round/first", [record], brush="round")
    url = serve(folder, other)
    open_player(page, f"{url}#sample=hopper&stroke=20")
    assert np.array_equal(pixels(page, index=0), open_dataset(folder)["hopper"].canvas(20))
    assert np.array_equal(pixels(page, index=1), open_dataset(other)["moved"].canvas(10))
    open_player(page, f"{url}#sample=collins")
    expect(page.get_by_role("alert")).to_have_text("round/first has no painting of this portrait.")
    page.goto(f"{url}#sort=change_psnr")
    expect(page.locator(".card").first).to_contain_text(re.compile(r"hopper.jpg.* dB → .* dB"))


def test_a_damaged_sample_says_so_and_the_rest_opens(page, serve, folder):
    damage_member(folder, "hopper", "canvases")
    damage_member(folder, "collins", "normals.png")
    (folder / "shard-000001.tar").unlink()
    url = serve(folder)
    open_player(page, f"{url}#sample=hopper")
    expect(page.get_by_role("alert")).to_contain_text("hopper.canvases fails its checksum")
    page.goto(f"{url}#sample=odd")
    expect(page.get_by_role("alert")).to_contain_text("shard-000001.tar is missing")
    open_player(page, f"{url}#sample=collins&overlay=normals")
    expect(page.get_by_role("alert")).to_contain_text("collins.normals.png fails its checksum")
    assert np.array_equal(pixels(page), open_dataset(folder)["collins"].final)
    page.goto(url)
    expect(page.locator(".card", has_text="Unreadable")).to_have_count(1)
