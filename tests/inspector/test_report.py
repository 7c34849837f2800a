import numpy as np
from playwright.sync_api import expect

from impasto.cli.main import main
from impasto.shards import open_dataset

from ..shards.builder import add_shard, damage_member, unpainted
from .conftest import MARKUP


def open_report(page, folder):
    path = folder.parent / "report.html"
    assert main(["report", str(folder), "-o", str(path)]) == 0
    page.goto(path.as_uri())


def test_the_figures_are_the_datasets(page, folder):
    add_shard(folder, [unpainted("short", "failed", "unreadable: truncated")], note=MARKUP)
    open_report(page, folder)
    samples = sorted(open_dataset(folder), key=lambda entry: entry.info["metrics"]["psnr"])
    expect(page.locator("#counts dd")).to_have_text(["3", "1", "2", "75"])
    expect(page.locator("#reasons td")).to_have_text(
        ["2 failed", "unreadable", "cut.jpg, short.jpg", "1 skipped", "no face", "landscape.jpg"]
    )
    for index, name in [(0, "psnr"), (2, "face_psnr")]:  # one sample has no face
        values = [value for entry in samples if (value := entry.info["metrics"][name]) is not None]
        figure = page.locator("#fidelity figure").nth(index)
        expect(figure.locator("strong")).to_have_text(f"{np.mean(values):.1f}")
        assert sum(int(bar.get_attribute("title")) for bar in figure.locator(".bins i").all()) == len(values)
    expect(page.locator("#order")).to_contain_text("Size order")
    counts = np.bincount(np.concatenate([entry.labels for entry in samples]), minlength=15)
    expect(page.locator("#labels .figure")).to_have_text([f"{count / 3:.1f}" for count in counts])
    assert len(page.locator("#sizes polyline").get_attribute("points").split()) == 101
    expect(page.locator("#timings .figure")).to_have_text(["0.8 s · 25%", "2.2 s · 75%"])
    expect(page.locator("#best figcaption span").first).to_have_attribute("title", samples[-1].key)
    expect(page.locator("#worst figcaption span").first).to_have_attribute("title", samples[0].key)
    assert page.evaluate("[...document.images].map((image) => image.naturalWidth)") == [96] * 6
    expect(page.get_by_role("cell", name=MARKUP, exact=True)).to_be_visible()


def test_a_damaged_dataset(page, folder):
    damage_member(folder, "hopper", "final.png")
    (folder / "shard-000001.parquet").unlink()
    open_report(page, folder)
    expect(page.locator("#damage .problem")).to_contain_text(
        ["shard-000001.parquet is missing", "hopper.final.png"]
    )
    expect(page.locator("#counts dd").first).to_have_text("2")


def test_a_dataset_with_nothing_painted_yet(page, tmp_path):
    folder = add_shard(tmp_path / "out", [], complete=False)
    open_report(page, folder)
    expect(page.locator("#counts dd")).to_have_text(["0"] * 4)
    expect(page.locator("header")).to_contain_text("the job has not finished")
