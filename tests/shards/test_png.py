import io

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageSequence

from impasto.renderer import Frame
from impasto.shards.png import CLEAR, encode_animation, encode_png

quick = settings(derandomize=True, deadline=None, max_examples=60)
sides = st.integers(1, 70)


def animate(images, boxes):
    def play():
        buffer = images[0].copy()
        for image, box in zip(images, boxes, strict=True):
            buffer[:] = image
            yield Frame(buffer, box)

    data, last = encode_animation(play)
    assert np.array_equal(last, images[-1])
    return data


def random_frames(height, width, count, seed, colors):
    """Frames that change none, a few or all of the channels within random boxes."""
    rng = np.random.default_rng(seed)
    colors = np.array(colors, np.uint8)
    images, boxes = [colors[rng.integers(len(colors), size=(height, width))]], [(0, 0, height, width)]
    for _ in range(count):
        (top, bottom), (left, right) = (
            sorted(rng.choice(n + 1, 2, replace=False).tolist()) for n in (height, width)
        )
        image = images[-1].copy()
        patch = image[top:bottom, left:right]
        changed = rng.random(patch.shape[:2]) < rng.choice([0, 0.02, 0.5, 1])
        patch[changed] = colors[rng.integers(len(colors), size=changed.sum())]
        images.append(image)
        boxes.append((top, left, bottom, right))
    return images, boxes


NEAR_COLORS = [(9, 9, 9), (10, 9, 9), (9, 10, 9), (9, 9, 10), (255, 255, 255), (0, 0, 0)]


@quick
@given(sides, sides, st.sampled_from([(), (3,)]), st.integers(0, 999))
def test_pillow_reads_a_png_back_exactly(height, width, channels, seed):
    image = np.random.default_rng(seed).integers(256, size=(height, width, *channels), dtype=np.uint8)
    assert np.array_equal(Image.open(io.BytesIO(encode_png(image))), image)


@quick
@given(sides, sides, st.integers(1, 8), st.integers(0, 999), st.sampled_from([[], [CLEAR]]))
def test_pillow_reads_every_frame_back_as_rgb(height, width, count, seed, extra):
    images, boxes = random_frames(height, width, count, seed, NEAR_COLORS + extra)
    animation = Image.open(io.BytesIO(animate(images, boxes)))
    assert animation.n_frames == count + 1
    for frame, image in zip(ImageSequence.Iterator(animation), images, strict=True):
        assert np.array_equal(frame, image)
        assert frame.convert("RGBA").getextrema()[3] == (255, 255)


@pytest.mark.parametrize("frame", [0, 1])
def test_the_clear_colour_itself_can_be_painted(frame):
    images = [np.zeros((4, 40, 3), np.uint8) for _ in range(2)]
    images[frame][2, -1] = CLEAR
    animation = Image.open(io.BytesIO(animate(images, [(0, 0, 4, 40)] * 2)))
    animation.seek(frame)
    assert animation.convert("RGBA").getpixel((39, 2)) == (*CLEAR, 255)


def test_ffmpeg_reads_the_same_frames():
    images, boxes = random_frames(33, 50, 12, 0, NEAR_COLORS)
    with av.open(io.BytesIO(animate(images, boxes))) as container:
        frames = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
    assert np.array_equal(frames, images)


def test_unchanged_pixels_cost_next_to_nothing():
    noise = np.random.default_rng(0).integers(200, size=(128, 128, 3), dtype=np.uint8)
    diagonal = noise + 50 * np.eye(128, dtype=np.uint8)[..., None]
    assert len(animate([noise, diagonal], [(0, 0, 128, 128)] * 2)) < 1.1 * len(encode_png(noise))


def test_the_bytes_do_not_depend_on_where_the_compressor_lies_in_memory():
    # ISA-L on its own fails this at one address in 8,000, on data whose first bytes come again.
    images = np.tile(np.random.default_rng(0).integers(256, size=(10, 1, 200), dtype=np.uint8), 5)
    images[..., 199::200] = 2  # the filter type, which opens the stream
    files, spacers = set(), []
    for _ in range(5000):
        files.update(map(encode_png, images))
        spacers.append(np.empty(66_000, np.uint8))
    assert len(files) == len(images)
