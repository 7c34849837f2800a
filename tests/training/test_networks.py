from dataclasses import replace

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from impasto.shards import open_dataset
from impasto.training.layers import attention
from impasto.training.plan import choose_preset, plan
from impasto.training.region_sampler import RegionConfig, RegionSampler, beta
from impasto.training.settings import TrainSettings
from impasto.training.stroke_predictor import StrokeConfig, StrokePredictor
from impasto.training.target_predictor import TargetConfig, TargetPredictor, _shifted
from impasto.training.trained import build_network
from impasto.training.trainer import schedule
from impasto.training.vae import Vae

SHAPE = {"width": 32, "depth": 1, "heads": 2}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def stroke_predictor(brush="tip", scrambled=True):
    network = StrokePredictor(
        StrokeConfig(brush=brush, head_width=64, head_depth=2, canvas_cells=2, history=6, **SHAPE)
    )
    for parameter in network.parameters() if scrambled else ():
        parameter.data.normal_(0, 0.2)
    return network.eval()


@pytest.mark.parametrize("causal", [False, True])
def test_written_out_attention_is_pytorch_s(causal):
    q, k, v = torch.randn(3, 2, 2, 7, 8)
    visible = None if causal else (torch.arange(7) < torch.tensor([[3], [7]]))[:, None, None]
    expected = torch.nn.functional.scaled_dot_product_attention(q, k, v, visible, is_causal=causal)
    torch.testing.assert_close(attention(q, k, v, visible, causal), expected)


def test_the_target_loss_is_equation_1_on_a_residual():
    network = TargetPredictor(TargetConfig(size=32, target_noise=0.5, **SHAPE))
    canvas = torch.randn(64, 4, 4, 4)
    assert network({"canvas": canvas, "target": canvas}, 0)["mse"].item() == pytest.approx(0.25, rel=0.1)
    loss = network.eval()({"canvas": canvas, "target": canvas + 2}, 0)["loss"]
    assert loss.item() == pytest.approx(0.8 * 2 + 0.2 * 4)


def test_shifting_moves_every_channel_alike_and_keeps_the_edge():
    latents = torch.arange(64.0).view(1, 1, 8, 8).expand(20, 2, 8, 8)
    moved = _shifted(latents, 2)
    assert torch.equal(moved[:, 0], moved[:, 1]) and (moved[:, :, -1, -1] == 63).all()
    assert len(moved[:, 0, 4, 4].unique()) > 5


def test_a_context_sees_the_canvas_and_only_earlier_strokes():
    network, canvas, history = stroke_predictor(), torch.randn(1, 4, 4, 4), torch.rand(1, 6, 8)
    changed = history.clone()
    changed[:, 3:] = torch.rand(3, 8)
    first, second = network.contexts(canvas, history), network.contexts(canvas, changed)
    assert torch.allclose(first[:, :4], second[:, :4], atol=1e-6)
    assert not torch.allclose(first[:, 4], second[:, 4], atol=1e-3)
    assert not torch.allclose(first, network.contexts(canvas + 1, history), atol=1e-3)


def test_strokes_that_the_canvas_shows_are_not_trained_on():
    network, targets = stroke_predictor(), []
    network.config = replace(network.config, draws=200)
    network.context.register_forward_pre_hook(lambda _, inputs: targets.append(len(inputs[0].unique(dim=0))))
    batch = {"canvas": torch.randn(1, 4, 4, 4), "history": torch.rand(1, 6, 8), "next": torch.rand(1, 8)}
    for canvas_step in (20, 18, 0):
        numbers = {"length": 6, "step": 20, "canvas_step": canvas_step}
        network(batch | {name: torch.tensor([value]) for name, value in numbers.items()}, 0)
    assert targets == [1, 3, 7]


