"""These need neither the published weights nor their authors' code, but for the last, which uses them."""

import hashlib
import os
import sys

import numpy as np
import pytest
import torch

from impasto.errors import UsageError
from impasto.hub import Source
from impasto.normals.dsine import Dsine
from impasto.pipeline import guide_sources
from impasto.pipeline.guide_networks import load_bisenet, read_checkpoint
from impasto.pipeline.guide_settings import GuideSettings
from impasto.pipeline.guides import GuideModels, prepare_models
from impasto.segmentation import LABELS, Label
from impasto.segmentation.bisenet import BiSeNet, PaperParser

# A stand-in with DSINE's file names and habits: imports from `models`, `utils` and geffnet, and GPU 0.
STAND_IN = {
    "utils/rotation.py": "calls = []",
    "models/conv_encoder_decoder/submodules.py": "import geffnet\nmake = geffnet.create_model",
    "models/dsine/submodules.py": "import torch\nget_pixel_coords = lambda h, w: torch.zeros(1, 3, h, w)",
    "models/dsine/v02.py": """
import torch
from models.conv_encoder_decoder.submodules import make
from models.dsine.submodules import get_pixel_coords
from utils.rotation import calls

class DSINE_v02(torch.nn.Module):
    def __init__(self, args):
        super().__init__()
        self.calls, self.make, self.grid = calls, make, get_pixel_coords(h=2000, w=2000).to(0)
        self.lean = torch.nn.Parameter(torch.zeros(3))

    def forward(self, img, intrins, mode):
        self.calls.append((img, intrins))
        inside = img[:, :1] > -2  # padding is black
        return [None, self.lean.view(1, 3, 1, 1) * inside]
""",
}
LEAN = {"lean": torch.tensor([0.6, 0.48, 0.64])}


@pytest.fixture
def code(tmp_path):
    for name, text in STAND_IN.items():
        (tmp_path / "code" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "code" / name).write_text(text)
    return tmp_path / "code"


@pytest.fixture(scope="module")
def bisenet_weights():
    torch.manual_seed(0)
    return {**BiSeNet().state_dict(), "conv_out16.conv_out.weight": torch.zeros(19, 64, 1, 1)}


@pytest.fixture
def paper(offline, models, tmp_path, code, bisenet_weights):
    torch.save(bisenet_weights, tmp_path / "b.pth", _use_new_zipfile_serialization=False)
    torch.save({"model": {"module.lean": LEAN["lean"]}, "iter": 1}, tmp_path / "d.pt")
    paths = {"bisenet_weights": tmp_path / "b.pth", "dsine_weights": tmp_path / "d.pt", "dsine_code": code}
    return {"guides": "paper"} | {name: str(path) for name, path in paths.items()}


def layout(module):
    return hashlib.sha256(
        repr(sorted((k, *v.shape) for k, v in module.state_dict().items())).encode()
    ).hexdigest()[:16]


def test_bisenet_has_the_published_layout():
    assert layout(BiSeNet()) == "43f44326cc9e2e4a"  # of the authors' network, less its two training heads


def test_the_backbone_has_the_layout_and_the_layer_numbers_that_dsine_expects(code):
    backbone = Dsine(code, LEAN).network.make("tf_efficientnet_b5_ap", pretrained=True).eval()
    assert layout(backbone) == "370701d54be215e5"  # of the encoder in the authors' network
    features = [torch.zeros(1, 3, 32, 32)]
    for layer in [*backbone[:3], *backbone.blocks, *backbone[4:]]:
        features.append(layer(features[-1]))
    assert [features[i].shape[1:3] for i in (6, 8, 11)] == [(64, 4), (176, 2), (2048, 1)]


