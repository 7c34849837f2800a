"""Both sets of kernels against the plain-PyTorch reference in float64."""

import math
import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from impasto.errors import UsageError
from impasto.renderer import BRUSH_NAMES, Brush, render, render_reference
from impasto.renderer.geometry import GROUND_WEIGHT
from impasto.renderer.objective import Objective
from impasto.renderer.reference import alphas

NOISY_TIP = Brush("tip", np.random.default_rng(0).integers(0, 256, (5, 9), dtype=np.uint8))
brushes = pytest.mark.parametrize("brush", [*BRUSH_NAMES, NOISY_TIP], ids=[*BRUSH_NAMES, "own tip"])


def random_strokes(count, brush, seed=0):
    strokes = torch.rand(count, 8, generator=torch.Generator().manual_seed(seed))
    strokes[:, 3] = 0.02 + 0.3 * strokes[:, 3]
    if brush == "gaussian":
        strokes[:, 2] = 0.02 + 0.2 * strokes[:, 2]
    return strokes


def smooth_pixels(strokes, brush, size):
    """False where α or its slope jumps within float32's rounding, so that either side's value is right."""
    smooth = torch.ones(size, dtype=torch.bool)
    nudges = [torch.eye(8, dtype=torch.float64)[column] * 1e-6 for column in (0, 1)]
    for nudge in nudges:
        before, at, after = (alphas(strokes.double() + k * nudge, brush, size) for k in (-1, 0, 1))
        smooth &= ((before - 2 * at + after).abs() < 1e-7).all(0)
    return smooth


def assert_gradients_agree(ours, expected):
    # Each is a float32 sum over thousands of pixels, so its error scales with its column's largest.
    scale = expected.abs().amax(-2, keepdim=True) if expected.numel() else 0
    assert ((ours.cpu() - expected).abs() <= 3e-4 * scale + 1e-4).all(), (ours.cpu() - expected) / scale


def check(strokes, brush, size, device):
    smooth = smooth_pixels(strokes, brush, size)
    assert smooth.float().mean() > 0.8 or smooth.numel() < 100
    upstream = torch.randn(3, *size, generator=torch.Generator().manual_seed(1)) * smooth
    ours, exact = strokes.clone().to(device).requires_grad_(), strokes.double().requires_grad_()
    canvas, expected = render(ours, brush, size), render_reference(exact, brush, size)
    assert canvas.shape == (3, *size) and canvas.device == ours.device
    assert ((canvas.cpu() - expected).abs() * smooth).max() < 1e-4  # float32 positions are good to 1e-5 px
    canvas.backward(upstream.to(device))
    if len(strokes):
        expected.backward(upstream.double())
        assert_gradients_agree(ours.grad, exact.grad)
    return ours.grad


@brushes
@pytest.mark.parametrize("size", [(32, 32), (21, 45), (70, 9)])
def test_matches_the_reference(brush, size, kernel_device):
    gradient = check(random_strokes(7, brush), brush, size, kernel_device)
    moved = (gradient.abs().amax(0) > 0).tolist()
    assert moved == [True] * 4 + [brush != "round"] + [True] * 3


@brushes
def test_edge_cases(brush, kernel_device):
    strokes = random_strokes(10, brush, seed=2)
    strokes[0, :4] = torch.tensor([0.51, 0.49, 1, 1])  # covers everything
    strokes[1, :2] = torch.tensor([-0.05, 0.3])  # partly off the canvas
    strokes[2, :2] = torch.tensor([0.4, 1.0])
    strokes[3, :2] = torch.tensor([7.0, -9.0])  # wholly off it
    strokes[4, [0, 1, 3]] = torch.tensor([8.5 / 32, 8.5 / 32, 0])  # no size, on a pixel's centre
    strokes[5, 2] = 0  # no pressure, or no σx
    strokes[6:8, 2] = 1  # opaque, over one another
    strokes[7, :2] = strokes[6, :2] + 0.03
    strokes[8, 3] = 0.3 / 32  # thinner than a pixel
    gradient = check(strokes, brush, (19, 32), kernel_device)
    assert not gradient[3:6].any()


