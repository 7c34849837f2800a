"""impasto sketch-paint"""

import argparse

from ..pipeline.sketch_settings import SketchSettings
from .generate import add_job_parser, run_job


def add_parser(subparsers: argparse._SubParsersAction) -> None:
    summary = "redraw any artwork as a line sketch, then colour, stroke by stroke"
    add_job_parser(subparsers, "sketch-paint", summary, SketchSettings).set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from ..pipeline import sketch_paint

    return run_job(sketch_paint, args)
