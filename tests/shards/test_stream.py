import itertools
import pickle
from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.utils.data import DataLoader

from impasto.errors import UsageError
from impasto.shards import DamagedError, open_dataset
from impasto.shards.boxes import from_box, region_box, to_box

from .builder import add_shard, damage_member, psnr, sample

STROKES = {"a": 40, "b": 25, "c": 70}


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    """One training shard, so always fewer shards than readers, and a test shard."""
    folder = tmp_path_factory.mktemp("stream")
    wide = sample("b", picture="astronaut", size=(64, 96), strokes=25)
    add_shard(folder, [sample("a"), wide, sample("c", strokes=70)])
    add_shard(folder, [sample("held", split="test")], split="test")
    return open_dataset(folder, split="train")


def names(examples):
    return [(example["__key__"], int(example["step"])) for example in examples]


@pytest.mark.parametrize("source", ["renderer", "frames"])
def test_target_examples_are_the_stored_frames(dataset, source):
    frames = {stored.key: list(stored.canvases()) for stored in dataset}
    examples = list(dataset.stream("target", source=source))
    assert sorted(names(examples)) == [(key, step) for key in STROKES for step in range(STROKES[key] + 1)]
    for example, (key, step) in zip(examples, names(examples), strict=True):
        height = len(frames[key][0])
        assert np.array_equal(example["canvas"][:height], frames[key][step])
        assert (example["canvas"][height:] == 255).all()
    assert np.array_equal(examples[-1]["target"][:height], dataset[key].target)


@pytest.mark.parametrize("size", [48, 150])
def test_the_sources_agree_at_other_sizes(dataset, size):
    streams = (dataset.only("b").stream("target", size=size, source=name) for name in ("renderer", "frames"))
    for rendered, stored in zip(*streams, strict=True):
        assert rendered["canvas"].shape == rendered["target"].shape == (size, size, 3)
        assert psnr(rendered["canvas"], stored["canvas"]) > 22


def test_stroke_examples_hold_the_past_and_nothing_later(dataset):
    stored = dataset["c"]
    examples = list(dataset.only("c").stream("stroke", shuffle=False))
    assert names(examples) == [("c", step) for step in range(70)]
    for step, example in enumerate(examples):
        length = min(step, 50)
        assert example["length"] == length and example["canvas_step"] == step
        assert np.array_equal(example["history"][:length], stored.strokes[step - length : step])
        assert not example["history"][length:].any()
        assert np.array_equal(example["next"], stored.strokes[step])
        assert np.array_equal(example["canvas"], stored.canvas(step))


@pytest.mark.parametrize(("brush", "recipe"), [("tip", "refined"), ("gaussian", "paper")])
def test_regions_go_back_onto_the_canvas(tmp_path, brush, recipe):
    dataset = open_dataset(add_shard(tmp_path, [sample("a", brush=brush, recipe=recipe)], brush=brush))
    stored, examples = dataset["a"], list(dataset.stream("region"))
    assert sorted(example["label"] for example in examples) == sorted(set(stored.labels))
    for example in examples:
        strokes = from_box(example["strokes"][: example["length"]], example["box"], brush)
        assert np.allclose(strokes, stored.strokes[stored.labels == example["label"]], atol=1e-5)
        rows, columns = np.nonzero(stored.regions == example["label"])
        left, top, right, bottom = example["box"] * 96 + [-1e-3, -1e-3, 1e-3, 1e-3]
        assert left <= columns.min() and top <= rows.min() and right > columns.max() and bottom > rows.max()
    assert {example["length"] for example in dataset.stream("region", max_strokes=1)} == {1}


@given(st.lists(st.tuples(*[st.floats(0, 1, width=32)] * 8), min_size=1, max_size=5), st.booleans())
@settings(derandomize=True, deadline=None, max_examples=50)
def test_any_strokes_survive_their_box(rows, gaussian):
    strokes, brush = np.array(rows, np.float32), "gaussian" if gaussian else "tip"
    box = region_box(strokes, None, 64, brush)
    assert np.allclose(from_box(to_box(strokes, box, brush), box, brush), strokes, atol=2e-4)


