import os

import pytest
import torch

from impasto.training import train
from impasto.training.settings import TrainSettings

from ..shards.builder import add_shard, sample

SMALL = {"size": (32, 32), "strokes": 30}


@pytest.fixture(scope="package", autouse=True)
def own_cache_and_one_thread(tmp_path_factory):
    from huggingface_hub import constants

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HOME", constants.HF_HOME)  # models stay where they were
        patch.setenv("XDG_CACHE_HOME", os.fspath(tmp_path_factory.mktemp("cache")))
        patch.setenv("OMP_NUM_THREADS", "1")
        yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="package")
def data(tmp_path_factory):
    """Two portraits to train on, one of them wide, one to validate on and one to test on."""
    folder = tmp_path_factory.mktemp("data")
    add_shard(folder, [sample("a", **SMALL), sample("b", picture="astronaut", size=(24, 32), strokes=70)])
    held = sample("v", split="validation", size=(32, 28), strokes=20)
    add_shard(folder, [held], split="validation")
    return add_shard(folder, [sample("t", split="test", size=(30, 32), strokes=30)], split="test")


@pytest.fixture(scope="package")
def models(data, tmp_path_factory, own_cache_and_one_thread):
    folder = tmp_path_factory.mktemp("models")
    for model, steps in (("target", 100), ("stroke", 120), ("region", 100)):
        train(model, data, folder, TrainSettings(steps=steps, batch_size=8))
    return folder
