import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import webdataset

from impasto.shards import open_dataset
from impasto.shards.kinds import MEMBERS, STROKES

from .builder import add_shard, sample

FORMAT_PAGE = Path(__file__).parents[2] / "docs" / "format.md"


def example(heading):
    section = FORMAT_PAGE.read_text().split(f"# {heading}\n")[1]
    return re.search(r"```python\n(.*?)```", section, re.DOTALL)[1]


def test_webdataset_decodes_every_sample(folder):
    tars = sorted(map(str, folder.glob("*.tar")))
    dataset = open_dataset(folder)
    samples = list(webdataset.WebDataset(tars, shardshuffle=False).decode("rgb8"))
    assert [entry["__key__"] for entry in samples] == dataset.keys
    for entry, stored in zip(samples, dataset, strict=True):
        assert {name for name in entry if not name.startswith("__")} == set(MEMBERS[STROKES])
        assert np.array_equal(entry["strokes.npy"], stored.strokes)
        assert np.array_equal(entry["final.png"], stored.final)
        assert entry["canvases"] == stored.read("canvases")


def test_the_documented_examples(folder, monkeypatch):
    monkeypatch.chdir(folder.parent)
    (folder / "flagged.txt").write_text("hopper\n")
    dataset, names = open_dataset(folder), {}
    exec(example("With webdataset"), names)
    assert np.array_equal(names["canvas"], dataset["collins"].canvas(names["k"]))
    assert np.array_equal(names["next_stroke"], dataset["collins"].strokes[names["k"]])
    exec(example("With Impasto"), names)
    assert names["dataset"].keys == ["collins", "third"]
    assert names["large"].shape == (1365, 2048, 3)


def test_hugging_face_datasets(tmp_path):
    # It infers the schema from the first five samples of the last split, so give those no face or metadata.
    bare = [sample(f"bare-{index}", face=False, split="test") for index in range(5)]
    add_shard(tmp_path / "out", [sample("hopper", metadata={"year": 1984}, size=(64, 96), strokes=25)])
    add_shard(tmp_path / "out", [*bare, sample("full", metadata={"year": "?"}, split="test")], split="test")
    (tmp_path / "out/flagged.txt").write_text("hopper\n")
    code = f"""{example("With Hugging Face datasets")}
import json, numpy
numpy.save("canvas.npy", numpy.array(canvas))
tars = load_dataset("webdataset", data_files=["out/shard-000001.tar", "out/shard-000000.tar"], split="train")
splits = {{name: [row["__key__"] for row in rows] for name, rows in dataset.items()}}
print(json.dumps([splits, list(tars["json"])]))
"""
    offline = {"HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
    environment = (
        os.environ | offline | {"HF_HOME": str(tmp_path / "cache"), "USE_TORCH": "0", "USE_JAX": "0"}
    )
    output = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=environment)
    splits, infos = json.loads(output)
    dataset = open_dataset(tmp_path / "out")
    assert splits == {"train": ["hopper"], "test": dataset.keys[1:]}
    assert infos == [json.loads(dataset[index].read("json")) for index in (*range(1, 7), 0)]
    assert np.array_equal(np.load(tmp_path / "canvas.npy"), dataset["hopper"].canvas(20))
