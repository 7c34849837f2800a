"""The settings of `impasto sketch-paint`."""

from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, TypeVar

from ..errors import UsageError
from .guide_settings import GuideSettings
from .options import option
from .settings import PaintSettings


def _as_in_generate(name: str, **changes: Any) -> Any:
    [declared] = (f for f in fields(PaintSettings) if f.name == name)
    return field(default=changes.pop("default", declared.default), metadata=declared.metadata | changes)


@dataclass(frozen=True, kw_only=True)
class SketchSettings(GuideSettings):
    """How one picture is sketched and painted."""

    reads_svg: ClassVar[bool] = True

    treat_as: str = option(
        "auto", "a drawing is its own sketch, and gets no colour", choices=("auto", "drawing", "painting")
    )
    sketch_weights: str | None = option(
        None,
        "sketch with Chan et al.'s network, from this checkpoint (sk_model.pth)",
        metavar="FILE",
        location=True,
    )
    lines: str = option(
        "pen", "sketch with pen lines, or with vtracer's filled outlines", choices=("pen", "traced")
    )
    order: str = option(
        "paper", "a tour over clusters, or the order closest to people's", choices=("paper", "hand")
    )
    proximity: float | None = option(
        None,
        "where Ward's clusters are cut; an eighth of the canvas's longer side unless given",
        limits=(0, float("inf")),
        metavar="PIXELS",
    )
    group: str = option("none", "finish one semantic region before the next", choices=("none", "regions"))
    size: int = _as_in_generate("size")
    crop: str = _as_in_generate("crop", default="none")
    no_face: str = _as_in_generate("no_face", default="paint")
    seed: int = _as_in_generate("seed", help="any but 0 starts each stage at a random place")
    background: tuple[float, ...] = _as_in_generate("background")
    min_face: int = _as_in_generate("min_face")
    min_resolution: int = _as_in_generate("min_resolution")
    maps: str | None = _as_in_generate("maps")
    max_megapixels: float = _as_in_generate("max_megapixels")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.maps and self.group != "regions":
            raise UsageError("--maps needs --group regions")

    @property
    def needs_guides(self) -> bool:
        return self.group == "regions" or self.crop == "face" or self.no_face == "skip" or self.min_face > 0


Settings = TypeVar("Settings", PaintSettings, SketchSettings)  # of either method
