import numpy as np
import pytest
import timm
import torch
import transformers
from PIL import Image
from safetensors.torch import load_file, save_file
from torchvision.transforms.functional import normalize, to_tensor

from impasto.errors import UsageError
from impasto.hub import hub_folder
from impasto.normals.depth import DepthNormals
from impasto.pipeline.guide_networks import load_attention
from impasto.pipeline.guide_settings import DINO, GuideSettings
from impasto.pipeline.guide_sources import find_sources
from impasto.pipeline.guides import GuideModels, prepare_models

DINOV2 = "facebook/dinov2-small"
QUERIES = [("center", lambda side: 1 + side // 2 * side + side // 2), ("class", lambda side: 0)]


@pytest.fixture(scope="module")
def square(astronaut):
    return np.asarray(Image.fromarray(astronaut).resize((224, 224)))


def pixels(image):
    return normalize(to_tensor(image.copy()), [0.485, 0.456, 0.406], [0.229, 0.224, 0.225])[None]


def assert_same_map(ours, row, tolerance):
    row = row.detach().numpy().reshape(ours.shape)
    assert np.abs(ours - row / row.max()).max() < tolerance


@pytest.mark.parametrize(("query", "token"), QUERIES)
def test_dino_attention_is_the_last_layers(square, query, token):
    source = find_sources(GuideSettings())["attention"]
    model = timm.create_model(DINO).eval()
    model.load_state_dict(load_file(source.path))
    last = model.blocks[-1]
    tokens = model.blocks[:-1](model._pos_embed(model.patch_embed(pixels(square))))
    q, k, _ = last.attn.qkv(last.norm1(tokens))[0].view(197, 3, 6, 64).permute(1, 2, 0, 3)
    expected = (q @ k.mT / 8).softmax(2).mean(0)[token(14), 1:]
    assert_same_map(load_attention(source, query, "cpu")([square])[0].attention, expected, 0.05)  # bfloat16


@pytest.mark.parametrize(("query", "token"), QUERIES)
def test_a_transformers_models_attention_is_its_own(square, query, token):
    source = hub_folder(DINOV2)
    model = transformers.AutoModel.from_pretrained(source.path, attn_implementation="eager")
    expected = model(pixels(square), output_attentions=True).attentions[-1][0].mean(0)[token(16), 1:]
    assert_same_map(load_attention(source, query, "cpu")([square])[0].attention, expected, 1e-4)


def test_swapping_attention_changes_nothing_else(guide, astronaut):
    settings = GuideSettings(attention_model=DINOV2)
    recorded = prepare_models(settings)
    assert recorded["attention"]["name"] == DINOV2 and len(recorded["attention"]["revision"]) == 40
    assert recorded["features"]["name"] == f"timm/{DINO}"
    default, swapped = guide(astronaut)[1], guide(astronaut, using=GuideModels(settings))[1]
    assert (default.attention.shape, swapped.attention.shape) == ((14, 14), (16, 16))
    assert np.array_equal(default.regions, swapped.regions)


def tiny_depth_model(**options):
    torch.manual_seed(0)
    backbone = transformers.Dinov2Config(
        hidden_size=16,
        num_hidden_layers=4,
        num_attention_heads=2,
        image_size=56,
        out_indices=[1, 2, 3, 4],
        reshape_hidden_states=False,
    )
    config = transformers.DepthAnythingConfig(
        backbone_config=backbone,
        reassemble_hidden_size=16,
        neck_hidden_sizes=[8] * 4,
        fusion_hidden_size=8,
        head_hidden_size=8,
        **options,
    )
    return transformers.DepthAnythingForDepthEstimation(config)


def test_a_depth_model_gives_the_normals(guide, astronaut, tmp_path):
    tiny_depth_model().save_pretrained(tmp_path / "tiny")
    settings = GuideSettings(normals_model=str(tmp_path / "tiny"))
    recorded = prepare_models(settings)["normals"]
    assert recorded["name"] == "tiny" and recorded["revision"].startswith("sha256:")
    maps = guide(astronaut[:400], using=GuideModels(settings))[1]
    assert maps.normals.shape == (400, 512, 3) and maps.variance.max() > 0
    assert np.allclose(np.linalg.norm(maps.normals, axis=2), 1, atol=1e-4)


@pytest.mark.parametrize(("kind", "sign"), [("relative", -1), ("metric", 1)])
def test_relative_models_predict_nearness_and_metric_ones_distance(astronaut, kind, sign):
    model = tiny_depth_model(depth_estimation_type=kind)
    model.head.register_forward_hook(lambda *_: torch.linspace(1, 2, 56).expand(1, 56, 56))  # grows rightward
    normals = DepthNormals(model, transformers.DPTImageProcessor(size={"height": 56, "width": 56}))(astronaut)
    assert sign * normals[256, 256, 0] > 0.2


def test_missing_weights_are_never_made_up(tmp_path):
    tiny_depth_model().save_pretrained(tmp_path)
    weights = load_file(tmp_path / "model.safetensors")
    save_file({k: v for k, v in weights.items() if not k.startswith("head.")}, tmp_path / "model.safetensors")
    with pytest.raises(UsageError, match=r"no weights for head\."):
        prepare_models(GuideSettings(normals_model=str(tmp_path)))


def test_a_convolutional_model_is_refused(tmp_path):
    config = transformers.ResNetConfig(embedding_size=4, hidden_sizes=[4], depths=[1])
    transformers.ResNetModel(config).save_pretrained(tmp_path)
    with pytest.raises(UsageError, match="not a plain vision transformer"):
        prepare_models(GuideSettings(attention_model=str(tmp_path)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"attention_model": "vit_smal"}, "not a pretrained timm model"),
        ({"attention_model": "vit_small_patch16_224.dinno"}, "not a pretrained timm model"),
        ({"attention_model": "./no/such/folder"}, "neither a folder nor"),
        ({"normals_model": "nobody/nothing"}, "cannot download nobody/nothing"),
        ({"attention_model": " "}, "needs a name"),
        ({"guides": "best"}, "one of open, paper"),
        ({"dsine_weights": "dsine.pt"}, "only with --guides paper"),
    ],
)
def test_wrong_settings_say_why(offline, options, message):
    with pytest.raises(UsageError, match=message):
        prepare_models(GuideSettings(**options))
