import contextlib
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from impasto.errors import UsageError
from impasto.pipeline.keys import Splitter, base_key, base_of
from impasto.pipeline.plan import Plan
from impasto.pipeline.records import Input
from impasto.pipeline.settings import DatasetSettings
from impasto.shards import Store
from impasto.shards.record import KEY_PATTERN


def inputs(numbers):
    return [
        Input(location=f"/art/{number}.jpg", metadata={"Artist": f"painter {number % 40}"})
        for number in numbers
    ]


def tasks_of(plan):
    return [task for shard in plan.shards for task in plan.tasks(shard)]


def planned(folder, items, **options):
    plan = Plan(Store(folder))
    plan.extend(items, DatasetSettings(**options), {task.key for task in tasks_of(plan)}, len(plan.shards))
    plan.save()
    return plan


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.text())
def test_any_name_gives_a_key_that_fits_a_tar_header(name):
    key = base_key(Input(location=f"/art/{name}.jpg"))
    assert KEY_PATTERN.fullmatch(key) and len(f"{key}-999.attention.png") < 100


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.integers(0, 60)), max_size=3), st.integers(1, 9), st.integers(1, 3))
def test_the_plan_only_grows_and_holds_each_key_once(tmp_path_factory, runs, shard_size, variants):
    folder, before = tmp_path_factory.mktemp("plan"), []
    for numbers in runs:
        planned(folder, inputs(numbers), shard_size=shard_size, variants=variants)
        plan = Plan(Store(folder))
        after = tasks_of(plan)
        assert after[: len(before)] == before
        assert all(shard.size <= shard_size for shard in plan.shards)
        assert all(task.split == shard.split for shard in plan.shards for task in plan.tasks(shard))
        before = after
    distinct = len({number for numbers in runs for number in numbers})
    assert len(before) == len({task.key for task in before}) == variants * distinct
    assert len({(base_of(task.key), task.split) for task in before}) == distinct


def test_splits_have_their_shares():
    counts = Counter(map(Splitter(DatasetSettings()), inputs(range(20_000))))
    assert counts == pytest.approx({"train": 18_000, "validation": 1000, "test": 1000}, abs=120)
    assert set(map(Splitter(DatasetSettings(split=(100, 0, 0))), inputs(range(2000)))) == {"train"}


def test_an_artist_lies_in_one_split_however_spelled():
    split = Splitter(DatasetSettings(split_by="artist", split=(34, 33, 33)))
    items = inputs(range(400))
    for item in items[::3]:
        item.metadata["Artist"] = f" {item.metadata['Artist'].upper()}"
    pairs = {(number % 40, split(item)) for number, item in enumerate(items)}
    assert len(pairs) == 40 and len({name for _, name in pairs}) == 3


def test_a_column_of_split_names_is_obeyed():
    split = Splitter(DatasetSettings(split_by="part"))
    assert [split(Input(location="/a.jpg", metadata={"part": name})) for name in ("Test", "val")] == [
        "test",
        "validation",
    ]


def test_mistakes_store_nothing(tmp_path):
    with pytest.raises(UsageError, match="--split-by museum"):
        planned(tmp_path, inputs(range(3)), split_by="museum")
    with pytest.raises(UsageError, match="id '1' of another input"):
        planned(tmp_path, [Input(location=f"/{folder}/a.jpg", id="1") for folder in "xy"])
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("first", "second", "titles", "same"),
    [
        ("a/1.jpg", "copy/1.jpg", "xy", True),
        ("a/1.jpg", "b/1.jpg", "xx", False),
        ("gone/1.jpg", "b/1.jpg", "xx", True),
        ("gone/1.jpg", "b/1.jpg", "xy", False),
        ("a/1.jpg", "s3://bucket/1.jpg", "xx", True),
        ("https://a.example/7/default.jpg", "https://b.example/9/default.jpg", "xy", False),
        ("https://a.example/7/default.jpg", "https://b.example/9/default.jpg", "  ", False),
        ("https://a.example/7/default.jpg", "https://a.example/7/default.jpg?v=2", "  ", True),
        ("https://a.example/7/default.jpg", "https://a.example/7/default.jpg", "xy", True),
    ],
)
def test_a_later_run_may_move_an_id_but_not_give_it_to_another_picture(tmp_path, first, second, titles, same):
    for folder, data in {"a": b"one", "copy": b"one", "b": b"another"}.items():
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "1.jpg").write_bytes(data)
    before, after = (
        Input(
            location=name if "://" in name else str(tmp_path / name),
            id="1",
            metadata={"title": title} if title.strip() else {},
        )
        for name, title in zip((first, second), titles, strict=True)
    )
    planned(tmp_path, [before])
    with contextlib.nullcontext() if same else pytest.raises(UsageError, match="another picture"):
        assert len(tasks_of(planned(tmp_path, [after]))) == 1


def test_a_name_that_is_no_text_survives(tmp_path):
    planned(tmp_path, [Input(location="/art/caf\udce9.jpg")])
    assert tasks_of(Plan(Store(tmp_path)))[0].input.location == "/art/caf\udce9.jpg"


def test_secrets_reach_the_worker_and_are_not_stored(tmp_path):
    url = "https://me:hunter2@museum.example/a.jpg?id=7&X-Amz-Signature=hunter2"
    [task] = tasks_of(planned(tmp_path, [Input(location=url, metadata={"thumbnail": url})]))
    assert (task.input.location, task.input.source) == (url, "https://museum.example/a.jpg?id=7")
    assert "hunter2" not in repr(tasks_of(Plan(Store(tmp_path))))
    renewed = url.replace("hunter2", "fresh")
    assert [task.input.location for task in tasks_of(planned(tmp_path, [Input(location=renewed)]))] == [
        renewed
    ]
