"""Every setting, declared once. Flags, YAML keys, help and `dataset.json` all come from here."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from ..errors import UsageError
from .guide_settings import GuideSettings
from .options import option

SPLITS = ("train", "validation", "test")
MAX_STROKES = 20_000
MAX_MEGAPIXELS = 300


def _parse_strokes(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)(?:\s*[-–,]\s*(\d+))?", text)
    low, high = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
    if not 1 <= low <= high <= MAX_STROKES:
        raise ValueError(f"a number or a rising range such as 300-400, from 1 to {MAX_STROKES}")
    return low, high


def _show_strokes(strokes: Sequence[int]) -> str:
    low, high = strokes
    return str(low) if low == high else f"{low}-{high}"


def _parse_split(text: str) -> tuple[float, ...]:
    parts = re.split(r"\s*[/,]\s*", text.replace("%", ""))
    shares = [float(part) for part in parts if re.fullmatch(r"\d*\.?\d+", part)]
    if len(shares) != len(parts) or len(shares) != len(SPLITS) or round(sum(shares), 6) not in (1, 100):
        raise ValueError("the train, validation and test shares, adding up to 100, such as 90/5/5")
    return tuple(round(100 * share / sum(shares), 6) for share in shares)


def _parse_color(text: str) -> tuple[float, ...]:
    from PIL import ImageColor

    try:
        if text[:1].isalpha() or text.startswith("#"):
            return tuple(channel / 255 for channel in ImageColor.getrgb(text)[:3])
        color = tuple(float(channel) for channel in text.split(","))
    except ValueError:
        color = ()
    if len(color) != 3 or not all(0 <= channel <= 1 for channel in color):
        raise ValueError("a colour such as white, '#e8dcc0' or 0.9,0.85,0.75")
    return color


@dataclass(frozen=True, kw_only=True)
class PaintSettings(GuideSettings):
    """How one portrait is painted."""

    reads_svg: ClassVar[bool] = False

    brush: str = option("tip", "the kind of stroke", choices=("tip", "round", "gaussian"))
    tip: str | None = option(
        None, "a greyscale PNG for the tip brush; white paints", metavar="FILE.png", location=True
    )
    strokes: tuple[int, int] = option(
        (300, 400),
        "strokes a portrait: a number, or a range to draw it from",
        parse=_parse_strokes,
        show=_show_strokes,
        metavar="N[-N]",
    )
    size: int = option(512, "the canvas's longer side in pixels", limits=(32, 4096))
    crop: str = option(
        "face",
        "a square around the head, the central square, or the whole image",
        choices=("face", "center", "none"),
    )
    no_face: str = option("skip", "what to do with an image that shows no face", choices=("skip", "paint"))
    seed: int = option(0, "the seed of every random choice", limits=(0, 2**63 - 1))
    recipe: str = option("refined", "how strokes are fitted", choices=("refined", "paper"))
    order: str = option(
        "regions", "region by region, or in passes over the whole picture", choices=("regions", "passes")
    )
    effort: str = option("normal", "time spent on fitting", choices=("normal", "fast"))
    background: tuple[float, ...] = option(
        (1.0, 1.0, 1.0),
        "colour of the blank canvas, also seen through transparent inputs",
        parse=_parse_color,
        show=lambda color: ",".join(f"{channel:g}" for channel in color),
        metavar="COLOR",
    )
    min_face: int = option(0, "skip images whose largest face is under this many pixels", limits=(0, 10**6))
    min_resolution: int = option(
        0, "skip images whose shorter side is under this many pixels", limits=(0, 10**6)
    )
    maps: str | None = option(
        None,
        "a folder of your own guide maps, named STEM.regions.png and so on",
        metavar="FOLDER",
        location=True,
    )
    max_megapixels: float = option(
        MAX_MEGAPIXELS, "refuse larger images without decoding them", limits=(0.001, 100_000), location=True
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.tip and self.brush != "tip":
            raise UsageError(f"--tip needs --brush tip, not --brush {self.brush}")
        if self.recipe == "paper" and (self.order, self.effort) != ("regions", "normal"):
            raise UsageError(
                "--recipe paper has one order and one effort; leave out --order passes and --effort fast"
            )


@dataclass(frozen=True, kw_only=True)
class DatasetSettings:
    """How inputs are arranged into a dataset, whatever is made of each."""

    shard_size: int = option(256, "inputs a shard", limits=(1, 100_000))
    variants: int = option(1, "different sequences of each portrait", limits=(1, 1000))
    split: tuple[float, ...] = option(
        (90.0, 5.0, 5.0),
        "train, validation and test shares",
        parse=_parse_split,
        show=lambda shares: "/".join(f"{share:g}" for share in shares),
        metavar="A/B/C",
    )
    split_by: str | None = option(
        None, "keep inputs that share this column's value, or their 'folder', in one split", metavar="COLUMN"
    )
    dedupe: bool = option(False, "skip near-duplicates; reads every input first")


@dataclass(frozen=True, kw_only=True)
class ManifestOptions:
    """How lists and manifests are read."""

    image_column: str | None = option(None, "the column that holds the images", metavar="COLUMN")
    id_column: str | None = option(None, "the column that identifies an input, if not 'id'", metavar="COLUMN")
    image_root: str | None = option(
        None, "what relative paths start from, if not the manifest's folder", metavar="FOLDER"
    )


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """Where and how a job runs. These may change when it resumes."""

    workers: int | None = option(
        None, "worker processes; one a core or GPU unless given", limits=(1, 100_000)
    )
    device: str = option("auto", "where to paint", choices=("auto", "cpu", "cuda"))
    address: str | None = option(None, "attach to this running Ray cluster", metavar="RAY_ADDRESS")
    batch_size: int = option(64, "portraits that a GPU fits at once", limits=(1, 1024))
    workers_per_gpu: int | None = option(
        None, "processes that share each GPU; one unless given", limits=(1, 64)
    )
    timeout: float | None = option(
        None,
        "seconds after which a portrait counts as hung; 120, and more for large settings, unless given",
        limits=(0.1, 10**6),
        metavar="SECONDS",
    )
    retry_failed: bool = option(False, "try again the inputs that failed in earlier runs")


JOB_CLASSES = (DatasetSettings, ManifestOptions, RunOptions)  # whatever the method
SETTINGS_CLASSES = (PaintSettings, *JOB_CLASSES)
