import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from impasto.pipeline.images import canvas_size
from impasto.pipeline.outcomes import Failed
from impasto.pipeline.vectors import VectorPicture
from impasto.sketch_paint.easel import Easel
from impasto.sketch_paint.evolution import construct, sequence
from impasto.sketch_paint.metrics import psnr
from impasto.sketch_paint.strokes import KIND, KINDS, Artwork
from impasto.sketch_paint.svg_writer import to_svg

from ..mutations import dice, mutated
from .pictures import CURVES, shown, svg


def read(text, size=(320, 240)):
    picture = VectorPicture(text.encode(), (1, 1, 1))
    target = picture.resized(picture.whole, size)
    return target, picture.strokes(picture.whole, target)


def test_all_five_kinds_of_curve_are_carried_in_and_out():
    target, shapes = read(svg(CURVES))
    assert {KINDS[int(kind)] for kind in shapes.segments[:, KIND]} == set(KINDS)
    artwork = sequence(construct(target, shapes=shapes))
    assert 0 < artwork.sketch_count < len(artwork)
    assert psnr(Easel(artwork).image_after(len(artwork)), target) > 36
    assert psnr(shown(to_svg(artwork)), target) > 36
    _, again = read(to_svg(artwork))
    assert {KINDS[int(kind)] for kind in again.segments[:, KIND]} == set(KINDS)


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(
    st.tuples(st.integers(15, 50), st.integers(15, 50), st.integers(0, 359), *[st.integers(0, 1)] * 2),
    st.sampled_from(["", "translate(160) scale(-1 1)", "skewX(15)", "rotate(40 80 60)"]),
)
def test_any_arc_survives_any_transform(arc, transform):
    path = f'<path transform="{transform}" d="M70 50 A{" ".join(map(str, arc))} 90 70 Z" fill="navy"/>'
    target, shapes = read(svg(path))
    assert psnr(shown(to_svg(Artwork(strokes=shapes, width=320, height=240))), target) > 36


def test_a_file_of_lines_is_a_drawing_with_those_very_lines():
    lines = '<g fill="none" stroke="#000"><path d="M10 10 L150 30"/><path d="M20 100 Q80 20 140 100"/></g>'
    target, shapes = read(svg(f'<rect width="160" height="120" fill="#ffc"/>{lines}'))
    artwork = sequence(construct(target, shapes=shapes))
    assert artwork.sketch_count == len(artwork) == 2 and artwork.background == pytest.approx([1, 1, 0.8])
    assert sorted(artwork.strokes.starts.round().tolist()) == [[20, 20], [40, 200]]


def test_what_strokes_cannot_carry_is_left_to_the_tracer():
    stops = '<stop stop-color="red"/><stop offset="1" stop-color="blue"/>'
    body = f'<linearGradient id="g">{stops}</linearGradient><rect width="160" height="120" fill="url(#g)"/>'
    target, shapes = read(svg(body))
    assert shapes is None and target[0, 0, 0] > 250 and target[0, -1, 2] > 250


@pytest.mark.parametrize(
    "markup",
    [
        '<image width="160" height="120" href="{}/red.png"/>',
        '<image width="160" height="120" xlink:href="red.png"/>',
        '<image width="160" height="120" href="#red.png"/>',
        '<use href="{}/red.svg#all"/>',
        '<filter id="f"><feImage href="{}/red.png"/></filter><rect width="99" height="99" filter="url(#f)"/>',
    ],
)
def test_no_other_file_is_read(markup, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("red.png", "#red.png"):
        Image.new("RGB", (8, 8), "red").save(name)
    (tmp_path / "red.svg").write_text(svg('<rect id="all" width="160" height="120" fill="red"/>'))
    target, _ = read(svg(markup.format(tmp_path)))
    assert np.array_equal(target[..., 0], target[..., 1])


DOUBLINGS = "".join(f'<g id="a{n + 1}"><use href="#a{n}"/><use href="#a{n}"/></g>' for n in range(30))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (svg(CURVES)[:-9], "not a sound SVG"),
        ('<?xml version="1.0"?><html/>', "XML, but not SVG"),
        (svg("", 'width="0" height="9"'), "above zero"),
        (svg('<g id="a"><use href="#a"/></g>'), "contain themselves"),
        (svg(f'<path id="a0" d="M0 0H9V9"/>{DOUBLINGS}'), "more than 250,000 elements"),
        (svg('<path d="M9 60 a20 9 30 1 0 40 -1e38"/>'), "the d of a <path> holds 1e38"),
        ('<!DOCTYPE svg [<!ENTITY other SYSTEM "other.txt">]>' + svg("<text>&other;</text>"), "entity"),
    ],
)
def test_an_unsound_file_fails_with_its_cause(text, message):
    with pytest.raises(Failed, match=message):
        read(text)


STYLED = svg(
    "<style>.a{fill:teal;stroke:#000;stroke-width:2}</style>"
    '<defs><path id="p" d="m0 0 h9 v9 t4 4 s1 2 3 4z"/></defs>'
    '<use xlink:href="#p" x="9" class="a" opacity=".5"/>'
    '<polygon points="1,1 50,9 30,40" style="fill:rgb(9,9,200)"/>'
    '<rect x="50%" y="5" width="8mm" height="20" rx="4" transform="matrix(1 0 .2 1 0 0)" stroke="red"/>'
    f'<path d="M9 60 a20 9 30 1 0 40 5" fill="none" stroke="blue" stroke-miterlimit="2"/>{CURVES}',
    'width="4cm" height="3cm" viewBox="0 0 160 120"',
)
NUMBERS = [
    b"0",
    b"-1",
    b"3",
    b"9e7",
    b"-9e7",
    b"-1e38",
    b"1e-30",
    b"1e999",
    b"nan",
    b"50%",
    b"2em",
    b"",
    b"none",
]


def damaged_svg(data, die):
    if die.random() < 0.3:
        return mutated(data, die)
    for _ in range(die.choice([1, 2, 4])):  # still XML, so that it reaches the libraries
        number = die.choice(list(re.finditer(rb"(?<=[\s\"(,:a-zA-Z])-?\.?\d[\d.]*", data)))
        data = data[: number.start()] + die.choice(NUMBERS) + data[number.end() :]
    return data


def check_drawn_or_refused(data):
    try:
        picture = VectorPicture(data, (1, 1, 1))
        target = picture.resized(picture.whole, canvas_size(picture.whole, 64))
    except Failed as error:
        assert str(error).startswith("unreadable: not a sound SVG file: ")
        return
    assert target.shape[1::-1] == canvas_size(picture.whole, 64)
    artwork = sequence(construct(target, shapes=picture.strokes(picture.whole, target)))
    assert artwork.strokes.is_sound() and shown(to_svg(artwork)).shape == target.shape


@pytest.mark.filterwarnings("error")
def test_a_damaged_file_is_drawn_or_refused():
    assert read(STYLED)[1] is not None
    for die in dice(60):
        check_drawn_or_refused(damaged_svg(STYLED.encode(), die))
