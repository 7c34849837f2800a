import datetime
import hashlib
import json
import os
import pickle
import tarfile

import numpy as np
import pyarrow.parquet as pq
import pytest
import torch
import yaml

from impasto.renderer import render_reference
from impasto.renderer.color import to_srgb
from impasto.shards import Record, Store, finished_shards, open_dataset, read_shard_info, write_shard
from impasto.shards.kinds import MEMBERS, STROKES

from .builder import add_shard, painted, psnr, sample, unpainted


@pytest.mark.parametrize("recipe", ["refined", "paper"])
@pytest.mark.parametrize("brush", ["round", "tip", "gaussian"])
def test_the_reference_maths_gives_every_stored_frame(tmp_path, brush, recipe):
    record = sample("a", brush=brush, recipe=recipe, size=(50, 70), strokes=20)
    dataset = open_dataset(add_shard(tmp_path, [record], brush=brush))
    stored = dataset["a"]
    canvases = list(stored.canvases())
    assert len(canvases) == 21
    assert np.array_equal(canvases[-1], stored.final)
    background = torch.tensor(stored.info["background"])[:, None, None]
    for step, canvas in enumerate(canvases):
        exact = render_reference(torch.from_numpy(stored.strokes[:step]), dataset.brush, (50, 70), background)
        exact = to_srgb(exact) if stored.info["color_space"] == "linear" else exact
        assert psnr((255 * exact).round().permute(1, 2, 0).numpy(), canvas) >= 52


def test_the_same_samples_give_the_same_tar_whatever_the_timings(tmp_path):
    record = sample("a")
    slower = Record(**vars(sample("a")) | {"timings": {"fit": 99.0}})
    first = write_shard(Store(tmp_path / "1"), 0, "train", [record], timings=["fit"])
    second = write_shard(Store(tmp_path / "2"), 0, "train", [slower], timings=["fit"])
    content = (tmp_path / "2/shard-000000.tar").read_bytes()
    assert first == second == read_shard_info(Store(tmp_path / "2"), 0)
    assert (first.bytes, first.sha256) == (len(content), hashlib.sha256(content).hexdigest())


def test_the_rows_point_at_the_members(tmp_path):
    keys = ["a", "long" * 40]  # past the 100 letters of a plain tar header
    add_shard(tmp_path, [sample(key) for key in keys])
    rows = pq.read_table(tmp_path / "shard-000000.parquet").to_pylist()
    places = [(f"{row['key']}.{m['name']}", m["offset"], m["size"]) for row in rows for m in row["members"]]
    with tarfile.open(tmp_path / "shard-000000.tar") as tar:
        assert [(entry.name, entry.offset_data, entry.size) for entry in tar] == places
    assert [name for name, _, _ in places] == [
        f"{key}.{member}" for key in keys for member in MEMBERS[STROKES]
    ]


def test_an_interrupted_shard_leaves_nothing(tmp_path):
    def records():
        yield sample("a")
        assert finished_shards(Store(tmp_path)) == [] and not list(tmp_path.glob("*.tar"))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_shard(Store(tmp_path), 0, "train", records())
    assert os.listdir(tmp_path) == []


def test_a_failed_write_keeps_the_old_file(tmp_path):
    store = Store(tmp_path / "a[1]::b")
    store.write("name", b"old")
    with pytest.raises(OSError, match="full"), store.writing("name") as file:
        file.write(b"new")
        raise OSError("full")
    assert pickle.loads(pickle.dumps(store)).read("name") == b"old"


def test_only_partial_files_are_swept(tmp_path):
    for name in (".shard-000000.tar.0123.partial", ".hidden", "notes.partial"):
        (tmp_path / name).touch()
    Store(tmp_path).remove_partials()
    assert sorted(os.listdir(tmp_path)) == [".hidden", "notes.partial"]