def test_bisenets_classes_become_labels(bisenet_weights, astronaut):
    parser = PaperParser(bisenet_weights)
    stripes = torch.eye(19)[torch.arange(512) * 19 // 512].T[None, :, None].expand(1, 19, 512, 512)
    parser.network.register_forward_hook(lambda *_: stripes)
    (regions,) = parser([astronaut[:100, :190]], [[]])
    assert regions.shape == (100, 190)
    assert " ".join(LABELS[label] for label in regions[50, 5::10]) == (
        "background face face face face face face left_ear right_ear clothing "
        "face face face face neck neck clothing hair hat"
    )


def test_dsine_gets_a_padded_image_and_its_camera(code):
    dsine = Dsine(code, LEAN)
    normals = dsine(np.full((50, 70, 3), 255, np.uint8))
    ((image, camera),) = dsine.network.calls
    assert image.shape == (1, 3, 64, 96)
    assert image[0, 0, [0, 7], [0, 13]].tolist() == pytest.approx([-0.485 / 0.229, 0.515 / 0.229])
    assert np.allclose(camera[0], [[35 * 3**0.5, 0, 47.5], [0, 35 * 3**0.5, 31.5], [0, 0, 1]])
    assert normals.shape == (50, 70, 3) and np.allclose(normals, [-0.6, 0.48, 0.64])
    assert not {"models.dsine.v02", "utils.rotation", "geffnet"} & set(sys.modules)


def test_paper_guides_run_are_recorded_and_show_the_terms_once(paper, guide, astronaut, capsys, tmp_path):
    settings = GuideSettings(**paper)
    recorded = prepare_models(settings)
    assert capsys.readouterr().err.count("non-commercial") == 1
    assert prepare_models(settings) == recorded and capsys.readouterr().err == ""
    sha = hashlib.sha256((tmp_path / "b.pth").read_bytes()).hexdigest()
    assert recorded["segmentation"]["revision"] == f"sha256:{sha}" and str(tmp_path) not in str(recorded)
    assert recorded["normals_code"]["revision"].startswith("sha256:")  # not passed off as the pinned commit
    maps = guide(astronaut, using=GuideModels(settings))[1]
    assert maps.regions[101, 203] == Label.RIGHT_IRIS and np.allclose(
        maps.normals[300, 150], [-0.6, 0.48, 0.64]
    )


def test_missing_weights_stop_the_job_with_directions(offline, monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(
        UsageError, match=r"https://\S+/79999_iter.pth.*--bisenet-weights.*dsine.pt.*--dsine-weights"
    ):
        prepare_models(GuideSettings(guides="paper"))


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("bisenet_weights", "absent.pth", "--bisenet-weights: no such file"),
        ("bisenet_weights", "d.pt", "as BiSeNet's weights.*Missing key"),
        ("dsine_weights", "b.pth", "as DSINE's weights"),
        ("dsine_code", ".", "no checkout of DSINE"),
        ("dsine_code", None, "cannot download DSINE's code.*--dsine-code"),
    ],
)
def test_wrong_files_stop_the_job(paper, tmp_path, name, value, message):
    with pytest.raises(UsageError, match=message):
        prepare_models(GuideSettings(**paper | {name: value and str(tmp_path / value)}))


def test_only_the_pinned_code_is_downloaded(paper, code, monkeypatch):
    settings = GuideSettings(**paper | {"dsine_code": None})
    monkeypatch.setattr(guide_sources, "DSINE_URL", code.as_uri() + "/")
    with pytest.raises(UsageError, match="not the pinned file"):
        guide_sources.find_sources(settings)
    pins = {name: hashlib.sha256(text.encode()).hexdigest() for name, text in STAND_IN.items()}
    monkeypatch.setattr(guide_sources, "DSINE_FILES", pins)
    folder = guide_sources.find_sources(settings)["normals_code"].path
    assert (folder / "utils/rotation.py").read_text() == STAND_IN["utils/rotation.py"]
    code.rename(code.with_name("gone"))
    assert guide_sources.find_sources(settings)["normals_code"].path == folder


def test_a_checkpoint_is_never_run(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"model": MakesAFolder()}, tmp_path / "x.pt")
    with pytest.raises(UsageError, match="plain tensors"):
        load_bisenet(Source(tmp_path / "x.pt", "x"), "cpu")
    assert not (tmp_path / "ran").exists()


def test_safetensors_load_too(tmp_path):
    pytest.importorskip("safetensors.torch").save_file(LEAN, tmp_path / "d.safetensors")
    assert torch.equal(read_checkpoint(tmp_path / "d.safetensors")["lean"], LEAN["lean"])


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_the_published_weights(guide, hopper, monkeypatch, device):
    """Runs once they are cached, or named by IMPASTO_BISENET_WEIGHTS, _DSINE_WEIGHTS and _DSINE_CODE."""
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr(guide_sources, "DSINE_URL", "file:///nowhere/")
    names = ("bisenet_weights", "dsine_weights", "dsine_code")
    settings = GuideSettings(
        guides="paper", **{name: os.environ.get(f"IMPASTO_{name.upper()}") for name in names}
    )
    try:
        guide_sources.find_sources(settings)
    except UsageError:
        pytest.skip("the published BiSeNet and DSINE weights are not on this machine")
    (face,), maps = guide(hopper, using=GuideModels(settings, device))
    assert [maps.regions[y, x] for x, y in [(470, 100), (420, 520), (260, 70), (260, 355)]] == [0, 1, 2, 4]
    right, left = (maps.normals[int(y), int(x)] for x, y, _ in face.points[[187, 411]])  # her cheeks
    assert right[0] < 0 < left[0] and maps.normals[..., 2].mean() > 0.5
