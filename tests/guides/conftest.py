from importlib.resources import files

import numpy as np
import pytest
import skimage.data
from PIL import Image

from impasto.pipeline.guide_settings import GuideSettings
from impasto.pipeline.guides import GuideModels


@pytest.fixture(scope="session")
def models():
    return GuideModels(GuideSettings())


@pytest.fixture(scope="session")
def hopper():
    """Wears a cap, and shows her neck and both ears."""
    with files("matplotlib").joinpath("mpl-data/sample_data/grace_hopper.jpg").open("rb") as file:
        return np.asarray(Image.open(file).convert("RGB"))


@pytest.fixture(scope="session")
def astronaut():
    """Bareheaded, with a small face."""
    return skimage.data.astronaut()


@pytest.fixture(scope="session")
def guide(models):
    """An image's faces and maps, whole or cropped to the head."""

    def run(image, head=False, using=models):
        faces = using.find_faces(image)
        if head:
            box = faces[0].head_square(image.shape)
            image = np.asarray(Image.fromarray(image).crop(box).resize((512, 512), Image.Resampling.LANCZOS))
            faces = [face.cropped(box, (512, 512)) for face in faces]
        return faces, using.estimate([image], [faces])[0]

    return run


@pytest.fixture(scope="session")
def painting(shared_data):
    def read(name):
        (path,) = shared_data.glob(f"*/{name}.jpg")
        return np.asarray(Image.open(path).convert("RGB"))

    return read


@pytest.fixture
def offline(monkeypatch, tmp_path):
    """The hub refuses before any request is made, and the user's own cache of DSINE is out of sight."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("impasto.pipeline.guide_sources.DSINE_URL", (tmp_path / "nowhere").as_uri() + "/")
    monkeypatch.setattr("impasto.pipeline.guide_sources._cache", lambda: tmp_path / "cache")
