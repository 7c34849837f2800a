"""impasto export: write samples as pictures, time-lapses, vectors, players or painting files."""

import argparse
import os
import sys
from typing import Any

from ..errors import UsageError
from .printing import printable

KEY_FIELD = "{key}"


def add_parser(subparsers: Any) -> None:
    summary = "write a sample as PNG, GIF, MP4, SVG, HTML or JSON"
    parser = subparsers.add_parser("export", help=summary, description=f"W{summary[1:]}.")
    add = parser.add_argument
    add("dataset", metavar="DATASET")
    # Not nargs="?", with which argparse refuses a KEY that comes after a flag.
    add("key", metavar="[KEY]", help="a sample's key, or the name of its source file").required = False
    add("--all", action="store_true", help="export every sample, a file each")
    add(
        "-o",
        "--output",
        required=True,
        metavar="FILE",
        help=f"ends in .png, .gif, .mp4, .svg, .html or .json; {KEY_FIELD} in it stands for the sample's key",
    )
    add("--format", help="take FILE as a folder, and write KEY.FORMAT in it")
    add("--step", metavar="K", help="stop after K strokes, or after a share such as 25%%")
    add("--size", type=int, metavar="PIXELS", help="paint anew with this longer side (default: as stored)")
    add(
        "--strip",
        nargs="?",
        const="10%,25%,50%,100%",
        metavar="STEPS",
        help="a PNG of these stages in a row, then the target (default: 10%%,25%%,50%%,100%%)",
    )
    add("--seconds", type=float, metavar="S", help="how long a time-lapse or an SVG plays (default: 6)")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    if args.all == (args.key is not None):
        raise UsageError("give either a KEY or --all")

    from tqdm import tqdm

    from ..inspector.export import ExportOptions, export, format_of, parse_step
    from ..inspector.lookup import find_key
    from ..shards import DamagedError, Dataset, Store

    pattern = _pattern(args.output, args.format, args.all)
    strip = None if args.strip is None else args.strip.split(",")
    options = ExportOptions(step=args.step, size=args.size, strip=strip, seconds=args.seconds)
    options.check(format_of(pattern))
    dataset = Dataset(Store(args.dataset))
    keys = dataset.keys if args.all else [find_key(dataset, args.key)]
    if args.all and keys:  # a step that the shortest sample lacks is refused before any file is written
        fewest = min(filter(None, dataset.rows["num_strokes"].to_pylist()))
        for step in strip or [args.step or "0"]:
            parse_step(step, fewest)

    problems = list(dataset.unreadable.values()) if args.all else []
    written = []
    for key in tqdm(keys, unit="file", leave=False, disable=None if args.all else True):
        try:
            export(dataset, key, pattern.replace(KEY_FIELD, key), options)
            written.append(key)
        except DamagedError as error:
            problems.append(str(error))
    for problem in dict.fromkeys(problems):
        print(f"impasto: {printable(problem)}", file=sys.stderr)
    if args.all:
        print(f"Wrote {len(written):,} of {len(keys):,} samples as {pattern}")
    elif written:
        print(f"Wrote {pattern.replace(KEY_FIELD, keys[0])}")
    return 1 if problems or not written else 0


def _pattern(output: str, format: str | None, many: bool) -> str:
    """The output's path, with a place for the key if there are many."""
    stem, extension = os.path.splitext(output)
    format = format and format.lower().removeprefix(".")
    if format and extension.lower() != f".{format}":
        return f"{output.rstrip('/')}/{KEY_FIELD}.{format}"
    if not extension:
        raise UsageError(f"give {output} an extension such as .png, or --format to write into it as a folder")
    return f"{stem}-{KEY_FIELD}{extension}" if many and KEY_FIELD not in output else output
