"""impasto download: fetch the models ahead of time, for machines with no network."""

import argparse
from typing import Any

from ..pipeline.guide_settings import GuideSettings
from ..pipeline.options import build
from .flags import add_flags, given
from .printing import printable


def add_parser(subparsers: Any) -> None:
    summary = "download the models now, so that later commands need no network"
    parser = subparsers.add_parser("download", help=summary, description=f"D{summary[1:]}.")
    parser.add_argument("--train", action="store_true", help="also the VAE and LPIPS's backbone (890 MB)")
    add_flags(parser.add_argument_group("the guides that you will generate with"), GuideSettings)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    settings = build(GuideSettings, given(args))
    from ..pipeline.guide_sources import find_sources
    from ..pipeline.guides import prepare_models

    prepare_models(settings)
    paths = [source.path for source in find_sources(settings).values()]
    if args.train:
        from ..training.perceptual import lpips_files
        from ..training.vae import vae_files

        paths += vae_files() + lpips_files()
    for path in dict.fromkeys(paths):
        print(printable(str(path)))
    return 0
