"""The `impasto` command."""

import argparse
import io
import os
import signal
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from ..errors import UsageError
from . import (
    analyze,
    assist,
    download,
    evaluate,
    export,
    generate,
    guides,
    inspect,
    report,
    sketch_paint,
    status,
    studio,
    train,
    verify,
)
from .printing import printable

COMMANDS = (
    generate,
    sketch_paint,
    guides,
    status,
    verify,
    inspect,
    export,
    report,
    train,
    evaluate,
    assist,
    studio,
    analyze,
    download,
)


class _Parser(argparse.ArgumentParser):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        # A script that abbreviates a flag would break when another flag is added.
        super().__init__(*arguments, allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see '{self.prog} --help')")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"impasto {version('impasto')}")
        parser.exit()


def main(argv: Sequence[str] | None = None) -> int:
    parser = _Parser(
        prog="impasto", description="Turn portrait paintings into human-like, ordered brush strokes."
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in COMMANDS:
        command.add_parser(subparsers)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a summary names files, in whatever locale
    try:
        args = parser.parse_args(argv)
        return args.run(args)
    except UsageError as error:
        print(f"impasto: {printable(str(error))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:  # as in `impasto status DATASET | head -1`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        print(f"impasto: {printable(str(error))}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
