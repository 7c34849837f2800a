"""Small JPEGs of a sample's pictures, for the gallery and the report."""

import io

from PIL import Image

from ..shards import Sample

SIZE = 256


def thumbnail(sample: Sample, member: str) -> bytes:
    image = sample.image(member).convert("RGB")
    image.thumbnail((SIZE, SIZE), Image.Resampling.BICUBIC, reducing_gap=1)
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=88)
    return buffer.getvalue()
