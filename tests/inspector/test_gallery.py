import csv

import pytest
from playwright.sync_api import expect

from impasto.inspector.server import PAGE_SIZE
from impasto.shards import Record, open_dataset

from ..shards.builder import add_shard, sample, unpainted
from .conftest import MARKUP
from .viewing import open_player

ODD = f"Été {MARKUP.replace('/', '')}.jpg"


@pytest.fixture
def names(page):
    return page.locator(".card .name")


def test_filters_sorting_and_the_worst(page, names, serve, folder):
    page.goto(serve(folder))
    expect(names).to_have_text(["hopper.jpg", "collins.jpg", ODD])
    expect(page.locator(".card img").first).to_have_js_property("naturalWidth", 96)
    page.get_by_role("button", name="Worst first").click()
    dataset = open_dataset(folder)
    worst = sorted(dataset, key=lambda entry: entry.info["metrics"]["psnr"])
    expect(names).to_have_text([entry.info["source"].removeprefix("/images/") for entry in worst])
    page.get_by_label("Sort by").select_option("metadata.year")
    expect(names).to_have_text(["collins.jpg", "hopper.jpg", ODD])
    page.get_by_label("Reverse the order").click()
    expect(names).to_have_text(["hopper.jpg", "collins.jpg", ODD])
    page.get_by_label("Label").select_option("nose")
    expect(names).to_have_text(["hopper.jpg", "collins.jpg"])
    page.get_by_label("Filter").fill("year<1000")
    expect(names).to_have_text(["collins.jpg"])
    page.reload()
    expect(names).to_have_text(["collins.jpg"])
    page.get_by_label("Split").select_option("test")
    expect(page.get_by_text("Nothing matches")).to_be_visible()
    page.get_by_label("Filter").fill("pnsr<3")
    expect(page.get_by_role("alert")).to_contain_text("There is no field 'pnsr'. Try psnr, ")


def test_reasons_names_and_metadata_stay_text(page, serve, folder):
    url = serve(folder)
    page.goto(url)
    page.get_by_role("button", name="Skipped 1").click()
    expect(page.locator(".unpainted td")).to_have_text(["landscape.jpg", "no face", "/images/landscape.jpg"])
    page.get_by_role("button", name="Failed 1").click()
    expect(page.locator(".unpainted")).to_contain_text(f"unreadable: {MARKUP}")
    open_player(page, f"{url}#sample=odd")
    expect(page.locator(".facts tr").nth(1)).to_have_text(MARKUP * 2)
    expect(page.locator(".crumb.current")).to_have_text(ODD)


def test_flags_become_a_list_that_the_loader_excludes(page, names, serve, folder):
    url = serve(folder)
    open_player(page, f"{url}#sample=collins")
    page.keyboard.press("f")
    expect(page.get_by_label("Flag")).to_have_attribute("aria-pressed", "true")
    page.keyboard.press("Escape")
    page.locator(".card").first.get_by_label("Flag").click()
    page.get_by_role("button", name="Flagged 2").click()
    expect(names).to_have_text(["hopper.jpg", "collins.jpg"])
    assert open_dataset(folder, exclude=folder / "flagged.txt").keys == ["odd"]

    page.goto(f"{serve(folder)}#view=flagged")  # another server, so from the file
    page.locator(".card").first.get_by_label("Flag").click()
    expect(page.get_by_role("button", name="Flagged 1")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_text("Exclusion list").click()
    assert open_dataset(folder, exclude=download.value.path()).keys == ["hopper", "odd"]


def test_the_csv_holds_no_formula_and_is_an_exclusion_list(page, serve, folder):
    page.goto(f"{serve(folder)}#split=test")
    with page.expect_download() as download:
        page.get_by_text("CSV").click()
    with open(download.value.path(), encoding="utf-8-sig", newline="") as file:
        [row] = csv.DictReader(file)
    assert (row["source"], row["metadata.artist"]) == (f"/images/{ODD}", "'=1+1")
    assert float(row["psnr"]) == open_dataset(folder)["odd"].info["metrics"]["psnr"]
    assert open_dataset(folder, exclude=download.value.path()).keys == ["hopper", "collins"]


def test_a_running_job_fills_the_gallery(page, names, serve, tmp_path):
    add_shard(tmp_path, [unpainted("landscape", "skipped", "no face")], complete=False)
    page.goto(serve(tmp_path))
    expect(page.get_by_text("Samples appear here")).to_be_visible()
    expect(page.get_by_role("status")).to_contain_text("Job not finished")
    small = vars(sample("a", size=(32, 32), strokes=4))
    many = [Record(**small | {"key": f"k{n}", "source": f"{n}.jpg"}) for n in range(PAGE_SIZE + 2)]
    add_shard(tmp_path, many)
    expect(names).to_have_count(PAGE_SIZE)
    expect(page.get_by_role("status")).not_to_contain_text("Job not finished")
    page.get_by_label("Next page").click()
    expect(names).to_have_text([f"{PAGE_SIZE}.jpg", f"{PAGE_SIZE + 1}.jpg"])


def test_an_unreadable_shard_is_named_above_the_rest(page, names, serve, folder):
    (folder / "shard-000001.parquet").write_bytes(b"")
    page.goto(serve(folder))
    expect(names).to_have_count(2)
    expect(page.locator(".results > .problem")).to_contain_text("shard-000001.parquet is unreadable")


def test_a_link_on_another_site_opens_the_page_but_that_site_reads_nothing(page, names, serve, folder):
    url = serve(folder)
    # The same server under its other name is another site to the browser.
    page.goto(url.replace("127.0.0.1", "localhost") + "static/theme.css")
    load = """(src) => new Promise((done) =>
        Object.assign(new Image(), { src, onload: () => done(true), onerror: () => done(false) }))"""
    assert page.evaluate(load, "/api/members/0/hopper/target.png")
    assert not page.evaluate(load, f"{url}api/members/0/hopper/target.png")
    page.evaluate("(url) => { location.href = url; }", url)
    expect(names).to_have_count(3)
