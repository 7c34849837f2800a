import gc
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import skimage.data
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from impasto.segmentation.face import Face
from impasto.segmentation.graphs import Graphs, Window


@pytest.fixture(scope="module")
def face(models, astronaut):
    (found,) = models.find_faces(astronaut)
    return found


def test_the_mesh_lies_on_the_face(face):
    assert np.allclose(face.points[[468, 473], :2], [[203, 101], [247, 104]], atol=3)  # her pupils
    assert 95 < face.size < 125


def test_a_face_a_thirtieth_of_the_picture_is_found(models, astronaut, face):
    wall = np.full((1500, 1800, 3), (90, 70, 50), np.uint8)
    wall[900:1156, 1300:1556] = astronaut[::2, ::2]
    (small,) = models.find_faces(wall)
    assert np.allclose(small.center, face.center / 2 + (1300, 900), atol=4)


def test_a_group_comes_largest_first(models, astronaut, hopper):
    faces = models.find_faces(np.hstack([astronaut, hopper[:512]]))
    assert [face.center[0] > 512 for face in faces] == [True, False]


def test_a_tilted_face_keeps_its_size(models, astronaut, face):
    (tilted,) = models.find_faces(np.asarray(Image.fromarray(astronaut).rotate(30, expand=True)))
    assert tilted.size == pytest.approx(face.size, rel=0.08)


@pytest.mark.parametrize("name", ["rocket", "coffee", "chelsea"])
def test_things_and_cats_are_not_faces(models, name):
    assert models.find_faces(getattr(skimage.data, name)()) == []


@pytest.mark.parametrize("shape", [(1, 4096), (3000, 2), (5, 20000)])
def test_a_strip_has_no_face(models, shape):
    assert models.find_faces(np.full((*shape, 3), 120, np.uint8)) == []


def test_an_error_in_mediapipe_does_not_outlast_its_image(astronaut):
    graphs, body = Graphs(), Window(220, 450, 1100)
    before, _ = graphs.body(astronaut, body)
    with pytest.raises(RuntimeError, match="ROI width"):
        graphs.body(astronaut, body._replace(side=-1))
    gc.collect()  # the failed graph must also end quietly
    assert np.array_equal(graphs.body(astronaut, body)[0], before)


def test_threads_share_a_batch_and_change_no_map(models, astronaut, hopper, monkeypatch):
    images = [astronaut, hopper, astronaut[:200, 100:330]]
    faces = [models.find_faces(image) for image in images]
    in_turn = models.estimate(images, faces)
    together, parse = threading.Barrier(len(images), timeout=60), models._open_parser
    monkeypatch.setattr(models, "_open_parser", lambda *given: (together.wait(), parse(*given))[1])
    with ThreadPoolExecutor(len(images)) as pool:
        monkeypatch.setattr(models, "_map", pool.map)  # as beside a GPU
        for one, other in zip(in_turn, models.estimate(images, faces), strict=True):
            assert all(map(np.array_equal, vars(one).values(), vars(other).values()))


def test_threads_find_the_same_face(models, astronaut, face):
    with ThreadPoolExecutor(3) as pool:
        for (found,) in pool.map(models.find_faces, [astronaut] * 6):
            assert np.array_equal(found.points, face.points)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.integers(1, 3000), st.integers(1, 3000), st.floats(0.05, 8), st.floats(-300, 3000))
def test_the_head_square_is_square_and_inside(face, height, width, scale, shift):
    left, top, right, bottom = Face(face.points * scale + shift).head_square((height, width))
    assert 0 <= left < right <= width and 0 <= top < bottom <= height
    assert right - left == bottom - top


def test_the_head_square_keeps_the_hair(face, astronaut):
    left, top, right, bottom = face.head_square(astronaut.shape)
    assert left < 150 and top < 15 and right > 302 and bottom > 190


def test_cropping_moves_and_scales_a_face(face):
    cropped = face.cropped((100, 20, 356, 276), (512, 512))
    assert np.allclose(cropped.center, (face.center - (100, 20)) * 2, atol=1e-3)
    assert cropped.size == pytest.approx(2 * face.size)
    assert not face.cropped((400, 400, 500, 500), (64, 64)).overlaps((64, 64))


def test_nearly_every_portrait_has_one_face(models, shared_data):
    paths = sorted((shared_data / "portraits").glob("*.jpg"))
    counts = np.array([len(models.find_faces(np.asarray(Image.open(path).convert("RGB")))) for path in paths])
    assert (counts > 0).mean() >= 0.98
    assert (counts > 1).sum() <= 1  # one sitter stands beside a bust


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("group_chasseriau_001", 2),
        ("fulllength_gainsborough_001", 2),
        ("profile_masaccio_001", 1),
        ("profile_pisanello_001", 1),
        ("tightcrop_vangogh_001", 1),
        ("drawing_friedrich_001", 1),
        ("oval_christineck_001", 1),  # and a round medal
        ("veneto_001", 1),  # and embroidered knots
        ("noface_cezanne_001", 0),  # apples
        ("noface_friedrich_001", 0),
    ],
)
def test_faces_in_hard_paintings(models, painting, name, count):
    assert len(models.find_faces(painting(name))) == count