@pytest.mark.parametrize("brush", BRUSH_NAMES)
def test_more_strokes_than_a_warp_tests_at_once(brush, kernel_device):
    check(random_strokes(70, brush, seed=3), brush, (16, 16), kernel_device)


@brushes
def test_no_strokes(brush, kernel_device):
    assert check(torch.zeros(0, 8), brush, (5, 20), kernel_device).shape == (0, 8)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.sampled_from(BRUSH_NAMES), st.integers(1, 150), st.integers(1, 150), st.integers(0, 10**6))
def test_any_canvas(brush, height, width, seed):
    strokes = random_strokes(8, brush, seed)
    strokes[:4, 3] *= 0.1  # slanted needles are the hardest case for culling
    check(strokes, brush, (height, width), "cpu")


def test_the_reference_follows_the_documented_maths():
    def alpha(brush, stroke, column, row):
        return alphas(torch.tensor([stroke + [0, 0, 0]], dtype=torch.float64), brush, (50, 100))[
            0, row, column
        ]

    assert alpha("round", [0.205, 0.105, 0.64, 0.0525, 0.3], 23, 14) == pytest.approx(0.75 * 0.64**2.5)
    # An eighth of a turn points the long axis right and down.
    assert alpha("gaussian", [0.205, 0.105, 0.06, 0.01, 0.125], 23, 13) == pytest.approx(math.exp(-18 / 72))
    assert alpha("gaussian", [0.205, 0.105, 0.06, 0.01, 0.125], 23, 7) == 0
    right_half = Brush("tip", np.array([[0, 255]] * 2, np.uint8))
    assert alpha(right_half, [0.205, 0.105, 1, 0.1, 0.25], 20, 15) == pytest.approx(1)
    assert alpha(right_half, [0.205, 0.105, 1, 0.1, 0.25], 20, 5) == pytest.approx(0)


@pytest.mark.parametrize("shape", [(3,), (2, 3), (3, 18, 20), (2, 3, 18, 20)])
def test_batches_and_backgrounds(shape, kernel_device):
    strokes = torch.stack([random_strokes(4, "tip", seed) for seed in (4, 5)])
    background = torch.rand(shape, generator=torch.Generator().manual_seed(0))
    upstream = torch.randn(2, 3, 18, 20, generator=torch.Generator().manual_seed(1))
    ours = [each.clone().to(kernel_device).requires_grad_() for each in (strokes, background)]
    exact = [each.double().requires_grad_() for each in (strokes, background)]
    grounds = (exact[1][..., None, None] if len(shape) < 3 else exact[1]).expand(2, 3, 18, 20)
    canvas = render(ours[0], "tip", (18, 20), ours[1])
    expected = torch.stack([render_reference(exact[0][i], "tip", (18, 20), grounds[i]) for i in (0, 1)])
    canvas.backward(upstream.to(kernel_device))
    expected.backward(upstream.double())
    assert (canvas.cpu() - expected).abs().max() < 1e-4
    assert_gradients_agree(ours[0].grad, exact[0].grad)
    assert (ours[1].grad.cpu() - exact[1].grad).abs().max() < 1e-3


@pytest.mark.parametrize("value", [math.nan, math.inf, -math.inf, 1e30, -1.0, 1e-30])
@pytest.mark.parametrize("brush", BRUSH_NAMES)
def test_wild_numbers_stay_inside_their_own_canvas(brush, value):
    strokes = random_strokes(5, brush).repeat(9, 1, 1)
    for column in range(8):
        strokes[column, 2, column] = value
    canvas = render(strokes.requires_grad_(), brush, (40, 70))
    canvas.sum().backward()
    assert torch.equal(canvas[8], render(strokes[8], brush, (40, 70)))
    assert strokes.grad[8].isfinite().all()


