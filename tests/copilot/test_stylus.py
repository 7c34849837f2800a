import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.interpolate import CubicHermiteSpline
from scipy.spatial import KDTree

from impasto.copilot.canvases import Canvases
from impasto.copilot.context import model_history
from impasto.renderer import BRUSH_NAMES, Brush, render_reference
from impasto.renderer.marks import Mark
from impasto.renderer.painting import Painting
from impasto.renderer.polygon import Polygon
from impasto.renderer.stylus import Pen, PenPath, Stylus

from .drawing import doodle, outside, stroke

PEN = Pen(size=0.05, color=(0, 0.5, 1))
ROUND = Brush.of("round")


def line(pressures):
    count = len(pressures)
    return np.column_stack([np.linspace(0.1, 0.9, count), np.full(count, 0.5), pressures, np.arange(count)])


@pytest.mark.parametrize("pressure", [0, 0.1, 0.5, 1])
def test_radius_and_spacing_follow_the_paper(pressure):
    stamps = PenPath(PEN, line([pressure] * 5)).stamps(ROUND)
    radius = 0.01 + (0.05 - 0.01) * np.log(1 + 9 * pressure) / np.log(10)
    assert stamps[:, 3] == pytest.approx(radius) and stamps[:, 2] == pytest.approx(pressure)
    assert np.diff(stamps[:, 0]) == pytest.approx(0.05 * radius, rel=1e-3)
    assert stamps[0, 0] == pytest.approx(0.1) and stamps[-1, 0] == pytest.approx(0.9, abs=0.051 * radius)


def test_pressure_is_smoothed():
    samples = line([0, 1, 1, 1, 1])
    stamps = PenPath(PEN, samples).stamps(ROUND)
    assert np.interp(samples[:, 0], stamps[:, 0], stamps[:, 2]) == pytest.approx(
        1 - 0.7 ** np.arange(5), abs=2e-3
    )


def test_a_dab_has_the_papers_opacity():
    dab = Mark(PenPath(Pen(size=0.3, color=(0, 0, 0)), [[0.5, 0.5, 0.6, 0]]), ROUND)
    assert Painting.blank(32, 32).with_history([dab]).image()[16, 16, 0] == round(255 * (1 - 0.6**2.5))


def test_stamps_lie_on_the_catmull_rom_spline_and_turn_with_it():
    points = np.array([[0.1, 0.1], [0.7, 0.2], [0.8, 0.7], [0.3, 0.9], [0.2, 0.4]])
    ends = np.pad(points, ((1, 1), (0, 0)), "edge")
    spline = CubicHermiteSpline(np.arange(5), points, (ends[2:] - ends[:-2]) / 2)
    t = np.linspace(0, 4, 40_000)
    stamps = PenPath(PEN, np.column_stack([points, np.ones(5), np.arange(5)])).stamps(Brush.of("tip"))
    distances, nearest = KDTree(spline(t)).query(stamps[:, :2])
    assert distances.max() < 1e-4
    dx, dy = spline(t[nearest], 1).T
    assert np.cos(2 * np.pi * stamps[:, 4] - np.arctan2(dy, dx)).min() > 0.999


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    arrays(np.float32, st.tuples(st.integers(1, 9), st.just(3)), elements=st.floats(0, 1, width=32)),
    st.sampled_from(BRUSH_NAMES),
)
def test_live_ink_is_the_replayed_stroke(samples, name):
    stylus = Stylus(PEN, Brush.of(name))
    inks = [stylus.move(*sample, index / 100) for index, sample in enumerate(samples)]
    live = np.concatenate([*(ink.settled for ink in inks), inks[-1].tail])
    assert len(live) and np.array_equal(live, stylus.path().stamps(stylus.brush))


@pytest.mark.parametrize("brush", BRUSH_NAMES)
def test_a_path_paints_as_the_reference_renderer_does(brush):
    mark = stroke((-0.1, 0.2), (0.8, 0.5), brush, size=0.1)
    expected = render_reference(torch.from_numpy(mark.stamps), brush, (24, 37)).permute(1, 2, 0) * 255
    image = Painting.blank(37, 24).with_history([mark]).image()
    assert image.min() < 100 and np.abs(image - expected.numpy()).max() < 0.6


@pytest.mark.parametrize("seed", range(8))
def test_a_clip_holds_exactly_the_pixels_inside(seed):
    random = np.random.default_rng(seed)
    corners = random.uniform(-0.2, 1.2, (3 + seed, 2)).astype(np.float32)
    flood = Mark(np.array([0.5, 0.5, 1, 1, 0, 0, 0, 0]), ROUND, clip=Polygon.of(corners))
    painting = Painting.blank(*map(int, random.integers(20, 70, 2))).with_history([flood])
    assert np.array_equal(painting.image()[..., 0] == 255, outside(corners, painting))


def test_frames_and_kept_canvases_are_the_replay():
    painting, canvases = doodle(140, width=50, height=40), Canvases()
    frames = [frame.image.copy() for frame in painting.easel().frames()]
    for count in (140, 139, 3, 64, 130, 0, 140):
        assert np.array_equal(frames[count], painting.until(count).image())
        assert np.array_equal(canvases.surface(painting, count).image(), frames[count])
    other = painting.with_history(painting.history[:100] + painting.history[110:])
    assert np.array_equal(canvases.surface(other).image(), other.image())


@pytest.mark.parametrize("known", BRUSH_NAMES)
@pytest.mark.parametrize("brush", BRUSH_NAMES)
def test_the_models_see_a_path_as_stamps_a_radius_apart(brush, known):
    mark = stroke((0.1, 0.1), (0.9, 0.6), brush, size=0.03, pressure=1)
    stamps = model_history([mark], 50, Brush.of(known), ("srgb", "linear")).numpy()
    assert np.hypot(*np.diff(stamps[:, :2], axis=0).T) == pytest.approx(0.03, rel=0.01)
    assert stamps[:, 3] == pytest.approx(0.01 if known == "gaussian" else 0.03)
    assert stamps[0, 5] == pytest.approx(0.6038, abs=1e-3)  # 0.8 in linear light
    assert len(model_history([mark] * 3, 50, Brush.of(known), ("srgb", "srgb"))) == 50
