"""An SVG file as a picture, by resvg, and as strokes, by svgelements.

Both libraries get a copy from which every reference to another file or address has been taken out.
"""

import io
import math
import re
from collections.abc import Iterator, Sequence
from typing import Any
from xml.etree import ElementTree

import cv2
import numpy as np
import resvg_py
import svgelements as svg
from PIL import Image

from ..errors import UsageError
from .easel import Easel
from .strokes import (
    CAPS,
    CIRCULAR,
    CLOSES,
    CUBIC,
    ELLIPTICAL,
    JOINS,
    LINE,
    QUADRATIC,
    RED,
    Artwork,
    Strokes,
)
from .svg_writer import hex_color

MAX_BYTES = 50_000_000
MAX_ELEMENTS = 250_000  # with each <use> expanded; so many take most of a minute to read
_NAMESPACE = "http://www.w3.org/2000/svg"
_OWN_ELEMENT = re.compile(r"\s*#[^/\\]*$")
_OWN_PICTURE = re.compile(r"\s*data:image/(png|jpe?g|gif|webp)[;,]", re.IGNORECASE)
_START = re.compile(r"\s*<(\?xml|!--|!DOCTYPE\s+svg|(\w+:)?svg)", re.IGNORECASE)
_GEOMETRY = frozenset(
    "d points transform x y x1 y1 x2 y2 cx cy r rx ry width height stroke-width".split()  # noqa: SIM905
)
_LONG_NUMBER = re.compile(r"(?<![\d.])(?:\d*\.?\d+[eE]\+?\d+|\d{7,})")
_FARTHEST = 1e6  # times the size of the view
# What svgelements raises on markup that resvg, like a browser, passes over.
_MISREAD = (ValueError, TypeError, AttributeError, LookupError, ArithmeticError, RecursionError)
_DPI = 96
_OFF, _OFF_SHARE = 12, 0.002  # strokes are not the picture if this share of it is so many levels off
_EDGE_LEEWAY = 0.25  # of an edge's contrast