@pytest.mark.parametrize(
    "call, message",
    [
        ((torch.zeros(3, 7), "round", (8, 8)), r"\[3, 7\]"),
        ((torch.zeros(3, 8), "flat", (8, 8)), "unknown brush 'flat'"),
        ((torch.zeros(3, 8), "round", (0, 8)), "each from 1"),
        ((torch.zeros(3, 8), "round", (8, 10**6)), "each from 1"),
        ((torch.zeros(3, 8), "round", (8, 8), torch.ones(3, 4, 4)), "neither a colour nor this canvas"),
    ],
)
def test_wrong_calls(call, message):
    with pytest.raises(UsageError, match=message):
        render(*call)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory in Linux's units")
def test_memory_follows_the_painted_area():
    program = """
import resource, torch
from impasto.renderer import render
def peak(count, side):
    strokes = torch.rand(count, 8) * torch.tensor([1, 1, 1, 0.004, 1, 1, 1, 1])
    render(strokes.requires_grad_(), "round", (side, side)).sum().backward()
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
before = peak(10, 1024)
print(peak(100_000, 1024) - before)
"""
    growth = int(subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stdout)
    assert growth < 100 * 1024  # KB; one bit per stroke and pixel would take 13 GB


class TestObjective:
    size = (20, 27)

    def scene(self, brush, device, summed=False):
        generator = torch.Generator().manual_seed(6)
        strokes, order = random_strokes(9, brush, seed=7), torch.randperm(9, generator=generator)
        target, ground = torch.rand(3, *self.size, generator=generator), torch.tensor([0.9, 0.5, 0.2])
        weight = torch.rand(self.size, generator=generator) * smooth_pixels(strokes, brush, self.size)
        maps = (each[None].to(device) for each in (target, weight, ground))
        objective = Objective(*maps, Brush.of(brush), max(self.size), summed)

        def error(painted):
            if summed:
                alpha = alphas(painted, brush, self.size)[:, None]
                paint = (alpha * painted[:, 5:, None, None]).sum(0) + GROUND_WEIGHT * ground[:, None, None]
                canvas = paint / (alpha.sum(0) + GROUND_WEIGHT)
            else:
                canvas = render_reference(painted, brush, self.size, ground[:, None, None])
            return weight * ((canvas - target) ** 2).sum(0)

        return objective, (strokes[None].to(device), order[None].to(device)), strokes.double(), order, error

    @pytest.mark.parametrize("brush, summed", [*((name, False) for name in BRUSH_NAMES), ("gaussian", True)])
    def test_gradient(self, brush, summed, kernel_device):
        objective, inputs, strokes, order, error = self.scene(brush, kernel_device, summed)
        gradient = objective.gradient(*inputs)
        expected = error(strokes.requires_grad_()[order])
        expected.sum().backward()
        assert (objective.error[0].cpu() - expected).abs().max() < 1e-4
        assert_gradients_agree(gradient[0], strokes.grad)

    @pytest.mark.parametrize("brush", BRUSH_NAMES)
    def test_appraisal_equals_painting_with_and_without(self, brush, kernel_device):
        objective, inputs, strokes, order, error = self.scene(brush, kernel_device)
        worth = [each[0].cpu() for each in objective.appraise(*inputs, painted=5)]
        for index, (gain, _, stiffness, slope) in enumerate(zip(*worth, strict=True)):
            with_it, without = order[(order < 5) | (order == index)], order[(order < 5) & (order != index)]
            loss = error(strokes[with_it]).sum()
            assert abs(error(strokes[without]).sum() - loss - gain) < 2e-3
            shift, recoloured = torch.tensor([0.3, -0.2, 0.1]), strokes.clone()
            recoloured[index, 5:] += shift
            predicted = (shift * (2 * slope + stiffness * shift)).sum()
            assert abs(error(recoloured[with_it]).sum() - loss - predicted) < 2e-3
