"""The README.md of a finished dataset, as the Hugging Face hub reads it."""

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import yaml

from .kinds import SKETCH_PAINT, STROKES

_SIZE_CATEGORIES = ["n<1K", "1K<n<10K", "10K<n<100K", "100K<n<1M", "1M<n<10M", "10M<n<100M"]

_START = (
    "<!-- Impasto rewrites from here to the end mark when the dataset grows. Add your own text outside. -->"
)
_END = "<!-- End mark. -->"
_HEADER = re.compile(r"---\n(.*?\n)---\n", re.DOTALL)
_GENERATED = re.compile(f"{re.escape(_START)}.*{re.escape(_END)}", re.DOTALL)

_SUMMARIES = {
    STROKES: """\
{count:,} portraits, each as a sequence of brush strokes in painting order with the canvas after every
stroke. Written by {generator} as WebDataset shards, format version {format_version}. Strokes, labels and
guide maps are computed, not recorded from painters. The source images keep their own licences.""",
    SKETCH_PAINT: """\
{count:,} pictures, each as vector strokes in drawing order: a line sketch, then colour. Written by
{generator} as WebDataset shards, format version {format_version}. The strokes and their order are
computed, not recorded from artists. The source images keep their own licences.""",
}
_MEMBERS = {
    STROKES: """\
| `json` | key, source, brush, size, background, colour space, metrics and the input's own metadata |
| `strokes.npy` | float32 `[N, 8]`: x, y, {size_columns}, angle in turns, R, G, B, all from 0 to 1 |
| `labels.npy` | uint8 `[N]`, each stroke's region: {labels} |
| `canvases` | an APNG of N+1 frames, where frame k is the canvas after k strokes |
| `target.png`, `final.png` | the cropped portrait, and frame N |
| `regions.png`, `normals.png`, `attention.png` | the guide maps |""",
    SKETCH_PAINT: """\
| `json` | key, source, size, background, metrics and the input's own metadata |
| `paths.npy` | float32 `[N, 14]`: stage ({labels}), cluster, region, depth, segment count, RGBA, pen |
| `segments.npy` | float32 `[M, 12]`: the strokes' lines, Béziers and arcs, in pixels |
| `strokes.svg` | the same strokes, each with its `data-step`, `data-stage` and `data-cluster` |
| `canvases`, `steps.npy` | an APNG, and the number of strokes on each of its frames |
| `target.png`, `sketch.png`, `final.png` | the picture, the finished sketch, and the last frame |""",
}
_BODY = """\
{summary}

```python
from datasets import load_dataset

dataset = load_dataset("path/to/this/folder", streaming=True)
```

## Splits

{splits}

## A sample

| Member | Content |
|---|---|
{members}

Each shard's Parquet file has a row for every input, painted or not.

## Settings

{settings}

## Models

{models}
"""


def dataset_card(description: Mapping[str, Any], earlier: str = "") -> str:
    """The card. What its owner has added to the `earlier` one, such as a licence, is kept."""
    own_header, own_text = _split(earlier.replace("\r\n", "\n"))
    splits, settings = description["splits"], description["settings"]
    tars: dict[str, list[str]] = {split: [] for split in splits}
    for shard in description["shards"]:
        if shard["count"]:
            tars[shard["split"]].append(f"{shard['name']}.tar")
    count = sum(splits.values())
    header = {
        "pretty_name": "Ordered brush strokes",
        "task_categories": ["image-to-image"],
        "tags": ["art", "stroke-based-rendering", "webdataset", "impasto"],
        **own_header,
        "size_categories": [_SIZE_CATEGORIES[min(max(len(str(count)) - 3, 0), len(_SIZE_CATEGORIES) - 1)]],
        # Named one by one: left to itself, the hub would take the Parquet files for the data.
        "configs": [
            {
                "config_name": "default",
                "data_files": [{"split": s, "path": paths} for s, paths in tars.items()],
            }
        ],
    }
    body = _BODY.format(
        summary=_SUMMARIES.get(description["kind"], _SUMMARIES[STROKES]).format(
            count=count, generator=description["generator"], format_version=description["format_version"]
        ),
        members=_MEMBERS.get(description["kind"], _MEMBERS[STROKES]).format(
            size_columns="σx, σy" if settings.get("brush") == "gaussian" else "pressure, radius",
            labels=", ".join(f"{index} {_code(name)}" for index, name in enumerate(description["labels"])),
        ),
        splits=_table(["Split", "Samples", "Shards"], ([s, splits[s], len(tars[s])] for s in splits)),
        settings=_table(["Setting", "Value"], settings.items()),
        models=_models(description["models"]),
    )
    text = _GENERATED.sub(lambda _: f"{_START}\n\n{body}\n{_END}", own_text)
    return f"---\n{yaml.safe_dump(header, sort_keys=False, allow_unicode=True)}---\n{text}"


def _split(card: str) -> tuple[dict[str, Any], str]:
    """A card's YAML header and its text. A header that does not parse stays in the text."""
    if not card.strip():
        return {}, f"\n# Ordered brush strokes\n\n{_START}{_END}\n"
    with suppress(yaml.YAMLError):
        if (match := _HEADER.match(card)) and isinstance(header := yaml.safe_load(match[1]), dict):
            return header, card[match.end() :]
    return {}, card


def _models(models: Mapping[str, Any]) -> str:
    entries = {role: entry if isinstance(entry, dict) else {"name": entry} for role, entry in models.items()}
    fields = list(dict.fromkeys(name for entry in entries.values() for name in entry))
    rows = ([role, *(entry.get(name, "") for name in fields)] for role, entry in entries.items())
    return _table(["Role", *(name.capitalize() for name in fields)], rows) if entries else "None."


def _table(header: list[str], rows: Iterable[Iterable[Any]]) -> str:
    lines = [header, ["---"] * len(header), *([_code(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _code(value: Any) -> str:
    """A code span, in which users' text cannot become a link, HTML or another table cell."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    text = " ".join(text.split()).replace("\\|", "\\ |").replace("|", "\\|")
    if "`" not in text:
        return f"`{text}`" if text else ""
    fence = "`" * (1 + max(map(len, re.findall("`+", text))))
    return f"{fence} {text} {fence}"
