"""An artwork as SVG: finished, at any step, or drawing itself.

Elements lie in the order of their depth, and `data-step` says when each is drawn. As on the easel,
paint that is still to come shows the sketch, here by being filled with a pattern of it.
"""

import math

import numpy as np

from .pacing import clock
from .strokes import (
    CAPS,
    CIRCULAR,
    CUBIC,
    DEPTH,
    JOINS,
    LINE,
    QUADRATIC,
    SKETCH,
    STAGES,
    Artwork,
    Strokes,
)

_BARE = "url(#bare)"


def to_svg(
    artwork: Artwork,
    step: int | None = None,
    size: int | None = None,
    seconds: float | None = None,
) -> str:
    """The canvas after `step` strokes, `size` pixels large. With `seconds`, it draws itself first."""
    strokes, sketched = artwork.strokes, artwork.sketch_count
    step = len(strokes) if step is None else step
    times = None
    if seconds and step:
        times = clock(artwork)
        times *= seconds / times[step]
    data, rows, lengths = path_data(strokes), strokes.paths.tolist(), strokes.lengths
    layers: tuple[list[str], list[str]] = [], []
    for index in np.argsort(strokes.paths[:, DEPTH], kind="stable").tolist():
        stage = int(rows[index][0])
        if index < step or (stage != SKETCH and step > sketched):
            span = None if times is None or index >= step else (times[index], times[index + 1])
            layers[stage].append(
                _element(index, rows[index], data[index], index < step, span, lengths[index])
            )
    canvas = f'width="{artwork.width}" height="{artwork.height}"'
    shown = artwork.resized(size)
    pattern = waiting = ""
    if layers[1] and (times is not None or step < len(strokes)):
        pattern = f'<defs><pattern id="bare" patternUnits="userSpaceOnUse" {canvas}>'
        pattern += '<use xlink:href="#background"/><use xlink:href="#sketch"/></pattern></defs>'
    if layers[1] and times is not None:
        waiting = until("display", "none", times[sketched])
    lines = [
        '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" '
        f'width="{shown.width}" height="{shown.height}" viewBox="0 0 {artwork.width} {artwork.height}" '
        'preserveAspectRatio="none">',
        pattern,
        f'<rect id="background" {canvas} fill="{hex_color(*artwork.background)}"/>',
        *('<g id="sketch">', *layers[0], "</g>"),
        *('<g id="paint">', waiting, *layers[1], "</g>"),
        "</svg>\n",
    ]
    return "\n".join(filter(None, lines))


def _element(
    index: int, row: list[float], data: str, drawn: bool, span: tuple[float, float] | None, length: float
) -> str:
    stage, cluster, _, _, _, red, green, blue, alpha, width, even_odd, cap, join, miter = row
    role, color = "stroke" if width else "fill", hex_color(red, green, blue)
    text = f'<path data-step="{index + 1}" data-stage="{STAGES[int(stage)]}" data-cluster="{cluster:.0f}"'
    text += f' d="{data}" {role}="{color if drawn else _BARE}"'
    text += f' {role}-opacity="{alpha:.4g}"' if alpha < 1 else ""
    text += ' fill-rule="evenodd"' if even_odd else ""
    if width:
        text += f' fill="none" stroke-width="{width:.4g}" stroke-linecap="{CAPS[int(cap)]}"'
        text += f' stroke-linejoin="{JOINS[int(join)]}"' + (
            f' stroke-miterlimit="{miter:g}"' if miter else ""
        )
    if span is None:
        return text + "/>"
    # Each animation only holds the stroke back, so a viewer that plays none shows the finished picture.
    begin, end = span
    if stage != SKETCH:
        return f"{text}>{until(role, _BARE, end)}</path>"
    if not width:
        return f"{text}>{until('visibility', 'hidden', end)}</path>"
    gap = f"{length + 1:.1f}"
    pen = f'<animate attributeName="stroke-dasharray" from="0 {gap}" to="{length:.1f} {gap}"'
    pen += f' begin="{begin:.5f}s" dur="{max(end - begin, 1e-5):.5f}s"/>'
    return f"{text}>{until('visibility', 'hidden', begin)}{pen}</path>"


def until(attribute: str, value: str, time: float) -> str:
    return f'<set attributeName="{attribute}" to="{value}" dur="{time:.5f}s"/>' if time >= 1e-5 else ""


def hex_color(*rgb: float) -> str:
    return "#" + bytes(round(255 * channel) for channel in rgb).hex()


def path_data(strokes: Strokes) -> list[str]:
    """Each stroke's `d` attribute."""
    commands = [_command(*segment) for segment in strokes.segments.astype(float).tolist()]
    offsets = strokes.offsets.tolist()
    return ["".join(commands[begin:end]) for begin, end in zip(offsets, offsets[1:], strict=False)]


def _command(kind: float, opens: float, closes: float, *numbers: float) -> str:
    x0, y0, x1, y1, x2, y2, x3, y3, sweep = numbers
    if kind == CUBIC:
        text = f"C{x1:.6g} {y1:.6g} {x2:.6g} {y2:.6g} {x3:.6g} {y3:.6g}"
    elif kind == LINE:
        text = f"L{x3:.6g} {y3:.6g}"
    elif kind == QUADRATIC:
        text = f"Q{x1:.6g} {y1:.6g} {x3:.6g} {y3:.6g}"
    else:
        axes = np.array([[x0 - x1, x2 - x1], [y0 - y1, y2 - y1]])
        turn, (rx, ry), _ = np.linalg.svd(axes)
        ry, angle = (rx, 0) if kind == CIRCULAR else (ry, math.degrees(math.atan2(turn[1, 0], turn[0, 0])))
        flags = f"{abs(sweep) > math.pi:d} {int(np.linalg.det(axes) * sweep > 0)}"
        text = f"A{rx:.7g} {ry:.7g} {angle:.6g} {flags} {x3:.7g} {y3:.7g}"
    return (f"M{x0:.6g} {y0:.6g}" if opens else "") + text + ("Z" if closes else "")
