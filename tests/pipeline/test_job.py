"""Whole jobs on a real Ray, with the toy method in place of the painter."""

import json
import shutil
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from harness import digests, outcomes, picture, write_pictures
from toy import ToyMethod

from impasto.errors import UsageError
from impasto.pipeline import generate, read_status
from impasto.pipeline.output import mark_damaged
from impasto.shards import Store, read_index

pytestmark = pytest.mark.usefixtures("shared_ray")

SMALL = {"size": 32, "shard_size": 4, "progress": False}
ONE_SPLIT = SMALL | {"split": "100/0/0"}


@pytest.fixture(autouse=True)
def toy(monkeypatch):
    monkeypatch.setattr("impasto.pipeline.stroke_method.StrokeMethod", ToyMethod)


@pytest.fixture(scope="module")
def _finished(tmp_path_factory, shared_ray):
    folder = tmp_path_factory.mktemp("finished")
    inputs = write_pictures(folder / "in", [*"abcdefghij", "faceless"])
    (inputs / "b2.jpg").write_text("no image")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("impasto.pipeline.stroke_method.StrokeMethod", ToyMethod)
        generate(inputs, folder / "out", **ONE_SPLIT)
    return folder


@pytest.fixture
def finished(_finished, tmp_path):
    """Twelve inputs, and a copy of their dataset of three shards."""
    return _finished / "in", shutil.copytree(_finished / "out", tmp_path / "out")


def test_every_input_has_a_row(finished):
    status = read_status(finished[1])
    assert (status.painted, status.skipped, status.failed, status.complete) == (10, 1, 1, True)
    assert {(reason.status, reason.kind) for reason in status.reasons} == {
        ("skipped", "no face"),
        ("failed", "unreadable"),
    }
    description = json.loads((finished[1] / "dataset.json").read_text())
    assert description["complete"] and [shard["count"] for shard in description["shards"]] == [3, 3, 4]
    assert [path.name for path in (finished[1] / ".job").iterdir()] == ["plan-000000.arrow"]


def test_a_finished_job_starts_nothing_and_changes_nothing(finished, monkeypatch):
    monkeypatch.delattr(ToyMethod, "prepare")
    monkeypatch.delattr("impasto.pipeline.job.connect")
    before = {path: path.stat().st_mtime_ns for path in finished[1].rglob("*") if path.is_file()}
    assert generate(*finished, workers=1, **ONE_SPLIT).painted == 10
    assert {path: path.stat().st_mtime_ns for path in finished[1].rglob("*") if path.is_file()} == before


def test_other_settings_models_or_folders_are_refused(finished, tmp_path, monkeypatch):
    inputs, out = finished
    before = digests(out, "**/*")
    with pytest.raises(UsageError, match="--strokes 300-400, not 50; --seed 0, not 1"):
        generate(inputs, out, strokes=50, seed=1, **ONE_SPLIT)
    monkeypatch.setenv("TOY_REVISION", "2")
    with pytest.raises(UsageError, match="another toy model"):
        generate(write_pictures(tmp_path / "new", 1), out, **ONE_SPLIT)
    assert digests(out, "**/*") == before
    with pytest.raises(UsageError, match="not a dataset and is not empty"):
        generate(inputs, tmp_path / "new", **ONE_SPLIT)
    assert [path.name for path in (tmp_path / "new").iterdir()] == ["p000.png"]


@pytest.mark.parametrize("plan", ["kept", "lost"])
def test_new_inputs_go_into_new_shards(finished, tmp_path, plan):
    inputs, out = finished
    if plan == "lost":
        shutil.rmtree(out / ".job")
    before = digests(out, "shard-*")
    status = generate([write_pictures(tmp_path / "new", 2), inputs], out, **ONE_SPLIT)
    assert (status.painted, status.shards) == (12, 4)
    assert before.items() < digests(out, "shard-*").items()


def test_damage_is_repaired_byte_for_byte(finished):
    inputs, out = finished
    before = digests(out) | digests(out, "tip.png")
    (out / "shard-000000.tar").write_bytes((out / "shard-000000.tar").read_bytes()[:1000])
    (out / "shard-000001.parquet").unlink()
    (out / "shard-000002.tar").write_bytes((out / "shard-000002.tar").read_bytes()[::-1])
    mark_damaged(Store(out), [2])
    (out / "tip.png").unlink()
    assert generate(inputs, out, **ONE_SPLIT).painted == 10
    assert digests(out) | digests(out, "tip.png") == before
    assert [path.name for path in (out / ".job").iterdir()] == ["plan-000000.arrow"]


