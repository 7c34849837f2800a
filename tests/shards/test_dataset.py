import json
import pickle
import subprocess
import sys

import numpy as np
import pytest

from impasto.errors import UsageError
from impasto.shards import DamagedError, Store, open_dataset, verify
from impasto.shards.exclusions import amend_exclusions

from .builder import add_shard, damage_member, painted, sample


def test_a_sample_reads_back_as_it_was_painted(folder):
    dataset = open_dataset(folder)
    assert dataset.keys == [entry.key for entry in dataset] == ["hopper", "collins", "third", "held"]
    assert "landscape" not in dataset and dataset[-1].key == "held"
    given, stored = painted(picture="astronaut", size=(64, 96), strokes=25), dataset["collins"]
    assert np.array_equal(stored.strokes, given["fitted"].strokes) and stored.strokes.dtype == np.float32
    assert np.array_equal(stored.labels, given["fitted"].labels)
    assert np.array_equal(stored.target, given["target"])
    assert np.array_equal(stored.regions, given["maps"].regions)
    assert np.abs(stored.normals - given["maps"].normals).max() <= 1.001 / 255
    assert np.abs(stored.attention - given["maps"].attention).max() <= 0.501 / 255
    assert np.array_equal(dataset.painting("collins").image(), stored.final)


def test_a_dataset_in_use_can_be_sent_to_a_loader_process(folder):
    dataset = open_dataset(folder, split="train")
    strokes = dataset.painting("third").strokes
    assert np.array_equal(pickle.loads(pickle.dumps(dataset))["third"].strokes, strokes)


def test_canvases_in_any_order(folder):
    stored = open_dataset(folder)["hopper"]
    canvases = list(stored.canvases())
    for step in (7, 7, 30, 2, 40, 0):
        assert np.array_equal(stored.canvas(step), canvases[step])
    with pytest.raises(IndexError, match="0 to 40"):
        stored.canvas(41)


def test_a_member_is_one_ranged_read(folder, monkeypatch):
    stored, sizes = open_dataset(folder)["collins"], []
    read = Store.read
    monkeypatch.setattr(Store, "read", lambda *args: sizes.append(len(data := read(*args))) or data)
    assert stored.strokes.shape == (25, 8)
    assert sizes == [128 + 25 * 8 * 4]


def test_a_growing_dataset_and_a_retry(folder):
    dataset = open_dataset(folder)
    (folder / "shard-000003.tar").write_bytes(b"a tar whose Parquet file is still to come")
    assert not dataset.refresh()
    add_shard(folder, [sample("cut")], complete=False)
    assert "cut" not in dataset
    assert dataset.refresh() and dataset["cut"].shard == 3
    rows = dataset.rows.to_pylist()
    assert [row["status"] for row in rows if row["key"] == "cut"] == ["ok"] and len(rows) == 6


def test_splits(folder):
    assert open_dataset(folder, split="test").keys == ["held"]
    assert open_dataset(folder, split="validation").keys == []
    with pytest.raises(UsageError, match="no split 'val'"):
        open_dataset(folder, split="val")


@pytest.mark.parametrize(
    "content",
    [
        b"hopper\nthird",
        b"\xef\xbb\xbfhopper\r\n\r\n  third  # blurred\r\nunknown\r\n",
        b'Key;why\n"hopper";"bad crop"\nthird;\n',
        "hopper\tbad crop\r\nthird\r\n".encode("utf-16"),
    ],
)
def test_exclusion_lists_as_people_save_them(folder, content):
    (folder / "list.txt").write_bytes(content)
    assert open_dataset(folder, exclude=folder / "list.txt").keys == ["collins", "held"]


def test_exclusions_that_would_silently_exclude_nothing_are_refused(folder):
    assert open_dataset(folder, exclude={"held", "third"}).keys == ["hopper", "collins"]
    with pytest.raises(UsageError, match="no exclusion list"):
        open_dataset(folder, exclude="typo.txt")
    (folder / "list.txt").write_text("held\nhopper.jpg\n")
    with pytest.raises(UsageError, match="line 2"):
        open_dataset(folder, exclude=folder / "list.txt")
    (folder / "list.txt").write_text("# impasto exclusion list, format version 2\n")
    with pytest.raises(UsageError, match="version 2"):
        open_dataset(folder, exclude=folder / "list.txt")


def test_amending_a_list_keeps_its_notes():
    added = amend_exclusions(b"# mine\na  # blurred\nb\n", "list", "c", True)
    assert amend_exclusions(added, "list", "c", True) == added
    assert amend_exclusions(added, "list", "b", False) == b"# mine\na  # blurred\nc\n"


def test_what_is_not_a_dataset_is_named(folder, tmp_path):
    with pytest.raises(UsageError, match="no such folder"):
        open_dataset(tmp_path / "typo")
    with pytest.raises(UsageError, match="has no dataset.json"):
        open_dataset(tmp_path)
    description = json.loads((folder / "dataset.json").read_text())
    for text, cause in [
        ("{", "not valid JSON"),
        ("[]", "not written by Impasto"),
        (json.dumps(description | {"format_version": 2}), "format version 2"),
    ]:
        (folder / "dataset.json").write_text(text)
        with pytest.raises(UsageError, match=cause):
            open_dataset(folder)


def test_damage_is_never_read_as_data_and_spares_the_rest(folder):
    damage_member(folder, "hopper", "strokes.npy")
    (folder / "shard-000001.parquet").write_bytes(b"PAR1")
    with pytest.warns(UserWarning, match="shard-000001.parquet is unreadable"):
        dataset = open_dataset(folder)
    with pytest.raises(DamagedError, match="hopper.strokes.npy fails its checksum"):
        _ = dataset["hopper"].strokes
    assert [len(entry.labels) for entry in dataset] == [40, 25, 40]


def test_any_fsspec_filesystem(tmp_path):
    url = f"memory://{tmp_path.name}/out[1]"
    add_shard(url, [sample("a")])
    assert Store(url).names() == [
        "README.md",
        "dataset.json",
        "shard-000000.parquet",
        "shard-000000.tar",
        "tip.png",
    ]
    assert np.array_equal(open_dataset(url)["a"].target, painted()["target"])
    assert verify(url).damage == []


def test_reading_loads_nothing_heavy(folder):
    code = (
        "import sys; from impasto.shards import open_dataset; open_dataset(sys.argv[1])[0].canvas(3);"
        "print(*sorted({'torch', 'numba', 'ray', 'mediapipe', 'pandas'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, folder], text=True).strip() == ""
