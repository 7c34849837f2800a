"""impasto guides: show what a portrait's strokes would be guided by."""

import argparse
import os
from dataclasses import fields
from pathlib import Path
from typing import Any

from ..errors import UsageError
from ..pipeline.guide_settings import GuideSettings
from ..pipeline.locations import absolute, kind_of
from ..pipeline.options import build
from ..pipeline.outcomes import Rejected
from ..pipeline.settings import PaintSettings
from .flags import add_flags, given
from .printing import plural, printable


def add_parser(subparsers: Any) -> None:
    summary = "show a portrait's regions, normals and attention"
    parser = subparsers.add_parser("guides", help=summary, description=f"S{summary[1:]} beside it.")
    parser.add_argument("image", metavar="IMAGE")
    parser.add_argument("-o", "--output", required=True, metavar="FILE.png")
    add_flags(parser, PaintSettings, {"size", "crop", "maps", *(each.name for each in fields(GuideSettings))})
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    settings, output = (
        build(PaintSettings, given(args) | {"no_face": "paint"}),
        Path(args.output).expanduser(),
    )
    image = absolute(args.image)
    if kind_of(image) != "file":
        raise UsageError(f"no such image file: {args.image}")
    if settings.maps and not kind_of(absolute(settings.maps)):
        raise UsageError(f"--maps: no such folder: {settings.maps}")
    if output.suffix.lower() != ".png" or output.is_dir():
        raise UsageError(f"-o needs the name of a .png file, not {args.output}")
    if output.exists() and os.path.exists(image) and output.samefile(image):
        raise UsageError(f"-o {args.output} would overwrite the image itself")

    from ..pipeline.guides import prepare_models

    prepare_models(settings)  # before the imports, as it explains a missing system library
    from ..pipeline.guide_picture import guide_picture
    from ..pipeline.guides import GuideModels
    from ..pipeline.portrait import load_portrait

    models = GuideModels(settings)
    try:
        portrait = load_portrait(image, settings, models)
    except Rejected as error:
        raise UsageError(f"{args.image}: {error}") from None
    (maps,) = models.estimate([portrait.target], [portrait.faces], [portrait.own_maps])
    output.parent.mkdir(parents=True, exist_ok=True)
    guide_picture(portrait.target, maps).save(output)
    print(printable(f"Wrote {output} ({plural(len(portrait.faces), 'face')})"))
    return 0
