"""impasto verify"""

import argparse
import sys

from ..errors import UsageError
from .printing import plural, printable

_MOST_LINES = 100


def add_parser(subparsers: argparse._SubParsersAction) -> None:
    summary = "check a dataset's checksums and members, and replay some of its strokes"
    parser = subparsers.add_parser("verify", help=summary, description=summary.capitalize() + ".")
    parser.add_argument("dataset", metavar="DATASET")
    parser.add_argument("--replay", type=int, default=16, metavar="N", help="samples to replay (default: 16)")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    from ..pipeline import read_status
    from ..pipeline.output import mark_damaged
    from ..shards import Store, verify

    if args.replay < 0:
        raise UsageError(f"--replay must be 0 or more, not {args.replay}")
    store = Store(args.dataset)
    with tqdm(desc="Verifying", unit=" shards", leave=False, disable=not sys.stderr.isatty()) as bar:

        def advance(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        result = verify(store, args.replay, advance)
    for damage in result.damage[:_MOST_LINES]:
        print(printable(str(damage)))
    if len(result.damage) > _MOST_LINES:
        print(f"and {len(result.damage) - _MOST_LINES:,} more")
    checked = (
        f"{plural(result.shards, 'shard')}, {plural(result.samples, 'sample')}, {result.replayed:,} replayed"
    )
    if result.damage:
        print(f"Damaged: {plural(len({damage.file for damage in result.damage}), 'file')} ({checked})")
        mark_damaged(store, {damage.shard for damage in result.damage if damage.shard is not None})
        print("Run the command that made the dataset again to repair it.")
        return 1
    print(f"Sound: {checked}")
    if unfinished := read_status(store).unfinished_shards:
        print(f"Incomplete: {plural(unfinished, 'shard')} still to be written")
    return 1 if unfinished else 0