def test_a_retry_counts_once_even_after_a_repair(tmp_path):
    inputs, out = write_pictures(tmp_path / "in", ["a", "b", "faceless"]), tmp_path / "out"
    (inputs / "late.png").write_text("still downloading")
    generate(inputs, out, **ONE_SPLIT)
    picture(0).save(inputs / "late.png")
    assert generate(inputs, out, **ONE_SPLIT).failed == 1
    status = generate(inputs, out, retry_failed=True, **ONE_SPLIT)
    assert (status.painted, status.skipped, status.failed, status.shards) == (3, 1, 0, 2)

    old = (out / "shard-000000.tar").read_bytes()
    mark_damaged(Store(out), [0])
    (inputs / "b.png").unlink()
    generate(inputs, out, **ONE_SPLIT)
    with tarfile.open(out / "shard-000000.tar") as tar:
        assert {name.partition("-")[0] for name in tar.getnames()} == {"a"}
    assert outcomes(out)["late"] == ("ok", None)
    assert [path.read_bytes() for path in (out / ".job").glob("*.old")] == [
        old
    ]  # the only copy of b's sample


def test_a_job_smaller_than_a_shard_uses_every_worker(tmp_path, monkeypatch):
    monkeypatch.setenv("TOY_LOG", str(tmp_path / "log"))
    monkeypatch.setenv("TOY_PAUSE", "0.1")
    generate(write_pictures(tmp_path / "in", 40), tmp_path / "out", **ONE_SPLIT | {"shard_size": 256})
    assert len({line.split()[0] for line in (tmp_path / "log").read_text().splitlines()}) == 2
    assert list(outcomes(tmp_path / "out")) == [f"p{number:03d}" for number in range(40)]


def test_images_that_crash_or_hang_their_worker_are_isolated(tmp_path):
    inputs = write_pictures(tmp_path / "in", ["a", "crash", "hang", "z"])
    generate(inputs, tmp_path / "out", timeout=2, **ONE_SPLIT)
    found = {
        name: (status, (reason or "").partition(":")[0])
        for name, (status, reason) in outcomes(tmp_path / "out").items()
    }
    assert found == {
        "a": ("ok", ""),
        "crash": ("failed", "crashed"),
        "hang": ("failed", "hung"),
        "z": ("ok", ""),
    }


def test_dedupe_keeps_the_largest_copy_and_what_it_kept_before(tmp_path):
    inputs, out = write_pictures(tmp_path / "in", ["other"]), tmp_path / "out"
    picture(1, (90, 120)).save(inputs / "a_small.jpg")
    picture(1, (180, 240)).save(inputs / "large.png")
    (inputs / "broken.png").write_text("no image")
    generate(inputs, out, dedupe=True, variants=2, **SMALL)
    picture(1, (360, 480)).save(inputs / "larger.png")
    status = generate(inputs, out, dedupe=True, variants=2, **SMALL)
    assert (status.painted, status.skipped, status.failed) == (4, 4, 2)
    rows = {row["key"]: row for row in read_index(Store(out)).to_pylist()}
    for row in rows.values():
        if row["status"] == "skipped":
            assert rows[row["reason"].removeprefix("duplicate: of ")]["source"].endswith("large.png")


def test_web_inputs_leave_no_secret_in_the_dataset(tmp_path):
    class Quiet(SimpleHTTPRequestHandler):
        def do_GET(self):
            super().do_GET() if "hunter2" in self.path and "denied" not in self.path else self.send_error(403)

        def log_message(self, *_):
            pass

    handler = partial(Quiet, directory=write_pictures(tmp_path / "in", ["a b"]))
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        urls = (
            f"http://127.0.0.1:{server.server_port}/{name}.png?sig=hunter2"
            for name in ("a%20b", "gone", "denied")
        )
        (tmp_path / "urls.txt").write_text("\n".join(urls))
        generate(tmp_path / "urls.txt", tmp_path / "out", **ONE_SPLIT)
        server.shutdown()
    rows = read_index(Store(tmp_path / "out")).to_pylist()
    assert [row["status"] for row in rows] == ["ok", "failed", "failed"]
    assert rows[0]["key"].startswith("a-b-") and "403" in rows[2]["reason"]
    assert "hunter2" not in repr(rows)


def test_storage_that_workers_cannot_see_is_refused_before_starting(tmp_path):
    with pytest.raises(UsageError, match="cannot see memory://only-here"):
        generate(write_pictures(tmp_path / "in", 1), "memory://only-here", **SMALL)
    Store("memory://inputs").write("a.png", b"")
    with pytest.raises(UsageError, match="cannot see memory://.*inputs/a.png"):
        generate("memory://inputs", tmp_path / "out", **SMALL)
    assert not (tmp_path / "out").exists()
