import json
import shutil

import numpy as np
import pytest
from safetensors.torch import load_file, save_file

from impasto.errors import UsageError
from impasto.shards import open_dataset
from impasto.shards.latents import LatentCache
from impasto.shards.squares import to_square
from impasto.training.vae import Vae

from ..shards.builder import add_shard, psnr, sample
from .conftest import SMALL


@pytest.fixture(scope="module")
def vae():
    return Vae()


def test_the_vae_gives_a_picture_back(vae, data):
    target = to_square(open_dataset(data)["a"].target, 64)
    latents = vae.encode(target[None])
    assert latents.shape == (1, 4, 8, 8) and 0.3 < latents.std() < 2
    assert psnr(vae.decode(latents)[0], target) > 20


def test_examples_get_the_latest_latent_that_hides_their_stroke(vae, data, tmp_path):
    dataset = open_dataset(data).only("a")
    cache = LatentCache(dataset, vae, 32, canvases=3, root=tmp_path)
    with pytest.raises(UsageError, match="fill the cache first"):
        list(dataset.stream("target", latents=cache))
    cache.fill()
    *canvases, target = vae.encode(np.stack([*map(dataset["a"].canvas, (0, 15, 30)), dataset["a"].target]))
    expected = dict(zip((0, 15, 30), canvases, strict=True))

    def close(first, second):
        return np.abs(first - second).mean() < 0.03  # bfloat16 depends a little on the batch

    assert not close(expected[15], expected[30])
    examples = list(dataset.stream("target", latents=cache))
    assert sorted(example["step"] for example in examples) == [0, 15, 30]
    assert all(close(e["canvas"], expected[e["step"]]) and close(e["target"], target) for e in examples)
    for example in dataset.stream("stroke", latents=cache):
        assert example["canvas_step"] == (0 if example["step"] < 15 else 15)
        assert close(example["canvas"], expected[example["canvas_step"]])


def test_the_cache_resumes_and_knows_its_samples(vae, tmp_path):
    def cache(name, size=16):
        return LatentCache(open_dataset(tmp_path / name), vae, size, canvases=2, root=tmp_path / "cache")

    add_shard(tmp_path / "out", [sample("a", **SMALL), sample("b", **SMALL)])
    first = cache("out")
    first.fill(["a"])
    [file] = first.folder.glob("a.*")
    written = file.stat().st_mtime_ns
    assert first.missing() == ["b"]
    first.fill()
    assert first.missing() == [] and file.stat().st_mtime_ns == written
    assert json.loads((first.folder / "cache.json").read_text())["vae"] == vae.digest

    shutil.move(tmp_path / "out", tmp_path / "moved")
    add_shard(tmp_path / "moved", [sample("b", size=(32, 32), strokes=12), sample("c", **SMALL)])
    assert cache("moved").missing() == ["b", "c"]  # repainted, and new
    assert cache("moved", size=32).missing() == ["a", "b", "c"]
    file.write_bytes(file.read_bytes()[:-5])
    assert cache("moved").missing() == ["a", "b", "c"]


def test_another_vae_has_its_own_cache_and_is_refused_by_a_model(vae, data, models, tmp_path):
    from impasto.training import load_model

    config, weights = vae._files
    shutil.copy(config, tmp_path)
    save_file(dict([next(iter(load_file(weights).items()))]), tmp_path / weights.name)
    other, dataset = Vae(str(tmp_path)), open_dataset(data)
    assert LatentCache(dataset, other, 32).folder != LatentCache(dataset, vae, 32).folder
    with pytest.raises(UsageError, match="not the VAE that the target model was trained with"):
        load_model(models, "target", vae=other).latent(dataset["a"].final)
    with pytest.raises(UsageError, match="not a VAE"):
        Vae(str(data))
