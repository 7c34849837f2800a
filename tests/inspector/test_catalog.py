import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from impasto.errors import UsageError
from impasto.inspector.catalog import Catalog, Query
from impasto.inspector.lookup import find_key
from impasto.segmentation import LABELS
from impasto.shards import Record, open_dataset

from ..shards.builder import add_shard, unpainted

ROWS = {
    "a": ("/m/Hals_1.JPG", 30.0, {"Artist": "Frans Hals", "year": "1630", "date made": 3, "split": "x"}),
    "b": ("/m/E\u0301te\u0301.v2.png", 20.0, {"Artist": "van Gogh", "year": "unknown", "date made": 10}),
    "c": ("https://example.org/x/Hals_1.JPG", None, {"year": "980"}),
}


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    records = [
        Record(
            key=f"key-{key}",
            source=source,
            status="ok",
            metrics={"psnr": psnr},
            metadata=metadata,
            label_counts=[5, 0, 2 * (key == "b")] + [0] * 12,
            members={"json": b"{}"},
        )
        for key, (source, psnr, metadata) in ROWS.items()
    ]
    records.insert(1, unpainted("sea", "skipped", "no face"))
    return open_dataset(add_shard(tmp_path_factory.mktemp("rows"), records))


def select(dataset, **query):
    catalog = Catalog(dataset.rows, list(LABELS))
    return "".join(catalog.row(index)["key"][-1] for index in catalog.select(Query(**query), ()))


@pytest.mark.parametrize(
    ("search", "found"),
    [
        ("hals", "ac"),
        ("HALS frans", "a"),
        ("été", "b"),
        ('"van gogh"', "b"),
        ("psnr<25", "b"),
        ("PSNR >= 20  psnr<=29.5", "b"),
        ('artist:"van g', "b"),
        ("artist=hals", ""),
        ("year<1000", "c"),
        ("year=unknown", "b"),
        ('"date made">4', "b"),
        ("metadata.split=x", "a"),
        ("split:train label:hat", "b"),
        ("label!=hat", "ac"),
        ("hat>1", "b"),
        ("https://example.org/x", "c"),
    ],
)
def test_search(dataset, search, found):
    assert select(dataset, search=search) == found


@pytest.mark.parametrize(
    ("sort", "found"),
    [("psnr", "bac"), ("-psnr", "abc"), ("-artist", "bac"), ("date made", "abc"), ("year", "cab")],
)
def test_sorting_puts_gaps_last(dataset, sort, found):
    assert select(dataset, sort=sort) == found


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.lists(st.sampled_from([*'<>=!:"- 1é', "psnr", "year", "label", "metadata", "change_", "label_counts"]))
)
def test_whatever_is_typed_gives_rows_or_a_message(dataset, parts):
    with contextlib.suppress(UsageError):
        assert set(select(dataset, search="".join(parts), sort="".join(parts[:1]))) <= set("abc")


@pytest.mark.parametrize(
    "name", ["key-b", "KEY-B", "été.v2.png", "Été.v2", "m/été.v2.png", "../m/été.v2.png"]
)
def test_a_sample_is_found_by_what_one_would_call_it(dataset, name):
    assert find_key(dataset, name) == "key-b"


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("hals_1", "names 2 samples: key-a, key-c"),
        ("sea.jpg", r"was not painted \(skipped: no face\)"),
        ("kye-c", "the nearest are key-c, "),
    ],
)
def test_a_name_that_does_not_fit_one_sample(dataset, name, message):
    with pytest.raises(UsageError, match=message):
        find_key(dataset, name)
