"""An artwork as plain records, for a JSON file or the inspector's player."""

import json
from typing import Any

from .strokes import CAPS, JOINS, STAGES, Artwork
from .svg_writer import hex_color, path_data

FORMAT_VERSION = 1


def stroke_records(artwork: Artwork) -> list[dict[str, Any]]:
    """In drawing order. `d` is SVG path data, and a stroke of width zero is filled."""
    records = []
    for row, data in zip(artwork.strokes.paths.tolist(), path_data(artwork.strokes), strict=True):
        stage, cluster, region, depth, _, red, green, blue, alpha, width, even_odd, cap, join, miter = row
        pen = {"cap": CAPS[int(cap)], "join": JOINS[int(join)], "miter": round(miter, 4)}
        records.append(
            {
                "stage": STAGES[int(stage)],
                "cluster": int(cluster),
                "region": int(region) if region >= 0 else None,
                "depth": int(depth),
                "color": hex_color(red, green, blue),
                "opacity": round(alpha, 4),
                "width": round(width, 4),
                **(pen if width else {"fill_rule": "evenodd" if even_odd else "nonzero"}),
                "d": data,
            }
        )
    return records


def to_json(artwork: Artwork, step: int | None = None) -> str:
    """The first `step` strokes, one a line."""
    head = {
        "format_version": FORMAT_VERSION,
        "kind": "sketch-paint",
        "width": artwork.width,
        "height": artwork.height,
        "background": list(artwork.background),
    }
    fields = "".join(f'  "{name}": {json.dumps(value)},\n' for name, value in head.items())
    strokes = ",\n".join(f"    {json.dumps(record)}" for record in stroke_records(artwork)[:step])
    return f'{{\n{fields}  "strokes": [\n{strokes}\n  ]\n}}\n'