def is_svg(header: bytes) -> bool:
    """Whether a file that starts with these bytes is XML, and so no raster image."""
    return bool(_START.match(header.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe").decode("latin-1")))


class Document:
    """Raises `UsageError` for a file that cannot be read."""

    def __init__(self, data: bytes) -> None:
        if len(data) > MAX_BYTES:
            raise UsageError(f"an SVG file may have {MAX_BYTES // 10**6} MB at most")
        try:
            self._root = root = ElementTree.fromstring(data)  # expat loads no outside entity
            if root.tag not in ("svg", f"{{{_NAMESPACE}}}svg"):
                raise UsageError("it is XML, but not SVG")
            _seal(root)
            _count(root, {element.get("id", ""): element for element in root.iter()}, {})
            self._view = _view_box(root)
            _check_numbers(root, _FARTHEST * max(map(abs, self._view)))
        except RecursionError:
            raise UsageError("its elements contain themselves, or are nested too deep") from None
        except (ElementTree.ParseError, *_MISREAD) as error:
            raise UsageError(str(error)) from None
        self.size = self._view[2:]  # width and height, in its own units

    def picture(self, box: Sequence[float], size: tuple[int, int], background: Sequence[float]) -> np.ndarray:
        """uint8 [H,W,3]: the part (left, top, right, bottom), as a browser shows it."""
        text = self._framed(box, size)
        try:
            png = resvg_py.svg_to_bytes(
                text, background=hex_color(*background), dpi=_DPI, skip_system_fonts="<text" not in text
            )
        except BaseException as error:  # Rust's panic is no Exception, and its class cannot be imported
            if not isinstance(error, ValueError) and type(error).__name__ != "PanicException":
                raise
            raise UsageError(f"it cannot be drawn: {error}") from None
        return np.array(Image.open(io.BytesIO(png)).convert("RGB"))

    def strokes(
        self, box: Sequence[float], picture: np.ndarray, background: Sequence[float]
    ) -> Strokes | None:
        """Its own curves, if they give `picture`. They do not if it has gradients, text or clips."""
        height, width, _ = picture.shape
        try:
            parsed = svg.SVG.parse(io.StringIO(self._framed(box, (width, height))), reify=False, ppi=_DPI)
            shapes = (element for element in parsed.elements() if isinstance(element, svg.Shape))
            found = [stroke for shape in shapes for stroke in _strokes_of(shape)]
            if not found:
                return None
            rows = np.array([row for _, segments in found for row in segments])
            with np.errstate(over="raise"):
                strokes = Strokes.of(rows, [len(segments) for _, segments in found])
                strokes = strokes.having(slice(RED, None), np.array([style for style, _ in found]))
            easel = Easel(Artwork(strokes=strokes, width=width, height=height, background=background))
        except _MISREAD:
            return None
        return strokes if _alike(easel.image_after(len(strokes)), picture) else None

    def _framed(self, box: Sequence[float], size: tuple[int, int]) -> str:
        """The document with `box` filling a canvas. It is nested, so that percentages keep their meaning."""
        left, top, right, bottom = box
        scale = f"scale({size[0] / (right - left)} {size[1] / (bottom - top)}) translate({-left} {-top})"
        outer = ElementTree.Element("svg", xmlns=_NAMESPACE, width=str(size[0]), height=str(size[1]))
        ElementTree.SubElement(outer, "g", transform=scale).append(self._root)
        self._root.attrib.update(x="0", y="0", width=str(self.size[0]), height=str(self.size[1]))
        self._root.set("viewBox", " ".join(map(str, self._view)))
        return ElementTree.tostring(outer, encoding="unicode")


def _seal(root: ElementTree.Element) -> None:
    for element in root.iter():
        element.tag = element.tag.removeprefix(f"{{{_NAMESPACE}}}")
        for name in [name for name in element.attrib if name.rpartition("}")[2] == "href"]:
            reference = element.attrib.pop(name)
            if _OWN_PICTURE.match(reference) or (element.tag != "image" and _OWN_ELEMENT.match(reference)):
                element.set("href", reference.strip())


def _check_numbers(root: ElementTree.Element, limit: float) -> None:
    """resvg hangs or aborts on coordinates that no picture has."""
    for element in root.iter():
        for name in _GEOMETRY.intersection(element.attrib):
            for number in _LONG_NUMBER.findall(element.attrib[name]):
                if abs(float(number)) > limit:
                    raise UsageError(
                        f"the {name} of a <{element.tag}> holds {number[:20]}, which is too large"
                    )


def _count(element: ElementTree.Element, named: dict[str, ElementTree.Element], known: dict[Any, int]) -> int:
    if element not in known:
        reference = element.get("href", "")[1:] if element.tag == "use" else ""
        parts = [*element, *([named[reference]] if reference and reference in named else [])]
        known[element] = 1 + sum(_count(part, named, known) for part in parts)
        if known[element] > MAX_ELEMENTS:
            raise UsageError(f"it draws more than {MAX_ELEMENTS:,} elements")
    return known[element]


def _view_box(root: ElementTree.Element) -> tuple[float, ...]:
    view = tuple(map(float, root.get("viewBox", "").replace(",", " ").split()))
    if len(view) != 4:
        sides = [
            svg.Length(root.get(side, "100%")).value(ppi=_DPI, font_size=16) for side in ("width", "height")
        ]
        if not all(isinstance(side, float | int) for side in sides):  # then it is as large as what it draws
            bounds = svg.SVG.parse(io.StringIO(ElementTree.tostring(root, "unicode"))).bbox(with_stroke=True)
            sides = bounds[2:] if bounds else (300, 150)
        view = (0.0, 0.0, *map(float, sides))  # pyright: ignore[reportArgumentType]
    if not (all(map(math.isfinite, view)) and min(view[2:]) > 0):
        raise UsageError("its width and height must be above zero")
    return view


def _alike(first: np.ndarray, second: np.ndarray) -> bool:
    """Compared in blocks, with more leeway at an edge that both have, since renderers differ there."""
    around = np.ones((3, 3), np.uint8)
    edges = np.minimum(*(cv2.morphologyEx(image, cv2.MORPH_GRADIENT, around) for image in (first, second)))
    ours, theirs, leeway = (np.array(Image.fromarray(part).reduce(4), int) for part in (first, second, edges))
    return bool(np.mean((np.abs(ours - theirs) > _OFF + _EDGE_LEEWAY * leeway).any(axis=2)) <= _OFF_SHARE)


def _strokes_of(shape: Any) -> Iterator[tuple[list[float], list[list[float]]]]:
    """The style columns and the segments of a shape's fill, then of each run of its outline."""
    values, matrix = shape.values, shape.transform
    if values.get("visibility") in ("hidden", "collapse"):
        return
    runs = _subpaths(shape.segments(transformed=False), matrix)
    opacity = float(values.get("opacity", 1))

    def rgba(color: Any) -> list[float]:
        return [color.red / 255, color.green / 255, color.blue / 255, color.alpha / 255 * opacity]

    # A lone straight line is filled by default, to no effect.
    areas = [row for run in runs if len(run) > 1 or run[0][0] != LINE for row in run]
    if areas and shape.fill is not None and shape.fill.value is not None and shape.fill.alpha:
        yield [*rgba(shape.fill), 0, values.get("fill-rule") == "evenodd", 0, 0, 0], areas
    if shape.stroke is not None and shape.stroke.value is not None and shape.stroke.alpha:
        width = float(shape.stroke_width) * math.sqrt(abs(matrix.determinant))
        cap, join = values.get("stroke-linecap", "butt"), values.get("stroke-linejoin", "miter")
        pen = [width, 0, CAPS.index(cap), JOINS.index(join), float(values.get("stroke-miterlimit", 4))]
        if width > 0:
            yield from (([*rgba(shape.stroke), *pen], run) for run in runs)


def _subpaths(segments: Sequence[Any], matrix: Any) -> list[list[list[float]]]:
    runs: list[list[list[float]]] = [[]]
    for segment in segments:
        run, closes = runs[-1], isinstance(segment, svg.Close)
        if not isinstance(segment, svg.Move) and not (closes and segment.start == segment.end):
            kind, points, sweep = _curve(segment)
            placed = [matrix.point_in_matrix_space(point) for point in points]
            if kind == ELLIPTICAL:
                u, v = complex(placed[0] - placed[1]), complex(placed[2] - placed[1])
                kind = CIRCULAR if min(abs(v - 1j * u), abs(v + 1j * u)) < 1e-4 * abs(u) else kind
            run.append(
                [kind, not run, 0, *(value for point in placed for value in (point.x, point.y)), sweep]
            )
        if closes and run:
            run[-1][CLOSES] = 1
        if closes or isinstance(segment, svg.Move):
            runs.append([])
    return [run for run in runs if run]


def _curve(segment: Any) -> tuple[int, list[Any], float]:
    start, end = segment.start, segment.end
    if isinstance(segment, svg.CubicBezier):
        return CUBIC, [start, segment.control1, segment.control2, end], 0
    if isinstance(segment, svg.QuadraticBezier):
        return QUADRATIC, [start, segment.control, segment.control, end], 0
    if isinstance(segment, svg.Arc) and segment.sweep:
        quarter_on = segment.point_at_t(segment.get_start_t() + math.pi / 2)
        return ELLIPTICAL, [start, segment.center, quarter_on, end], segment.sweep
    return LINE, [start, start, end, end], 0
