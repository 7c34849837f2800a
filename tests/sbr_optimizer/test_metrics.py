"""Each metric against its definition, worked out with scikit-image, SciPy and the reference renderer."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter
from scipy.stats import spearmanr
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from impasto.renderer import BRUSH_NAMES, Brush, render_image
from impasto.renderer.reference import alphas
from impasto.sbr_optimizer import Fitted, measure
from impasto.sbr_optimizer.fidelity import MAX_PSNR, psnr, ssim
from impasto.sbr_optimizer.route import route

from .subjects import subject


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(7, 40), st.integers(7, 40), st.integers(1, 255), st.integers(0, 99))
def test_fidelity_equals_scikit_image(height, width, noise, seed):
    random = np.random.default_rng(seed)
    target = random.integers(0, 256, (height, width, 3), np.uint8)
    image = (target + random.integers(-noise, noise + 1, target.shape)).clip(0, 255).astype(np.uint8)
    mask = random.random((height, width)) < 0.5
    mask[3, 3] = True
    whole, full = structural_similarity(image, target, channel_axis=2, full=True)
    assert ssim(image, target, mask) == pytest.approx(
        (whole, full[3:-3, 3:-3][mask[3:-3, 3:-3]].mean()), abs=1e-5
    )
    expected = peak_signal_noise_ratio(target, image), peak_signal_noise_ratio(target[mask], image[mask])
    assert psnr(image, target, mask) == pytest.approx(expected)


def test_what_cannot_be_judged_is_none():
    image, nowhere = np.zeros((5, 9, 3), np.uint8), np.zeros((5, 9), bool)
    assert psnr(image, image, nowhere) == (MAX_PSNR, None)
    assert ssim(image, image, nowhere) == (None, None)


@pytest.mark.parametrize("brush", BRUSH_NAMES)
def test_order_metrics_follow_their_definitions(brush):
    random, own = np.random.default_rng(0), subject((48, 64))
    strokes = (random.random((80, 8)) * [1, 0.75, 1, 0.3, 1, 1, 1, 1]).astype(np.float32)
    labels = random.choice(np.array([0, 3, 5], np.uint8), 80, p=[0.5, 0.45, 0.05])
    fitted = Fitted(strokes=strokes, labels=labels, background=(1, 1, 1), color_space="srgb")
    metrics = measure(own, fitted, brush)

    rows, columns = (strokes[:, 1::-1] * 64).astype(int).T
    sizes = np.sqrt(strokes[:, 2] * strokes[:, 3]) if brush == "gaussian" else strokes[:, 3]
    alpha = alphas(torch.tensor(strokes).double(), brush, own.size).numpy()
    weights = np.array([(alpha[k] * (1 - alpha[k + 1 :]).prod(0)).sum() for k in range(80)])
    blurred = gaussian_filter(own.target / 255, (2, 2, 0))
    correlations = [spearmanr(np.flatnonzero(labels == k), sizes[labels == k])[0] for k in (0, 3)]
    assert metrics["in_region"] == np.mean(own.regions[rows, columns] == labels)
    assert metrics["size_order"] == pytest.approx(np.mean(correlations))
    assert metrics["dead"] == np.mean(weights < 1) > 0
    assert metrics["off_color"] == pytest.approx(np.abs(strokes[:, 5:] - blurred[rows, columns]).mean())
    assert metrics["psnr_25"] == pytest.approx(
        peak_signal_noise_ratio(own.target, render_image(strokes[:20], brush, own.size))
    )


def test_the_route_shortens_travel_and_leaves_the_picture():
    strokes = np.random.default_rng(0).random((300, 8)).astype(np.float32)
    strokes[:, 2], strokes[:, 3] = 1, np.geomspace(0.06, 0.01, 300)
    groups = np.zeros(300, np.uint8)
    order = route(strokes, groups, groups, Brush.of("round"))
    assert sorted(order) == list(range(300))
    before, after = (np.hypot(*np.diff(each[:, :2], axis=0).T).mean() for each in (strokes, strokes[order]))
    assert after < 0.5 * before
    assert spearmanr(np.arange(300), strokes[order, 3])[0] <= -0.95
    pictures = (render_image(each, "round", (256, 256)) for each in (strokes, strokes[order]))
    assert psnr(*pictures, np.ones((256, 256), bool))[0] > 40