def test_the_flow_learns_two_modes_rather_than_their_mean():
    network, zeros = stroke_predictor(scrambled=False), torch.zeros(128, dtype=torch.int64)
    network.centre[:], network.spread[:] = 0.5, 0.3
    optimizer = torch.optim.Adam(network.parameters(), 5e-3)
    batch = {"canvas": torch.zeros(128, 4, 2, 2), "history": torch.zeros(128, 0, 8)}
    batch |= {"length": zeros, "step": zeros, "canvas_step": zeros, "next": torch.full((128, 8), 0.2)}
    batch["next"][::2] = 0.8
    for _ in range(200):
        optimizer.zero_grad()
        network(batch, 0)["loss"].backward()
        optimizer.step()
    x = network.sample(batch["canvas"][:1], batch["history"][:1], count=400)[0, :, 0]
    assert ((x - 0.2).abs() < 0.1).float().mean() > 0.3 and ((x - 0.8).abs() < 0.1).float().mean() > 0.3


@given(st.sampled_from(["tip", "round", "gaussian"]), st.integers(0, 9))
@settings(derandomize=True, deadline=None, max_examples=15)
def test_samples_are_strokes_after_any_history(brush, length):
    strokes = stroke_predictor(brush).sample(torch.randn(2, 4, 4, 4), torch.rand(2, length, 8), count=20)
    assert strokes.shape == (2, 20, 8) and ((strokes >= 0) & (strokes <= 1)).all()
    if brush == "round":
        assert not strokes[..., 4].any()
    if brush == "gaussian":
        assert (strokes[..., 2] >= strokes[..., 3]).all() and (strokes[..., 4] < 0.5).all()


@given(st.lists(st.integers(1, 30), min_size=1, max_size=4))
@settings(derandomize=True, deadline=None, max_examples=15)
def test_a_region_depends_on_neither_padding_nor_its_batch(lengths):
    network = RegionSampler(RegionConfig(brush="tip", labels=15, latent=8, **SHAPE))
    strokes, labels = torch.rand(len(lengths), 32, 8), torch.arange(len(lengths))
    together = network.reconstruct(strokes, labels, torch.tensor(lengths))
    for row, length in enumerate(lengths):
        [alone] = network.reconstruct(strokes[row, None, :length], labels[row, None], torch.tensor([length]))
        assert torch.allclose(together[row, :length], alone, atol=1e-5) and not together[row, length:].any()


def test_a_region_drawn_from_the_prior_has_one_of_its_label_s_palettes():
    network = RegionSampler(RegionConfig(brush="tip", labels=2, latent=4, shared_latent=2, **SHAPE))
    optimizer, labels = torch.optim.Adam(network.parameters(), 5e-3), torch.arange(8) % 2
    for _ in range(150):
        strokes = torch.full((8, 16, 8), 0.5)
        strokes[..., 5] = (0.1 + 0.6 * labels + 0.2 * torch.rand(8))[:, None]
        optimizer.zero_grad()
        network({"strokes": strokes, "label": labels, "length": torch.full((8,), 16)}, 1)["loss"].backward()
        optimizer.step()
    dark, light = (network.sample(label, 50, 16)[..., 5] for label in (0, 1))
    assert dark.mean() < 0.3 and light.mean() > 0.7 and dark.std(1).mean() < dark.mean(1).std()


def test_the_schedules():
    assert [beta(share) for share in (0, 0.2, 0.4, 1)] == pytest.approx([1e-4, 5.5e-4, 1e-3, 1e-3])
    factors = [schedule(step, 200) for step in (0, 4, 9, 105, 199)]
    assert factors == pytest.approx([0.1, 0.5, 1, 0.5, 0], abs=1e-3)
    assert schedule(0, 1) == 1


@pytest.mark.parametrize(
    ("model", "rate", "batch", "steps"),
    [("target", 1e-4, 256, 200), ("stroke", 1e-4, 512, 98), ("region", 1e-3, 128, 313)],
)
def test_the_paper_preset(data, model, rate, batch, steps):
    """500 epochs of 102 canvases or 100 strokes, and 5,000 of 8 regions."""
    chosen, vae = TrainSettings(preset="paper"), None if model == "region" else Vae()
    card = plan(model, open_dataset(data, "train"), chosen, choose_preset(model, chosen), vae)
    assert (card.learning_rate, card.batch_size, card.steps, card.canvases) == (rate, batch, steps, None)
    with torch.device("meta"):
        assert sum(parameter.numel() for parameter in build_network(card).parameters()) > 5e6
