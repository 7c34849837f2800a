"""An artwork as SVG: finished, at any step, or drawing itself.

Elements lie in the order of their depth, and `data-step` says when each is drawn. As on the easel, paint
that is still to come shows the sketch: a copy of it veils the paint, through a mask of the same shapes.
Each animation only holds something back, so a viewer that plays none shows the finished picture.
"""

import math

import numpy as np

from .pacing import clock
from .strokes import (
    ALPHA,
    CAPS,
    CIRCULAR,
    CLUSTER,
    CUBIC,
    DEPTH,
    JOINS,
    LINE,
    QUADRATIC,
    RGB,
    STAGE,
    STAGES,
    WIDTH,
    Artwork,
    Strokes,
)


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
    data, rows = path_data(strokes), strokes.paths.tolist()
    sketch, paint, mask = [], [], []
    for index in np.argsort(strokes.paths[:, DEPTH], kind="stable").tolist():
        row, drawn = rows[index], index < step
        role = "stroke" if row[WIDTH] else "fill"
        names = f'data-step="{index + 1}" data-stage="{STAGES[int(row[STAGE])]}"'
        names += f' data-cluster="{row[CLUSTER]:.0f}"'
        shape = f'd="{data[index]}"{_style(row)}'
        element = f'<path {names} {role}="{hex_color(*row[RGB])}" {shape}'
        if index < sketched and drawn:
            if times is None:
                sketch.append(_closed(element))
            else:
                length = float(strokes.lengths[index]) if row[WIDTH] else 0
                sketch.append(_closed(element, _drawing(times[index], times[index + 1], length)))
        elif index >= sketched and step > sketched:
            paint.append(_closed(element))
            wait = until(role, "#fff", times[index + 1]) if times is not None and drawn else ""
            mask.append(_closed(f'<path {role}="{"#000" if drawn else "#fff"}" {shape}', wait))
    canvas, shown = f'width="{artwork.width}" height="{artwork.height}"', artwork.resized(size)
    lines = [
        '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" '
        f'width="{shown.width}" height="{shown.height}" viewBox="0 0 {artwork.width} {artwork.height}" '
        'preserveAspectRatio="none">',
        f'<rect id="background" {canvas} fill="{hex_color(*artwork.background)}"/>',
        *('<g id="sketch">', *sketch, "</g>"),
    ]
    waiting = until("display", "none", times[sketched]) if paint and times is not None else ""
    lines += ['<g id="paint">', waiting, *paint, "</g>"]
    if paint and (times is not None or step < len(strokes)):
        veil = '<g id="veil" mask="url(#unpainted)">'
        if times is not None and step == len(strokes):  # there only while it plays
            veil = f'{veil[:-1]} display="none">{until("display", "inline", times[step])}'
        lines += [f'<mask id="unpainted" maskUnits="userSpaceOnUse" x="0" y="0" {canvas}>', *mask, "</mask>"]
        lines += [veil, waiting, '<use xlink:href="#background"/><use xlink:href="#sketch"/></g>']
    return "\n".join(filter(None, [*lines, "</svg>\n"]))


def _style(row: list[float]) -> str:
    """All but the colour."""
    alpha, width, even_odd, cap, join, miter = row[ALPHA:]
    text = f' {"stroke" if width else "fill"}-opacity="{alpha:.4g}"' if alpha < 1 else ""
    text += ' fill-rule="evenodd"' if even_odd else ""
    if width:
        text += f' fill="none" stroke-width="{width:.4g}" stroke-linecap="{CAPS[int(cap)]}"'
        text += f' stroke-linejoin="{JOINS[int(join)]}"'
        text += f' stroke-miterlimit="{miter:g}"' if miter else ""
    return text


def _drawing(begin: float, end: float, length: float) -> str:
    """A line grows along its `length`. A shape, which has none, appears at once."""
    if not length:
        return until("visibility", "hidden", end)
    gap = f"{length + 1:.1f}"
    pen = f'<animate attributeName="stroke-dasharray" from="0 {gap}" to="{length:.1f} {gap}"'
    pen += f' begin="{begin:.5f}s" dur="{max(end - begin, 1e-5):.5f}s"/>'
    return until("visibility", "hidden", begin) + pen


def _closed(element: str, animation: str = "") -> str:
    return f"{element}>{animation}</path>" if animation else f"{element}/>"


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
