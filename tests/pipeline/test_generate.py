"""The whole product: the real command, models and Ray."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from harness import IMPASTO, Run, digests, picture
from PIL import ImageOps

from impasto.cli.main import main
from impasto.pipeline import paint
from impasto.pipeline.plan import Plan
from impasto.pipeline.settings import PaintSettings
from impasto.pipeline.sharing import Probe
from impasto.pipeline.staging import Staging
from impasto.pipeline.stroke_method import StrokeMethod
from impasto.pipeline.worker import Worker
from impasto.shards import Store, open_dataset

CONFIG = "size: 64\nstrokes: 30-40\nvariants: 3\nsplit: 100/0/0\nshard-size: 9\nbrush: round\n"


@pytest.fixture(scope="module")
def folder(tmp_path_factory, photos):
    folder = tmp_path_factory.mktemp("real")
    images = {
        "grace": photos[0],
        "eileen": photos[1],
        "mirror": ImageOps.mirror(photos[0]),
        "blur": picture(0),
    }
    for name, image in images.items():
        image.save(folder / f"{name}.jpg")
    (folder / "cut.jpg").write_bytes((folder / "grace.jpg").read_bytes()[:9000])
    (folder / "m.csv").write_text(
        "File;Artist\n" + "".join(f"{name}.jpg;=É {name}\n" for name in [*images, "cut"])
    )
    (folder / "job.yaml").write_text(CONFIG)
    return folder


def arguments(folder, out):
    return [
        "generate",
        str(folder / "m.csv"),
        "-o",
        str(out),
        "--config",
        str(folder / "job.yaml"),
        "--brush",
        "tip",
    ]


@pytest.fixture(scope="module")
def first_run(folder):
    with Run(IMPASTO, *arguments(folder, folder / "out"), "--workers", 2, "--device", "cpu") as run:
        assert run.finish() == 0, run.stderr
        assert not run.processes()
    return run


def test_the_summary(first_run, folder):
    assert first_run.messages == [] and "15/15" in first_run.stderr
    for expected in (
        "9 painted, 3 skipped, 3 failed",
        "no face",
        "truncated",
        "Mean PSNR",
        "impasto inspect",
    ):
        assert expected in first_run.stdout
    settings = json.loads((folder / "out/dataset.json").read_text())["settings"]
    assert (settings["brush"], settings["strokes"], settings["variants"]) == ("tip", [30, 40], 3)
    assert not {"workers", "device", "address"} & settings.keys()


def test_a_sample_is_what_paint_gives(first_run, folder):
    dataset = open_dataset(folder / "out")
    [key] = [key for key in dataset.keys if key.startswith("eileen") and key.endswith("-2")]
    painted = paint(folder / "eileen.jpg", size=64, strokes="30-40", variant=2, device="cpu")
    assert np.array_equal(dataset[key].strokes, painted.strokes)
    assert np.array_equal(dataset[key].final, painted.final)
    assert dataset.rows["metadata"][3].as_py() == '{"artist": "=É eileen"}'


def test_one_worker_repairs_what_verify_names_byte_for_byte(first_run, folder, tmp_path, capsys):
    out = shutil.copytree(folder / "out", tmp_path / "out")
    assert main(["verify", str(out)]) == 0
    with (out / "shard-000000.tar").open("r+b") as tar:
        tar.seek(4000)
        tar.write(b"rot")
    assert main(["verify", str(out)]) == 1
    assert "shard-000000.tar" in capsys.readouterr().out
    # A second start compiles no kernel.
    caches = {path: path.stat().st_mtime_ns for path in kernel_caches()}
    with Run(IMPASTO, *arguments(folder, out), "--workers", 1, "--device", "cpu") as run:
        assert run.finish() == 0
    assert digests(out) == digests(folder / "out")
    assert caches and caches == {path: path.stat().st_mtime_ns for path in kernel_caches()}
    assert main(["verify", str(out)]) == main(arguments(folder, out)) == 0
    assert "Nothing to paint" in capsys.readouterr().err


def kernel_caches():
    import impasto

    return Path(os.environ.get("NUMBA_CACHE_DIR") or Path(impasto.__file__).with_name("renderer")).rglob(
        "*.nbc"
    )


def test_the_gpu_workers_shape_paints_a_batch_as_well(first_run, folder, tmp_path):
    plan, store = Plan(Store(folder / "out/.job")), Store(tmp_path)
    Staging(store).create()
    method = StrokeMethod(PaintSettings(size=64, strokes=(30, 40)))
    worker = Worker(method, store, Probe(store.url, store.url, []))
    worker.start("cpu", threads=2, batch_size=64)
    assert worker.process(plan.tasks(plan.shards[0])) == [("ok", None)] * 9
    batched, alone = [Staging(store).get(0, index) for index in range(9)], open_dataset(folder / "out")
    for record in batched:
        assert record.num_strokes == len(alone[record.key].strokes)
        assert record.metrics["psnr"] == pytest.approx(alone[record.key].info["metrics"]["psnr"], abs=1)
