"""Time-lapses of a painting, as GIF and MP4."""

import io
import itertools
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

GIF_RATE = 20  # frames a second, at most
MP4_RATE = 30
HOLD_SECONDS = 2  # on the finished painting


def to_gif(canvases: list[np.ndarray], seconds: float) -> bytes:
    # One palette and no dithering, so that paint already on the canvas never flickers.
    stages = [canvases[len(canvases) * quarter // 4] for quarter in range(4)] + [canvases[-1]] * 4
    stride = 1 + max(canvases[0].shape) // 300
    swatch = Image.fromarray(np.concatenate([stage[::stride, ::stride] for stage in stages]))
    palette = swatch.quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=1500)
    frames = [
        Image.fromarray(canvas).quantize(palette=palette, dither=Image.Dither.NONE) for canvas in canvases
    ]
    pause = max(20, round(100 * seconds / len(frames)) * 10)  # GIF counts in hundredths of a second
    durations = [pause] * (len(frames) - 1) + [1000 * HOLD_SECONDS]
    buffer = io.BytesIO()
    frames[0].save(buffer, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)
    return buffer.getvalue()


def to_mp4(canvases: Iterator[np.ndarray]) -> bytes:
    """H.264 in the form that browsers, phones and slide programs all play."""
    import av
    from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc

    canvas = next(canvases)
    height, width, _ = canvas.shape
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "timelapse.mp4")  # a real file, since moving the index to the front reopens it
        with av.open(path, "w", options={"movflags": "faststart"}) as container:
            stream = container.add_stream("libx264", MP4_RATE, {"crf": "18", "preset": "veryfast"})
            codec = stream.codec_context
            codec.width, codec.height, codec.pix_fmt = width + width % 2, height + height % 2, "yuv420p"
            # Tagged, or players guess the colours from the picture's size.
            codec.colorspace, codec.color_range = Colorspace.ITU709, ColorRange.MPEG
            codec.color_primaries, codec.color_trc = ColorPrimaries.BT709, ColorTrc.IEC61966_2_1

            def add(image: np.ndarray) -> None:
                even = np.pad(image, ((0, height % 2), (0, width % 2), (0, 0)), "edge")
                frame = av.VideoFrame.from_ndarray(even, "rgb24")
                container.mux(
                    stream.encode(frame.reformat(format="yuv420p", dst_colorspace=Colorspace.ITU709))
                )

            for canvas in itertools.chain([canvas], canvases):  # noqa: B020
                add(canvas)
            for _ in range(HOLD_SECONDS * MP4_RATE):
                add(canvas)
            container.mux(stream.encode())
        return path.read_bytes()
