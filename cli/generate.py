"""impasto generate"""

import argparse
import shlex
import signal
import sys
import time
from collections.abc import Callable
from dataclasses import fields
from typing import TYPE_CHECKING

from ..pipeline.guide_settings import GuideSettings
from ..pipeline.outcomes import JobError
from ..pipeline.settings import DatasetSettings, ManifestOptions, PaintSettings, RunOptions
from .flags import add_flags, given
from .printing import duration, print_outcomes, printable

if TYPE_CHECKING:
    from ..pipeline.status import Status

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def add_parser(subparsers: argparse._SubParsersAction) -> None:
    summary = "paint portraits into a stroke dataset"
    add_job_parser(subparsers, "generate", summary, PaintSettings).set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from ..pipeline import generate

    return run_job(generate, args)


def add_job_parser(
    subparsers: argparse._SubParsersAction, name: str, summary: str, settings_class: type
) -> argparse.ArgumentParser:
    parser = subparsers.add_parser(
        name,
        help=summary,
        usage=f"impasto {name} INPUT... -o DATASET [options]",
        description=f"{summary.capitalize()}. Run it again to resume, or to add inputs.",
    )
    parser.add_argument(
        "inputs",
        nargs="*",
        metavar="INPUT",
        help="images, folders, globs, text lists, CSV or Parquet files, tars, or URLs",
    )
    parser.add_argument(
        "-o", "--output", metavar="DATASET", help="a folder, or a URL such as s3://bucket/name"
    )
    parser.add_argument(
        "--config", metavar="FILE.yaml", help="settings under the flags' names; flags override them"
    )
    guides = {declared.name for declared in fields(GuideSettings)}
    painting = {declared.name for declared in fields(settings_class)} - guides
    add_flags(parser.add_argument_group("painting"), settings_class, only=painting)
    add_flags(parser.add_argument_group("guides"), GuideSettings)
    add_flags(parser.add_argument_group("dataset"), DatasetSettings)
    add_flags(parser.add_argument_group("manifests"), ManifestOptions)
    add_flags(parser.add_argument_group("running (may change when a job resumes)"), RunOptions)
    return parser


def run_job(job: Callable[..., "Status"], args: argparse.Namespace) -> int:
    start = time.monotonic()
    handlers = {number: signal.signal(number, _stop) for number in _STOP_SIGNALS}
    try:
        status = job(args.inputs, args.output, config=args.config, **given(args))
    except (KeyboardInterrupt, JobError) as error:
        cause = printable(str(error)) if isinstance(error, JobError) else "interrupted"
        print(
            f"impasto: {cause}. Finished work is kept; run the same command again to resume.", file=sys.stderr
        )
        return 1
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    print(f"Done in {duration(time.monotonic() - start)}: ", end="")
    print_outcomes(status)
    _print_next_steps(status, shlex.quote(args.output or status.url))
    return 0 if status.complete and status.painted else 1


def _stop(*_: object) -> None:
    """Stops on Ctrl-C or a scheduler's SIGTERM. A second signal must not cut the clean-up short."""
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


def _print_next_steps(status: "Status", dataset: str) -> None:
    if status.failed:
        print("Once their cause is gone, --retry-failed tries the failed inputs again.")
    if status.example_key:
        print("Next:")
        print(printable(f"  impasto inspect {dataset}"))
        print(printable(f"  impasto export {dataset} {status.example_key} -o painting.gif"))
    elif any(reason.kind == "no face" for reason in status.reasons):
        print("The dataset is empty. To paint images without a face, use --no-face paint and a new output.")
    else:
        print("The dataset is empty.")
