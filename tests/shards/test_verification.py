import dataclasses
import io

import numpy as np
import pytest

from impasto.shards import Store, check_shard, open_dataset, verify

from .builder import add_shard, damage_member, flip_byte, sample


def test_a_sound_dataset(folder):
    calls = []
    result = verify(folder, replay=3, progress=lambda *call: calls.append(call))
    assert (result.shards, result.samples, result.replayed, result.damage) == (3, 4, 3, [])
    assert calls == [(1, 3), (2, 3), (3, 3)]


def test_a_changed_byte_is_traced_to_its_member(folder):
    damage_member(folder, "collins", "canvases")
    [damage] = verify(folder).damage
    assert (damage.shard, damage.file, damage.key) == (0, "shard-000000.tar", "collins")
    assert "collins.canvases" in str(damage)
    assert check_shard(Store(folder), 0) == []  # only the deep check reads the tar


@pytest.mark.parametrize(
    ("name", "harm", "shard", "words"),
    [
        ("shard-000001.tar", lambda path: path.unlink(), 1, "is missing"),
        ("shard-000001.tar", lambda path: path.write_bytes(path.read_bytes()[:5000]), 1, "has 5,000 bytes"),
        ("shard-000001.tar", lambda path: flip_byte(path, 3), 1, "between its members"),
        ("shard-000002.parquet", lambda path: path.unlink(), 2, "is missing"),
        ("shard-000002.parquet", lambda path: path.write_bytes(b""), 2, "is unreadable"),
        ("shard-000002.parquet", lambda path: flip_byte(path, 40), 2, "is unreadable"),
        ("tip.png", lambda path: path.unlink(), None, "is missing"),
        ("tip.png", lambda path: flip_byte(path, 100), None, "is not a sound"),
    ],
)
def test_each_harm_is_named(folder, name, harm, shard, words):
    harm(folder / name)
    [damage] = verify(folder).damage
    assert (damage.shard, damage.file) == (shard, name)
    assert f"{name} " in str(damage) and words in str(damage)


@pytest.mark.filterwarnings("ignore:shard-")
def test_no_changed_byte_of_a_parquet_file_is_read_as_other_rows(tmp_path):
    path = add_shard(tmp_path, [sample("a")]) / "shard-000000.parquet"
    rows = open_dataset(tmp_path).rows.to_pylist()
    for offset in np.random.default_rng(0).choice(path.stat().st_size, 300, replace=False):
        flip_byte(path, offset)
        assert verify(tmp_path, replay=0).damage or open_dataset(tmp_path).rows.to_pylist() == rows, offset
        flip_byte(path, offset)


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda members, strokes: members | {"strokes.npy": npy(strokes[::-1])}, "canvas 1 that its strokes"),
        (lambda members, strokes: members | {"strokes.npy": npy(strokes[1:])}, "does not have 40 strokes"),
        (lambda members, strokes: members | {"strokes.npy": npy(strokes * np.nan)}, "outside 0 to 1"),
        (lambda members, strokes: members | {"final.png": members["target.png"]}, "not its last canvas"),
        (lambda members, strokes: {"json": members["json"]}, "lacks strokes.npy"),
    ],
)
def test_a_sample_that_was_written_wrong_is_found(tmp_path, change, words):
    record = sample("a")
    members = change(record.members, np.load(io.BytesIO(record.members["strokes.npy"])))
    [damage] = verify(add_shard(tmp_path, [dataclasses.replace(record, members=members)])).damage
    assert damage.key == "a" and words in str(damage)


def test_frames_from_a_processor_that_rounds_otherwise_are_sound(tmp_path):
    record = sample("a")
    nudged = np.load(io.BytesIO(record.members["strokes.npy"])) * np.float32(1 - 1e-4)
    members = record.members | {"strokes.npy": npy(nudged)}
    dataset = open_dataset(add_shard(tmp_path, [dataclasses.replace(record, members=members)]))
    assert not np.array_equal(dataset.painting("a").image(), dataset["a"].final)
    assert verify(tmp_path).damage == []
