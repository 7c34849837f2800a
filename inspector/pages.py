"""The HTML pages, and what the player in them is given about a sample."""

import base64
import secrets
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from ..segmentation import LABELS, PALETTE
from ..shards import Dataset, Sample
from ..shards.kinds import MEMBERS
from ..sketch_paint.json_writer import stroke_records
from ..sketch_paint.strokes import STAGE
from .lookup import source_name
from .metrics import metric

STATIC = Path(__file__).parent / "static"
PLAYER_MEMBERS = {name for names in MEMBERS.values() for name in names if name.endswith(("canvases", ".png"))}
_PLAYER_MODULES = ("artwork", "brush", "dom", "frames", "overlays", "painting", "panel", "player", "timeline")

_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render_page(template: str, **values: Any) -> str:
    def static(name: str) -> Markup:
        return Markup((STATIC / name).read_text("utf-8"))

    return _templates.get_template(template).render(nonce=secrets.token_urlsafe(), static=static, **values)


def data_url(data: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


def dataset_name(dataset: Dataset) -> str:
    return source_name(dataset.store.url)


def label_colors(dataset: Dataset) -> list[dict[str, str]]:
    names = dataset.description["labels"]
    return [
        {"name": name, "color": f"#{bytes(rgb).hex()}"} for name, rgb in zip(names, PALETTE, strict=False)
    ]


def describe_sample(dataset: Dataset, sample: Sample, url_of: Callable[[str], str]) -> dict[str, Any]:
    """What the player needs. `url_of` says where it will find its `PLAYER_MEMBERS`."""
    info = sample.info
    return info | {
        "name": source_name(info["source"]),
        "recipe": dataset.description["settings"].get("recipe"),
        "metrics": [{"value": value, **asdict(metric(name))} for name, value in info["metrics"].items()],
        **_strokes(sample),
        "regions": label_colors(dataset),
        "tip": dataset.tip_png and data_url(dataset.tip_png, "image/png"),
        "urls": {
            name.removesuffix(".png"): url_of(name) for name in sample.members if name in PLAYER_MEMBERS
        },
    }


def _strokes(sample: Sample) -> dict[str, Any]:
    if not sample.is_vector:
        return {"strokes": sample.strokes.astype(float).round(6).tolist(), "labels": sample.labels.tolist()}
    strokes = sample.artwork.strokes
    records = zip(stroke_records(sample.artwork), strokes.lengths.round(1).tolist(), strict=True)
    return {
        "strokes": [record | {"length": length} for record, length in records],
        "labels": strokes.paths[:, STAGE].astype(int).tolist(),
        "steps": sample.steps.tolist(),
        "region_names": LABELS,
    }


def player_page(dataset: Dataset, sample: Sample) -> str:
    """The player as one file, with the sample and the scripts inside it."""
    described = describe_sample(dataset, sample, lambda member: data_url(sample.read(member), "image/png"))
    described["source"] = described["name"]  # the file is for passing on, and a path says too much
    modules = {
        f"impasto/{name}.js": data_url((STATIC / f"{name}.js").read_bytes(), "text/javascript")
        for name in _PLAYER_MODULES
    }
    return render_page("player.html", sample=described, imports=modules)
