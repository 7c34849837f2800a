"""Every command that reads a damaged dataset ends with an exit status, never with an exception."""

import dataclasses
import io
import json
import shutil

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from impasto.cli.main import main
from impasto.shards.encoding import npy

from ..mutations import dice, edited, mutated
from .builder import add_shard, sample, sketch_dataset, sketched

KINDS = {
    "strokes": (lambda: sample("a", size=(32, 32), strokes=10), add_shard),
    "sketch-paint": (lambda: sketched("a", (32, 32)), sketch_dataset),
}
EXPORTS = ("png", "svg", "json", "html")


def run_commands(folder):
    """Each one's exit status."""
    commands = {name: [name, folder] for name in ("status", "verify")}
    commands["report"] = ["report", folder, "-o", f"{folder}.html"]
    commands |= {name: ["export", folder, "a", "-o", f"{folder}.{name}"] for name in EXPORTS}
    return {name: main(list(map(str, arguments))) for name, arguments in commands.items()}


def damage_bytes(folder, record, write, die):
    path = die.choice(sorted(path for path in write(folder, [record]).iterdir() if path.suffix != ".md"))
    path.write_bytes(mutated(path.read_bytes(), die))


def edit_description(folder, record, write, die):
    path = write(folder, [record]) / "dataset.json"
    path.write_text(json.dumps(edited(json.loads(path.read_text()), die)))


def rewrite_rows(folder, record, write, die):
    """As another program would, which leaves no checksum."""
    path = write(folder, [record]) / "shard-000000.parquet"
    table = pq.read_table(path)
    rows = [edited(table.to_pylist()[0], die)]
    try:
        table = pa.Table.from_pylist(rows, table.schema)
    except (pa.ArrowException, OverflowError):
        table = table.drop_columns(die.choice(table.column_names))
    pq.write_table(
        table.replace_schema_metadata({b"impasto.shard": table.schema.metadata[b"impasto.shard"]}), path
    )


def write_wrong_member(folder, record, write, die):
    """With checksums that hold."""
    name = die.choice(["json", *record.members])
    data = record.members[name]
    if name == "json" and die.random() < 0.8:
        data = json.dumps(edited(json.loads(data), die)).encode()
    elif name.endswith(".npy") and die.random() < 0.8:
        array = np.load(io.BytesIO(data))
        array.flat[die.randrange(array.size)] = die.choice(
            [0, 3, 99, 255] + [-1, 1e30, np.nan] * (array.ndim > 1)
        )
        data = npy(die.choice([array, array, array, array[1:], array[:0], array.T, array.astype(float)]))
    else:
        data = die.choice([mutated(data, die), record.members[die.choice(list(record.members))]])
    write(folder, [dataclasses.replace(record, members=record.members | {name: data})])


HARMS = [damage_bytes, edit_description, rewrite_rows, write_wrong_member]


@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_damaged_dataset(tmp_path, capsys, kind, harm):
    record, write = KINDS[kind]
    assert not any(run_commands(write(tmp_path / "sound", [record()])).values())
    for die in dice(6):
        harm(tmp_path / "out", record(), write, die)
        statuses = run_commands(tmp_path / "out")
        assert all(line.startswith("impasto: ") for line in capsys.readouterr().err.splitlines())
        if harm is damage_bytes and statuses["png"] == 0:  # damage is never taken for data
            assert (tmp_path / "out.png").read_bytes() == (tmp_path / "sound.png").read_bytes()
        shutil.rmtree(tmp_path / "out")
