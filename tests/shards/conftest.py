import pytest

from .builder import add_shard, sample, unpainted


@pytest.fixture
def folder(tmp_path):
    """Two training shards and a test shard."""
    folder = tmp_path / "out"
    first = [
        sample("hopper", metadata={"artist": "Davis", "year": 1984}),
        unpainted("landscape", "skipped", "no face"),
        sample("collins", picture="astronaut", size=(64, 96), strokes=25),
    ]
    add_shard(folder, first)
    add_shard(folder, [unpainted("cut", "failed", "unreadable: truncated"), sample("third")])
    return add_shard(folder, [sample("held", split="test", face=False)], split="test")
