import io

import numpy as np
from harness import picture
from PIL import Image, ImageEnhance

from impasto.pipeline.duplicates import MAX_DISTANCE, find_originals
from impasto.pipeline.fingerprints import fingerprint


def fingerprints(images):
    greys = (
        np.asarray(image.convert("L").resize((64, 64), Image.Resampling.LANCZOS), float) for image in images
    )
    return np.array([np.frombuffer(fingerprint(grey), np.uint8) for grey in greys])


def reproduction(image):
    file, (width, height) = io.BytesIO(), image.size
    trimmed = image.crop((width // 100, height // 100, width - width // 100, height - height // 100))
    ImageEnhance.Brightness(trimmed.reduce(3)).enhance(1.1).save(file, "JPEG", quality=50)
    return Image.open(file)


def check_copies_are_found(images):
    found = find_originals(fingerprints([*images, *map(reproduction, images)]))
    assert found == {len(images) + index: index for index in range(len(images))}


def test_reproductions_are_found_and_other_pictures_kept(photos):
    check_copies_are_found([*photos, *(picture(seed, (300, 400)) for seed in range(20))])


def test_on_real_paintings(shared_data):
    check_copies_are_found(
        [Image.open(path) for path in sorted((shared_data / "portraits").glob("rembrandt*"))]
    )


def test_a_chain_of_small_differences_does_not_join_its_ends():
    bits = np.zeros((3, 256), np.uint8)
    step = MAX_DISTANCE - 10
    bits[1, -step:] = bits[2, -2 * step :] = 1
    assert find_originals(np.packbits(bits, axis=1)) == {1: 0}


def test_many_copies_and_settled_pictures():
    same = np.zeros((5000, 32), np.uint8)
    assert find_originals(same, settled=2) == dict.fromkeys(range(2, 5000), 0)
    assert find_originals(same[:0]) == {}


def test_a_blank_picture_has_no_fingerprint():
    assert fingerprint(np.full((64, 64), 200.0)) is None
