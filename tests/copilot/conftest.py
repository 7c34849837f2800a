import os

import pytest
import torch

from impasto.renderer import Brush
from impasto.renderer.painting import Painting

from ..shards.builder import add_shard, painted, sample


@pytest.fixture(scope="package", autouse=True)
def one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="session")
def dataset(tmp_path_factory):
    small = {"size": (32, 32), "strokes": 30}
    return add_shard(
        tmp_path_factory.mktemp("data"), [sample("a", **small), sample("b", picture="astronaut", **small)]
    )


@pytest.fixture(scope="session")
def models(dataset, tmp_path_factory):
    from impasto.training import train
    from impasto.training.settings import TrainSettings

    folder, cache = tmp_path_factory.mktemp("models"), os.fspath(tmp_path_factory.mktemp("latents"))
    for model in ("target", "stroke", "region"):
        train(model, dataset, folder, TrainSettings(steps=30, batch_size=8, canvases=4, latent_cache=cache))
    return folder


@pytest.fixture(scope="session")
def portrait():
    """uint8 [96,96,3]."""
    return painted()["target"]


@pytest.fixture(scope="session")
def begun():
    """The portrait's first strokes, as `impasto export` writes them."""
    fitted = painted()["fitted"]
    return Painting(
        strokes=fitted.strokes[:20], labels=fitted.labels[:20], brush=Brush.of("tip"), width=96, height=96
    )
