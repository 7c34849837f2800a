import io
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
from harness import picture
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageCms, ImageOps, PngImagePlugin

from impasto.pipeline.images import Picture, canvas_size, central_square
from impasto.pipeline.outcomes import Failed


def saved(image, format, **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    file.seek(0)
    return file


def pixels(file, **options):
    opened = Picture(file, **options)
    return opened.resized(opened.whole, opened.size).astype(int)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF", "HEIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_comes_out_upright(format, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored = picture(0, (96, 128)).convert("L").convert("RGB")
    file = saved(stored, format, exif=exif.tobytes(), **{} if format == "TIFF" else {"quality": 95})
    stored.info["exif"] = exif.tobytes()
    upright = np.asarray(ImageOps.exif_transpose(stored.copy()))
    assert np.abs(pixels(file) - upright).mean() < 3


@pytest.mark.parametrize("format", ["PNG", "TIFF", "PPM"])
def test_sixteen_bit_grey_keeps_its_tones(format):
    ramp = np.arange(256, dtype=np.uint16).reshape(16, 16)
    assert (pixels(saved(Image.fromarray(ramp * 257), format)) == ramp[..., None]).all()


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_transparency_shows_the_background(mode):
    image = Image.new("RGBA", (8, 8), (0, 0, 0, 255))
    image.paste((9, 9, 9, 0), (0, 0, 4, 8))
    result = pixels(saved(image.convert(mode), "PNG"), background=(1.0, 0.0, 0.2))
    assert result[0, 0].tolist() == [255, 0, 51]
    assert result[0, 7].tolist() == [0, 0, 0]


def test_cmyk_and_lab_keep_their_colour():
    assert np.abs(pixels(saved(Image.new("CMYK", (8, 8), (0, 255, 255, 0)), "JPEG")) - (255, 0, 0)).max() <= 2
    lab = Image.new("RGB", (8, 8), (200, 120, 40)).convert("LAB")
    assert np.abs(pixels(saved(lab, "TIFF")) - (200, 120, 40)).max() <= 3


def test_a_profile_is_applied_and_a_broken_one_ignored():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"temp").replace(b"bXYZ", b"rXYZ").replace(b"temp", b"bXYZ")
    image = Image.new("RGB", (8, 8), (200, 100, 30))
    assert np.abs(pixels(saved(image, "PNG", icc_profile=swapped)) - (30, 100, 200)).max() <= 1
    assert (pixels(saved(image, "PNG", icc_profile=srgb[:200])) == (200, 100, 30)).all()


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
def test_broken_exif_and_bulky_notes_are_ignored(format):
    notes, image = PngImagePlugin.PngInfo(), picture(0)
    notes.add_itxt("XML:com.adobe.xmp", "x" * 3_000_000, zip=True)
    untidy = saved(image, format, exif=b"Exif\0\0not a header", dpi=(72, 72), pnginfo=notes)
    assert np.array_equal(pixels(untidy), pixels(saved(image, format)))


def test_coded_display_p3_is_converted():
    info = PngImagePlugin.PngInfo()
    info.add(b"cICP", bytes([12, 13, 0, 1]))
    srgb_red_in_p3 = Image.new("RGB", (8, 8), (234, 51, 35))
    assert np.abs(pixels(saved(srgb_red_in_p3, "PNG", pnginfo=info)) - (255, 0, 0)).max() <= 4


def test_the_public_files(shared_data):
    results = {}
    for path in (shared_data / "formats").iterdir():
        with path.open("rb") as file:
            opened = Picture(file)
            results[path.name] = opened.resized(opened.whole, canvas_size(opened.whole, 96)).astype(int)
    for number in (2, 3, 4, 6, 8):
        assert (
            np.abs(results[f"exif_orientation_{number}.jpg"] - results["exif_orientation_1.jpg"]).mean() < 1
        )
    assert results["icc_swapped_channels.jpg"][3, 48].argmax() == 0  # the wedge that says RED
    assert np.abs(results["cmyk_fogra39_profile.tif"][48, 48] - (227, 6, 19)).max() <= 3
    assert results["16bit_grey.png"].mean() == pytest.approx(127.5, abs=3)
    assert results["phone_photo.heic"].shape == (96, 72, 3)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF", "HEIF", "BMP", "GIF"])
@pytest.mark.parametrize("kept", [0, 0.01, 0.6])
@pytest.mark.filterwarnings("ignore")
def test_a_truncated_file_fails_with_a_reason(format, kept):
    data = saved(picture(0, (256, 256)), format).getvalue()
    with pytest.raises(Failed, match="^unreadable: .+"):
        pixels(io.BytesIO(data[: int(kept * len(data))]))


def test_postscript_never_reaches_its_decoder():
    with pytest.raises(Failed, match="not an image"):
        Picture(saved(picture(0), "EPS"))


@pytest.mark.parametrize("side", [18_000, 60_000])
@pytest.mark.filterwarnings("ignore")
def test_a_huge_image_is_refused_from_its_header(side):
    data = bytearray(saved(picture(0), "PNG").getvalue())
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    with pytest.raises(Failed, match="^too large: .*300 megapixels"):
        Picture(io.BytesIO(data))


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_hundred_megapixel_jpeg_takes_little_memory(tmp_path):
    picture(0, (100, 100)).resize((10_000, 10_000), Image.Resampling.NEAREST).save(tmp_path / "scan.jpg")
    program = """if True:
        import re, sys
        from impasto.pipeline.images import Picture
        peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1000
        before, scan = peak(), Picture(open(sys.argv[1], "rb"))
        scan.overview(1024), scan.resized(scan.whole, (512, 512))
        whole = peak() - before
        scan.resized((4000, 4000, 4600, 4600), (512, 512))
        print(whole, peak() - before)
    """
    printed = subprocess.check_output([sys.executable, "-c", program, tmp_path / "scan.jpg"])
    whole, small_face = map(float, printed.split())
    assert whole < 40 and small_face < 150  # MB; decoded in full it takes 400


def test_the_centre_crop_is_pillows_lanczos(photos):
    box = central_square(photos[0].size)
    expected = photos[0].crop(box).resize((256, 256), Image.Resampling.LANCZOS)
    assert (Picture(saved(photos[0], "PNG")).resized(box, (256, 256)) == np.asarray(expected)).all()


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(1, 1500), st.integers(1, 1500), st.sampled_from(["JPEG", "BMP"]), st.data())
def test_reduced_decoding_shows_the_same_crop(width, height, format, data):
    file = saved(picture(1, (width, height)).convert("L"), format)
    left, top = data.draw(st.integers(0, width // 2)), data.draw(st.integers(0, height // 2))
    box = (left, top, width, height)
    size = canvas_size(box, 48)
    expected = np.asarray(Image.open(file).convert("RGB").crop(box).resize(size, Image.Resampling.LANCZOS))
    opened = Picture(file)
    opened.overview(100)
    assert np.abs(opened.resized(box, size).astype(int) - expected).mean() < 2.5
