"""The two photographs are also the regions' exemplars, so only the paintings test how they carry over."""

import cv2
import numpy as np
import pytest
import skimage.data
from hypothesis import given, settings
from hypothesis import strategies as st

from impasto.segmentation import LABELS, Label
from impasto.segmentation.open_parser import CLOSE_UP

SIDED = [
    (Label.LEFT_EYE, Label.RIGHT_EYE),
    (Label.LEFT_IRIS, Label.RIGHT_IRIS),
    (Label.LEFT_EAR, Label.RIGHT_EAR),
]


def middle(regions, label):
    rows, columns = np.nonzero(regions == label)
    return np.array([columns.mean(), rows.mean()])


def areas(faces, maps):
    """Each label's area, in face sizes squared."""
    return np.bincount(maps.regions.ravel(), minlength=len(LABELS)) / faces[0].size ** 2


def test_label_names_are_the_formats():
    assert " ".join(LABELS) == (
        "background clothing hat hair neck face left_ear right_ear nose mouth eyebrows "
        "left_eye right_eye left_iris right_iris"
    )


def test_known_pixels_get_their_labels(guide, hopper, astronaut):
    regions = guide(hopper)[1].regions
    points = {(470, 100): "background", (420, 520): "clothing", (260, 70): "hat", (260, 355): "neck"}
    points |= {(260, 152): "face", (265, 232): "nose", (265, 279): "mouth", (365, 215): "left_ear"}
    assert {(x, y): LABELS[regions[y, x]] for x, y in points} == points
    bareheaded = guide(astronaut)[1].regions
    assert bareheaded[45, 230] == Label.HAIR and bareheaded[101, 203] == Label.RIGHT_IRIS
    assert Label.HAT not in bareheaded
    assert set(np.unique(regions)) | set(np.unique(bareheaded)) == set(Label)


@pytest.mark.parametrize("step", [1, -1], ids=["plain", "mirrored"])
def test_left_is_the_sitters_left(guide, hopper, step):
    regions = guide(hopper[:, ::step])[1].regions
    for left, right in SIDED:
        assert middle(regions, left)[0] > middle(regions, Label.NOSE)[0] > middle(regions, right)[0]


@pytest.mark.parametrize("name", ["profile_masaccio_001", "christus_001"])
def test_a_mirror_swaps_the_one_visible_ear(guide, painting, name):
    plain, mirrored = (areas(*guide(painting(name)[:, ::step]))[[6, 7]] for step in (1, -1))
    assert plain.min() == mirrored.min() == 0
    assert plain.argmax() == 1 - mirrored.argmax() == (name == "christus_001")


def test_every_sitter_of_a_group_is_labelled(guide, hopper, astronaut):
    regions = guide(np.hstack([astronaut, hopper[:512]]))[1].regions
    for half in np.hsplit(regions, 2):
        assert {Label.CLOTHING, Label.FACE, *range(Label.NOSE, len(Label))} <= set(np.unique(half))
    assert (regions[45, 230], regions[70, 512 + 260]) == (Label.HAIR, Label.HAT)


def test_each_of_two_large_heads_has_its_own_hat_or_none(guide, hopper, astronaut):
    pair = np.hstack([hopper[:400, 120:400], cv2.resize(astronaut[:235, 143:307], (280, 400))])
    faces, maps = guide(pair)
    assert min(face.size for face in faces) > CLOSE_UP * 560
    assert (maps.regions[70, 140], maps.regions[76, 428]) == (Label.HAT, Label.HAIR)


def test_a_still_life_is_background_and_still_has_guides(guide):
    maps = guide(skimage.data.coffee())[1]
    assert not maps.regions.any()
    assert np.percentile(maps.variance, 95) > 10 * np.percentile(maps.variance, 20)
    assert maps.attention.min() < 0.3


def test_a_sitter_without_a_mesh_still_has_a_head(models, hopper):
    regions = models.estimate([hopper], [[]])[0].regions
    assert [regions[y, x] for x, y in [(470, 100), (420, 520), (265, 232)]] == [0, Label.CLOTHING, Label.FACE]


def test_maps_depend_on_neither_history_nor_batch(models, hopper, astronaut):
    faces = models.find_faces(astronaut)
    (alone,) = models.estimate([astronaut], [faces])
    others = [hopper, astronaut[::-1], astronaut]
    among = models.estimate(others, [models.find_faces(image) for image in others])[2]
    for name, values in vars(alone).items():
        assert np.array_equal(values, getattr(among, name)), name


@pytest.fixture(scope="module")
def face(models, astronaut):
    return models.find_faces(astronaut)[0]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    shape=st.tuples(*[st.sampled_from([1, 2, 7, 32, 97, 700])] * 2),
    corner=st.tuples(st.integers(100, 270), st.integers(0, 170)),
    side=st.sampled_from([20, 200, 5000]),
    grey=st.sampled_from([0, 255, None]),
)
def test_any_target_gets_sound_maps(models, face, shape, corner, side, grey):
    target = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    if grey is not None:
        target[:] = grey
    scale = side / max(shape)
    box = (*corner, corner[0] + scale * shape[1], corner[1] + scale * shape[0])
    assert models.find_faces(target) == []
    (maps,) = models.estimate([target], [[face.cropped(box, shape[::-1])]])
    assert maps.regions.shape == shape and maps.regions.dtype == np.uint8 and maps.regions.max() < len(Label)
    assert maps.normals.dtype == maps.variance.dtype == maps.attention.dtype == np.float32
    assert np.allclose(np.linalg.norm(maps.normals, axis=2), 1, atol=1e-4)
    assert maps.variance.min() >= 0 and maps.attention.min() >= 0 and maps.attention.max() == 1


def test_most_paintings_show_hair_and_neck(guide, painting, shared_data):
    names = sorted(path.stem for path in (shared_data / "portraits").glob("*.jpg"))[::4]
    found = np.array([areas(*guide(painting(name), head=True)) for name in names]) > 0.02
    assert found[:, Label.HAIR].mean() >= 0.7 and found[:, Label.NECK].mean() >= 0.7


@pytest.mark.parametrize(
    ("name", "hat", "ear"),  # model-labelled
    [
        ("bouts_001", True, True),
        ("vangogh_004", True, True),
        ("strigel_001", True, False),
        ("veen_001", False, True),
        ("leonardo_002", False, False),
        ("durer_002", False, False),
    ],
)
def test_hats_and_ears_are_where_they_are(guide, painting, name, hat, ear):
    area = areas(*guide(painting(name), head=True))
    assert (area[Label.HAT] > 0.05, area[[Label.LEFT_EAR, Label.RIGHT_EAR]].sum() > 0.01) == (hat, ear)