def test_a_shard_without_samples_has_the_same_columns_and_no_tar(folder):
    add_shard(folder, [unpainted("x", "failed", "crashed")])
    assert not (folder / "shard-000003.tar").exists()
    assert pq.read_schema(folder / "shard-000003.parquet") == pq.read_schema(folder / "shard-000000.parquet")


def test_any_name_and_metadata_can_be_stored(tmp_path):
    metadata = {
        "date": datetime.date(1650, 1, 2),
        "score": float("nan"),
        "size": np.int64(3),
        "título": ["é"],
    }
    add_shard(tmp_path, [sample("a", source=os.fsdecode(b"/caf\xe9.jpg"), metadata=metadata, face=False)])
    dataset = open_dataset(tmp_path)
    json.loads(dataset["a"].read("json"), parse_constant=pytest.fail)
    assert dataset["a"].info["metadata"] == {"date": "1650-01-02", "score": None, "size": 3, "título": ["é"]}
    assert dataset["a"].info["source"] == dataset.rows["source"][0].as_py() == "/caf\\udce9.jpg"
    assert dataset["a"].info["metrics"] == painted(face=False)["metrics"]
    assert dataset["a"].info["metrics"]["face_psnr"] is dataset.rows["face_psnr"][0].as_py() is None


@pytest.mark.parametrize("key", ["", "a.b", "../a", "a b", "a\n"])
def test_a_key_that_stock_readers_would_split_is_refused(key):
    with pytest.raises(ValueError, match="key"):
        unpainted(key, "skipped", "no face")


def test_a_finished_dataset_has_a_card(tmp_path):
    add_shard(tmp_path, [sample("a"), sample("b")], complete=False)
    assert not (tmp_path / "README.md").exists()
    add_shard(tmp_path, [unpainted("x", "failed", "crashed")])
    add_shard(tmp_path, [sample("c", split="test")], split="test", split_by="`<b>a|b</b>\n# [x](y)")
    _, header, body = (tmp_path / "README.md").read_text().split("---\n", 2)
    assert yaml.safe_load(header)["configs"][0]["data_files"] == [
        {"split": "train", "path": ["shard-000000.tar"]},
        {"split": "test", "path": ["shard-000002.tar"]},
    ]
    assert "| `train` | `2` | `1` |" in body
    assert "| `attention` | `timm/some-vit` | `abc123` | `Apache-2.0` |" in body
    assert "| `split_by` | `` `<b>a\\|b</b> # [x](y) `` |" in body


def test_the_owners_edits_to_the_card_outlive_a_later_run(tmp_path):
    card = add_shard(tmp_path, [sample("a")]) / "README.md"
    edited = card.read_text().replace("pretty_name: Ordered", "license: cc0-1.0\npretty_name: Our")
    card.write_text(f"{edited}\nWith thanks to the musée.\n", "utf-8-sig", newline="\r\n")
    add_shard(tmp_path, [sample("b")])
    _, header, body = card.read_text().split("---\n", 2)
    header = yaml.safe_load(header)
    assert (header["license"], header["pretty_name"]) == ("cc0-1.0", "Our brush strokes")
    assert header["configs"][0]["data_files"][0]["path"] == ["shard-000000.tar", "shard-000001.tar"]
    assert "2 portraits" in body and "1 portraits" not in body and body.endswith("the musée.\n")

    card.write_text("# All my own\n")
    add_shard(tmp_path, [sample("c")])
    assert card.read_text().endswith("shard-000002.tar\n---\n# All my own\n")


def test_a_sample_over_budget_is_packed_tighter_with_the_same_pixels(tmp_path, monkeypatch):
    loose = sample("loose")
    monkeypatch.setattr("impasto.shards.encoding.DEFAULT_BUDGET", 1000)
    tight = sample("tight")
    assert sum(map(len, tight.members.values())) < 0.97 * sum(map(len, loose.members.values()))
    first, second = open_dataset(add_shard(tmp_path, [loose, tight]))
    assert np.array_equal(list(first.canvases()), list(second.canvases()))
    assert np.array_equal(first.target, second.target)
