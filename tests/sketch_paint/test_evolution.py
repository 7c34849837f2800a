from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from impasto.errors import UsageError
from impasto.sketch_paint.contours import find_contours
from impasto.sketch_paint.drawings import is_drawing
from impasto.sketch_paint.easel import Easel
from impasto.sketch_paint.evolution import construct, sequence
from impasto.sketch_paint.metrics import measure, psnr
from impasto.sketch_paint.network import LineNetwork, generator
from impasto.sketch_paint.pacing import paced_steps
from impasto.sketch_paint.strokes import CLUSTER, COUNT, PAINT, REGION, RGB, SKETCH, STAGE, WIDTH
from impasto.sketch_paint.svg_writer import to_svg
from impasto.sketch_paint.tracing import vtracer_svg

from .pictures import drawing, painted, photo, shown


def final(artwork):
    return Easel(artwork).image_after(len(artwork))


def test_grey_pen_lines_come_first_and_then_filled_colour():
    paths, sketched = painted().strokes.paths, painted().sketch_count
    assert paths[:, STAGE].tolist() == [SKETCH] * sketched + [PAINT] * (len(paths) - sketched)
    assert sketched > 20 and paths[:sketched, WIDTH].all() and not paths[sketched:, WIDTH].any()
    assert not np.ptp(paths[:sketched, RGB], axis=1).any()
    assert paths[sketched, CLUSTER] == paths[sketched - 1, CLUSTER] + 1


def test_the_last_frame_is_vtracers_picture_in_any_order():
    theirs, ours = shown(vtracer_svg(photo())), final(painted())
    assert psnr(ours, theirs) > 35 and psnr(ours, photo()) > psnr(theirs, photo()) - 0.3
    other = sequence(painted(), order="hand")
    assert not np.array_equal(other.strokes.starts, painted().strokes.starts)
    assert np.array_equal(final(other), ours)


def test_one_colour_does_not_flood_a_smooth_picture():
    image = np.array(Image.fromarray(photo((24, 20))).resize((384, 320), Image.Resampling.BICUBIC))
    assert psnr(final(construct(image)), image) > psnr(shown(vtracer_svg(image)), image) + 5


def test_no_ground_shows_between_the_shapes():
    black, white = (final(replace(painted(), background=(level,) * 3)).astype(int) for level in (0, 1))
    assert np.abs(black - white).max() <= 1


def test_the_sketch_stays_until_paint_covers_it():
    artwork, easel = painted(), Easel(painted())
    sketch = easel.image_after(artwork.sketch_count).copy().reshape(-1, 3)
    stroke, pixel, share = easel.weights()
    step = (artwork.sketch_count + len(artwork)) // 2
    laid = np.bincount(pixel, share * ((stroke >= artwork.sketch_count) & (stroke < step)))
    canvas = easel.image_after(step).reshape(-1, 3)
    assert (sketch[laid == 0] < 128).sum() > 100 and np.array_equal(canvas[laid == 0], sketch[laid == 0])
    assert (laid == 1).sum() > 100
    assert np.array_equal(canvas[laid == 1], final(artwork).reshape(-1, 3)[laid == 1])


@pytest.mark.parametrize("share", [0, 0.1, 0.6, 1])
def test_another_renderer_shows_the_svg_of_any_step_as_the_easel_does(share):
    step, size = round(share * len(painted())), 400  # resvg only approximates a line of one pixel or less
    assert psnr(shown(to_svg(painted(), step, size)), Easel(painted().resized(size)).image_after(step)) > 33


def test_a_noisy_disc_gets_one_closed_contour_and_no_speckle():
    image = cv2.circle(np.full((200, 200, 3), (170, 150, 120), np.uint8), (100, 100), 60, (90, 40, 40), -1)
    image = (image + np.random.default_rng(0).normal(0, 4, image.shape)).astype(np.uint8)
    ink = find_contours(image) > 0.3
    assert cv2.connectedComponents(ink.astype(np.uint8))[0] == 2
    assert np.abs(np.hypot(*(np.argwhere(ink) - 100).T) - 60).max() < 5
    artwork = construct(image)
    assert artwork.sketch_count == 1 and artwork.strokes.lengths[0] == pytest.approx(120 * np.pi, rel=0.06)


