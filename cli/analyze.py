"""impasto analyze: how recorded paintings were painted, beside a dataset if one is given."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from ..errors import UsageError
from .printing import plural, printable

FORMATS = ("png", "svg", "pdf")


def add_parser(subparsers: Any) -> None:
    summary = "plot the trajectories, sizes, pressures, lengths and hues of recorded strokes"
    parser = subparsers.add_parser("analyze", help=summary, description=f"P{summary[1:]}.")
    add = parser.add_argument
    add("paintings", nargs="+", metavar="PAINTING.json", help="painted with a tablet in `impasto studio`")
    add("-o", "--output", metavar="FILE", help="a .png, .svg or .pdf (default: a new analysis.png)")
    add("--dataset", metavar="DATASET", help="lay this dataset's curves over the recordings'")
    add("--json", action="store_true", help="print the curves as one JSON object")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    output = Path(args.output) if args.output else _unused_name()
    if (format := output.suffix.lower()[1:]) not in FORMATS:
        raise UsageError(f"{output} must end in .{', .'.join(FORMATS)}")

    from ..copilot.files import write_file
    from ..copilot.habit_figure import draw_habits
    from ..copilot.habits import Habits, Recording, dataset_habits

    def say(line: str) -> None:
        print(printable(line), file=sys.stderr if args.json else sys.stdout)

    loaded = [Recording.load(path) for path in args.paintings]
    dataset = dataset_habits(args.dataset) if args.dataset else None
    for each in loaded:
        outcome = f"{plural(len(each.paths), 'stroke')} measured" if each.paths else "dropped"
        say(f"{each.name}: {'; '.join([outcome, *each.notes])}")
    kept = [each for each in loaded if each.paths]
    if not kept and not dataset:
        print("impasto: no recording has pen pressure, so there is nothing to draw", file=sys.stderr)
        return 1
    write_file(output, draw_habits(kept, dataset, format))
    say(f"Wrote {output}")
    if args.json:
        curves = {
            "recordings": Habits.joined([each.habits for each in kept]) if kept else None,
            "dataset": dataset,
        }
        result = {name: habits and habits.summary() for name, habits in curves.items()}
        print(json.dumps(result | {"dropped": [each.name for each in loaded if not each.paths]}))
    return 0


def _unused_name() -> Path:
    path, number = Path("analysis.png"), 1
    while path.exists():
        path = Path(f"analysis-{(number := number + 1)}.png")
    return path