@given(st.integers(1, 9), st.integers(1, 200), st.integers(0, 5))
@settings(derandomize=True, deadline=None, max_examples=15)
def test_ranks_get_equal_shares_and_nothing_twice(dataset, ranks, buffer, seed):
    options = {"size": 8, "world_size": ranks, "buffer": buffer, "seed": seed}
    streams = [dataset.stream("stroke", rank=rank, **options) for rank in range(ranks)]
    shares = [names(stream) for stream in streams]
    assert {len(share) for share in shares} == {len(streams[0])} == {135 // ranks}
    assert set(Counter(itertools.chain(*shares)).values()) == {1}


@pytest.mark.filterwarnings("ignore:This DataLoader will create")
def test_workers_divide_each_epoch_and_ranks_take_as_many_batches(dataset):
    seen, batches = [], []
    for rank in range(2):
        stream = dataset.stream("target", size=8, rank=rank, world_size=2)
        loader, epochs = DataLoader(stream, 8, num_workers=3, persistent_workers=True), []
        for epoch in range(2):
            stream.set_epoch(epoch)
            epochs.append([list(zip(b["__key__"], b["step"].tolist(), strict=True)) for b in loader])
        assert epochs[0] != epochs[1]
        seen += itertools.chain(*epochs[1])
        batches.append([len(batch) for batch in epochs[1]])
    assert batches[0] == batches[1] and len(seen) == len(set(seen)) == 138


def test_the_seed_and_epoch_decide_the_order(dataset):
    stream = dataset.stream("stroke", size=8, seed=3)
    first = names(stream)
    assert first == names(pickle.loads(pickle.dumps(stream))) != sorted(first)
    assert first != names(dataset.stream("stroke", size=8, seed=4))
    stream.set_epoch(1)
    assert names(stream) != first and sorted(names(stream)) == sorted(first)


def test_a_repeated_stream_takes_a_new_order_each_time(dataset):
    seen = names(dataset.stream("stroke", size=8).repeat(2))
    assert seen[:135] != seen[135:] and sorted(seen[:135]) == sorted(seen[135:])
    assert len(list(dataset.stream("stroke", size=8).with_epoch(200))) == 200


@pytest.mark.filterwarnings("ignore:This DataLoader will create")
@pytest.mark.parametrize(("size", "start", "workers"), [(16, 3, 0), (16, 9, 2), (200, 1, 0)])
def test_batches_resume_anywhere_with_any_workers(dataset, size, start, workers):
    stream = dataset.stream("stroke", size=8, buffer=50)
    whole = list(itertools.islice(stream.batches(size), start + 4))
    for expected, batch in zip(whole[start:], stream.batches(size, start, workers), strict=False):
        assert len(batch["next"]) == size
        assert all(torch.equal(batch[name], expected[name]) for name in expected)


def test_splits_exclusions_and_webdataset_stages(dataset):
    assert {key for key, _ in names(dataset.stream("stroke", size=8))} == set(STROKES)
    stream = open_dataset(dataset.store, exclude=["a", "c"]).stream("stroke", size=8)
    assert {key for key, _ in names(stream)} == {"b", "held"}
    shapes = [strokes.shape for [strokes] in stream.to_tuple("next").batched(60)]
    assert shapes == [(60, 8), (5, 8)] and len(stream) == 65


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        ("targets", {}, "no task 'targets'"),
        ("target", {"size": 0}, "at least 1 pixel"),
        ("target", {"rank": 2, "world_size": 2}, "no rank 2"),
        ("region", {"rank": 0, "world_size": 500}, "too few examples"),
    ],
)
def test_wrong_calls(dataset, task, options, message):
    with pytest.raises(UsageError, match=message):
        dataset.stream(task, **options)


def test_damage_stops_the_stream(folder):
    damage_member(folder, "hopper", "strokes.npy")
    with pytest.raises(DamagedError, match="hopper.strokes.npy"):
        list(open_dataset(folder).stream("region"))
