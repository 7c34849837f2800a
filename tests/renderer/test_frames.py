import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from impasto.renderer import BRUSH_NAMES, Brush, Easel, render, render_image, render_reference, replay
from impasto.renderer.color import to_linear, to_srgb
from impasto.renderer.strokes import canonical


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    st.sampled_from(BRUSH_NAMES),
    st.sampled_from(["srgb", "linear"]),
    st.tuples(st.integers(1, 70), st.integers(1, 70)),
    st.integers(0, 10**6),
)
def test_every_frame_is_the_rounded_reference(brush, space, size, seed):
    strokes = np.random.default_rng(seed).random((6, 8), np.float32) * np.float32([1, 1, 1, 0.3, 1, 1, 1, 1])
    strokes[2, 3] = 0
    ground = (0.9, 0.4, 0.01)
    frames = [(frame.image.copy(), frame.box) for frame in replay(strokes, brush, size, ground, space)]
    assert len(frames) == 7
    assert np.array_equal(frames[-1][0], render_image(strokes, brush, size, ground, space))
    for k, (image, (top, left, bottom, right)) in enumerate(frames):
        exact = render_reference(
            torch.tensor(strokes[:k]).double(), brush, size, torch.tensor(ground)[:, None, None]
        )
        exact = 255 * (to_srgb(exact) if space == "linear" else exact).permute(1, 2, 0).numpy()
        assert np.abs(image - exact).max() < 0.56  # rounding, and the sRGB table's step near black
        assert 0 <= top < bottom <= size[0] and 0 <= left < right <= size[1]
        changed = (image != frames[max(k - 1, 0)][0]).any(-1)
        assert changed.sum() == changed[top:bottom, left:right].sum()


def test_an_easel_only_goes_forward():
    easel = Easel(np.full((3, 8), 0.5), "round", (8, 8))
    easel.image_after(2)
    with pytest.raises(ValueError, match="from 2 to 1"):
        easel.image_after(1)


def test_the_srgb_curve():
    assert to_linear(torch.tensor(0.5)) == pytest.approx(0.21404, abs=1e-5)
    values = torch.linspace(0, 1, 256)
    assert torch.allclose(to_srgb(to_linear(values)), values, atol=1e-6)


@pytest.mark.parametrize("brush", BRUSH_NAMES)
def test_the_canonical_encoding_paints_the_same(brush):
    strokes = torch.rand(40, 8, generator=torch.Generator().manual_seed(0))
    strokes[:, 4] = torch.linspace(-2, 2, 40)
    strokes[0, 4] = -1e-9
    stored = canonical(strokes, Brush.of(brush))
    assert (render(stored, brush, (30, 30)) - render(strokes, brush, (30, 30))).abs().mean() < 1e-5
    assert stored[:, 4].min() >= 0 and stored[:, 4].max() < {"round": 1e-9, "tip": 1, "gaussian": 0.5}[brush]
    assert brush != "gaussian" or (stored[:, 2] >= stored[:, 3]).all()
