import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from impasto.normals import decode_normals, encode_normals, local_variance
from impasto.normals.depth import normals_from_nearness
from impasto.normals.field import unit
from impasto.normals.relief import relief_normals

ROWS, COLUMNS = np.indices((128, 128)) - 63.5
DISC = np.hypot(ROWS, COLUMNS) < 50


def assert_dome(normals):
    """A dome in the middle leans outward: x is right and y is up."""
    assert normals[64, 108, 0] > 0.3 and normals[64, 19, 0] < -0.3
    assert normals[19, 64, 1] > 0.3 and normals[108, 64, 1] < -0.3
    assert normals[64, 64, 2] > 0.99


def test_a_figure_is_rounded():
    assert_dome(relief_normals(np.full((128, 128, 3), 100, np.uint8), DISC, []))


def test_light_paint_stands_out():
    ball = (200 * np.sqrt(np.maximum(1 - (ROWS**2 + COLUMNS**2) / 50**2, 0))).astype(np.uint8)
    assert_dome(relief_normals(np.dstack([ball] * 3), np.zeros_like(DISC), []))


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-6, 0), (500, -40)])
def test_depth_needs_no_scale(scale, offset):
    assert_dome(normals_from_nearness(scale * np.sqrt(np.maximum(50**2 - ROWS**2 - COLUMNS**2, 0)) + offset))


def test_a_face_takes_its_shape_from_the_mesh_and_not_the_paint(models, astronaut):
    (face,) = models.find_faces(astronaut)
    normals = models.estimate(
        [np.full_like(astronaut, 128)], [[face]], [{"regions": np.zeros((512, 512), np.uint8)}]
    )
    at = {
        n: normals[0].normals[int(face.points[n, 1] / 2), int(face.points[n, 0] / 2)] for n in (187, 411, 175)
    }
    assert at[187][0] < -0.3 and at[411][0] > 0.3  # her right and left cheeks
    assert at[175][1] < -0.2  # under the chin


def test_variance_is_over_eight_canvas_pixels():
    normals = unit(np.random.default_rng(0).normal(size=(32, 32, 3)))
    for canvas_side, window in ((32, normals[6:14, 6:14]), (64, normals[8:12, 8:12])):
        assert local_variance(normals, canvas_side)[10, 10] == pytest.approx(
            window.var((0, 1)).sum(), abs=1e-5
        )
    assert local_variance(np.broadcast_to(normals[0, 0], normals.shape), 32).max() < 1e-6


@settings(derandomize=True, deadline=None)
@given(st.tuples(*[st.floats(-1, 1, width=32)] * 3))
def test_normals_survive_their_picture(vector):
    normals = unit(np.array([[vector]]))
    assert np.linalg.norm(normals) == pytest.approx(1, abs=1e-5)
    assert np.allclose(decode_normals(encode_normals(normals)), normals, atol=0.01)
