"""impasto train: one of PaintCopilot's three models, from a dataset."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

from ..errors import UsageError
from ..pipeline.options import build
from ..training.settings import MODELS, TrainSettings
from .flags import add_flags, given

_EXTRA = ("accelerate", "diffusers", "lpips", "tensorboardX", "webdataset")


def add_parser(subparsers: Any) -> None:
    summary = "train the target, stroke or region model on a dataset, or resume it"
    parser = subparsers.add_parser("train", help=summary, description=f"T{summary[1:]}.")
    parser.add_argument("model", choices=MODELS, metavar="|".join(MODELS))
    parser.add_argument("dataset", metavar="DATASET")
    parser.add_argument("-o", "--output", required=True, metavar="MODELS", help="folder for the models")
    add_flags(parser, TrainSettings)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    settings = build(TrainSettings, given(args))
    with training_errors():
        from ..training import train

        train(args.model, args.dataset, args.output, settings)
    return 0


@contextmanager
def training_errors() -> Iterator[None]:
    """Says in one line that the extra is not installed, or that the dataset is damaged."""
    if missing := [name for name in _EXTRA if not find_spec(name)]:
        raise UsageError(f"{missing[0]} is missing: install Impasto with its [train] extra")
    from ..shards import DamagedError

    try:
        yield
    except DamagedError as error:
        # From a loader's worker, the message is a whole traceback.
        cause = str(error).strip().splitlines()[-1].rpartition("DamagedError: ")[2]
        raise OSError(f"{cause}. Run `impasto verify`.") from error
