"""impasto status"""

import argparse
import dataclasses
import json

from .printing import describe_running, plural, print_outcomes


def add_parser(subparsers: argparse._SubParsersAction) -> None:
    summary = "show a job's progress, rates and failures, while it runs too"
    parser = subparsers.add_parser("status", help=summary, description=summary.capitalize() + ".")
    parser.add_argument("dataset", metavar="DATASET")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from ..pipeline import read_status

    status = read_status(args.dataset)
    if args.json:
        print(json.dumps({"complete": status.complete, "total": status.total, **dataclasses.asdict(status)}))
        return 0
    if status.running:
        print(describe_running(status.running))
    elif status.complete:
        print("Complete")
    elif status.damaged_shards:
        print(f"{plural(status.damaged_shards, 'shard')} damaged; run its command again to repair")
    else:
        shards = plural(status.unfinished_shards, "shard")
        print(f"Stopped with {shards} unfinished; run its command again to resume")
    done = status.total - status.remaining
    waiting = f", {status.staged:,} of them waiting for their shard" if status.staged else ""
    print(f"{done:,} of {status.total:,} done ({100 * done // max(1, status.total)}%){waiting}")
    print_outcomes(status)
    if total := sum(status.seconds.values()):
        steps = ", ".join(f"{step} {seconds:.2f}" for step, seconds in status.seconds.items())
        print(f"{total:.2f} s a sample on a worker: {steps}")
    return 0