def test_a_drawing_is_its_own_sketch_and_crossing_lines_stay_whole():
    image = drawing((20, 30, 180, 130), (20, 130, 180, 30), paper="#f0e4c8")
    artwork = sequence(construct(image))
    assert artwork.sketch_count == len(artwork) and psnr(final(artwork), image) > 30
    np.testing.assert_allclose(np.sort(artwork.strokes.lengths)[-2:], np.hypot(160, 100), rtol=0.05)
    assert construct(image, treat_as="painting").strokes.paths[-1, STAGE] == PAINT
    assert not construct(image, lines="traced").strokes.paths[:, WIDTH].any()


def test_a_single_line_grows_along_its_length():
    artwork = sequence(construct(drawing((20, 80, 180, 80))))
    assert artwork.strokes.paths[:, COUNT].tolist() == [1]
    easel = Easel(artwork)
    reached = [
        np.flatnonzero(easel.image_after(step)[80, :, 0] < 128).max()
        for step in paced_steps(artwork, 1, 5)[1:]
    ]
    np.testing.assert_allclose(reached, [60, 100, 140, 180], atol=3)


def test_real_drawings_are_told_from_paintings(shared_data):
    paths = [*(shared_data / "hard").glob("*.jpg"), *sorted((shared_data / "portraits").glob("*.jpg"))[::8]]
    for path in paths:
        image = Image.open(path)
        image.thumbnail((512, 512))
        assert is_drawing(np.array(image.convert("RGB"))) == path.name.startswith("drawing"), path.name


@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_blank_picture_is_one_stroke(level):
    image = np.full((40, 64, 3), level, np.uint8)
    artwork = sequence(construct(image))
    assert len(artwork) == 1 and np.array_equal(final(artwork), image)


@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(
    st.integers(1, 40),
    st.integers(1, 40),
    st.sampled_from(["auto", "drawing", "painting"]),
    st.sampled_from(["pen", "traced"]),
)
def test_noise_of_any_shape_gives_sound_strokes(height, width, treat_as, lines):
    image = np.random.default_rng([height, width]).integers(256, size=(height, width, 3), dtype=np.uint8)
    artwork = sequence(construct(image, treat_as=treat_as, lines=lines))
    assert len(artwork) and artwork.strokes.is_sound()
    assert measure(artwork, Easel(artwork), image)["psnr"] > 4


def test_each_stage_finishes_one_region_before_the_next():
    regions = np.zeros(photo().shape[:2], np.uint8)
    regions[10:70, 45:100] = 5
    artwork = sequence(painted(), regions=regions)
    for labels in np.split(artwork.strokes.paths[:, REGION], [artwork.sketch_count]):
        assert set(labels) == {0, 5} and (np.diff(labels) >= 0).all()
    before_the_face = len(artwork) - int((labels == 5).sum())
    changed = (Easel(artwork).image_after(before_the_face) != final(artwork)).any(axis=2)
    assert changed[regions == 5].mean() > 0.7 > 0.1 > changed[regions == 0].mean()


def test_the_network_runs_from_a_checkpoint_and_refuses_another_file(tmp_path):
    torch.manual_seed(0)
    weights = generator().state_dict()
    published = {"model0.1.weight", "model2.2.conv_block.5.bias", "model3.3.weight", "model4.1.bias"}
    assert published < weights.keys()
    torch.save(weights, tmp_path / "lines.pth")
    network, image = LineNetwork(tmp_path / "lines.pth"), photo((50, 35))
    assert network(image).shape == (35, 50) and network(image).std() > 0
    sketch = construct(image, sketcher=network).strokes
    assert not np.array_equal(sketch.starts, construct(image).strokes.starts)
    torch.save({"other": torch.zeros(1)}, tmp_path / "other.pth")
    (tmp_path / "text.pth").write_text("no weights")
    for name in ("other.pth", "text.pth"):
        with pytest.raises(UsageError, match="not a checkpoint"):
            LineNetwork(tmp_path / name)
