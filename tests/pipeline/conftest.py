import os
import sys
from pathlib import Path

import pytest

# Importable by name, since Ray's workers must find the toy method too.
PROGRAMS = str(Path(__file__).with_name("programs"))
sys.path.insert(0, PROGRAMS)


@pytest.fixture(scope="session")
def photos():
    """Two real portraits that ship inside dependencies."""
    from matplotlib.cbook import get_sample_data
    from PIL import Image
    from skimage.data import astronaut

    return Image.open(get_sample_data("grace_hopper.jpg")).convert("RGB"), Image.fromarray(astronaut())


@pytest.fixture(scope="module")
def shared_ray():
    """One private Ray for a module's jobs, which each find it running."""
    from impasto.pipeline.cluster import connect

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", PROGRAMS, prepend=os.pathsep)
        with connect(None, workers=2, most=2, memory=2e8) as cluster:
            yield cluster


@pytest.fixture
def s3(monkeypatch):
    """An S3 server on loopback, and a client for it."""
    import s3fs
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    _, port = server.get_host_and_port()
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(name, "testing")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{port}")
    s3fs.S3FileSystem.clear_instance_cache()
    yield s3fs.S3FileSystem(use_listings_cache=False)
    s3fs.S3FileSystem.clear_instance_cache()
    server.stop()
