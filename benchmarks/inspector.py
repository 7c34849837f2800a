"""The inspector on a large dataset, in Chromium: start-up, first page, any sample, and scrubbing.

    python benchmarks/inspector.py DATASET [--samples 100000]

DATASET is a real, local one. Its rows are repeated under new keys, and its tars linked, so that the
large dataset has real pictures and a full-size index without taking hundreds of gigabytes.
"""

import argparse
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from playwright.sync_api import Page, sync_playwright

from impasto.shards import Store, open_dataset, read_shard_info
from impasto.shards.index import to_parquet

SHARD_SIZE = 256
OVERLAYS = ("none", "regions", "error", "path", "heat")

# Milliseconds, by the page's own clock, from following a link to the sample's picture and to scrubbing.
OPEN_SAMPLE = """async (key) => {
  const frame = () => new Promise(requestAnimationFrame);
  const until = async (done) => {
    while (!done()) await frame();
    await frame();
    return performance.now() - start;
  };
  const old = document.querySelector(".player"), start = performance.now();
  const find = (selector) => document.querySelector(".player") !== old && document.querySelector(selector);
  location.hash = `sample=${key}`;
  const shown = await until(() => find(".final img")?.naturalWidth || find("canvas.paint"));
  return [shown, await until(() => find(".player:not([aria-busy])"))];
}"""

# Frames a second when every frame jumps to a far stroke, which is the worst that a drag can ask for.
SCRUB = """async () => {
  const slider = document.querySelector(".lanes"), { left, width } = slider.getBoundingClientRect();
  const frames = 120, start = performance.now();
  for (let i = 0; i < frames; i++) {
    const before = slider.ariaValueNow, clientX = left + width * ((i * 0.618) % 1);
    slider.dispatchEvent(new PointerEvent("pointermove", { pointerId: 1, clientX }));
    if (slider.ariaValueNow === before) throw new Error("the slider did not move");
    await new Promise(requestAnimationFrame);
  }
  return (1000 * frames) / (performance.now() - start);
}"""


def enlarge(source: Path, folder: Path, samples: int) -> list[str]:
    """Writes the large dataset, and returns its keys."""
    description = open_dataset(source).description
    model = max(description["shards"], key=lambda shard: shard["count"])
    info = read_shard_info(Store(source), model["number"])
    table = pq.read_table(source / f"{info.name}.parquet")
    painted = [row for row in table.to_pylist() if row["status"] == "ok"]
    keys, shards, noise = [], [], random.Random(0)
    for number, first in enumerate(range(0, samples, SHARD_SIZE)):
        rows = []
        for index in range(first, min(samples, first + SHARD_SIZE)):
            row = painted[index % len(painted)]
            metadata = {"artist": f"artist {noise.randrange(5000)}", "year": noise.randrange(1400, 1950)}
            keys.append(f"{row['key']}-{index}")
            row = row | {
                name: value + noise.gauss(0, 0.01) for name, value in row.items() if type(value) is float
            }
            source_name = f"/images/{index // 1000}/{keys[-1]}.jpg"
            rows.append(
                row
                | {"key": keys[-1], "source": source_name, "shard": number, "metadata": json.dumps(metadata)}
            )
        shard = replace(info, number=number, count=len(rows), inputs=len(rows))
        shards.append({"name": shard.name, **asdict(shard)})
        path = folder / f"{shard.name}.parquet"
        path.write_bytes(to_parquet(pa.Table.from_pylist(rows, table.schema), shard))
        path.with_suffix(".tar").symlink_to(source / f"{info.name}.tar")
    (folder / "dataset.json").write_text(json.dumps(description | {"shards": shards}))
    if (source / "tip.png").exists():
        shutil.copy(source / "tip.png", folder)
    return keys


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def wait_for_pictures(page: Page) -> None:
    page.wait_for_function(
        """() => document.querySelector(".gallery:not([aria-busy]) .card")
        && [...document.images].every((image) => image.naturalWidth || image.y > innerHeight)"""
    )


def measure(page: Page, folder: Path, keys: list[str]) -> None:
    start = time.perf_counter()
    command = [sys.executable, "-m", "impasto.cli.main", "inspect", str(folder), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            url = next(word for word in server.stdout.readline().split() if word.startswith("http"))
            started = time.perf_counter() - start
            page.goto(url)
            wait_for_pictures(page)
            total = time.perf_counter() - start
            print(f"command to address printed        {started:6.2f} s")
            print(f"address to first page of pictures {total - started:6.2f} s")
            print(f"command to first page of pictures {total:6.2f} s   (target 2)")

            def change(state: str) -> None:
                with page.expect_response("**/api/inputs?*"):
                    page.evaluate("(state) => { location.hash = state; }", state)

            for state in (
                "sort=psnr",
                "label=hat",
                "sort=metadata.artist",
                "search=year<1500",
                "search=hals",
            ):
                print(f"{state:33} {seconds(lambda state=state: change(state)):6.2f} s")

            timings = [page.evaluate(OPEN_SAMPLE, key) for key in random.Random(1).sample(keys, 20)]
            for name, times in zip(("shown", "ready to scrub"), zip(*timings, strict=True), strict=True):
                median, worst = statistics.median(times) / 1000, max(times) / 1000
                print(f"a random sample {name:17} {median:6.2f} s   (worst of 20: {worst:.2f}; target 0.3)")

            for overlay in OVERLAYS:
                page.click(f"button[value={overlay}]")
                page.hover(".lanes")
                page.mouse.down()
                print(f"scrubbing, overlay {overlay:14} {page.evaluate(SCRUB):6.0f} fps (target 30)")
                page.mouse.up()
        finally:
            server.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--samples", type=int, default=100_000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        keys = enlarge(args.dataset.resolve(), Path(folder), args.samples)
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-gpu", offline]
        )
        print(f"{len(keys):,} samples, Chromium {browser.version} with no GPU, load {os.getloadavg()[0]:.1f}")
        measure(browser.new_page(viewport={"width": 1440, "height": 900}), Path(folder), keys)


if __name__ == "__main__":
    main()
