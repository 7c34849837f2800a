"""impasto assist: one of the copilot's four workflows, on a painting file."""

import argparse
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..copilot.settings import COUNT, AssistSettings
from ..errors import UsageError
from ..pipeline.options import build
from .flags import add_flags, given
from .printing import plural, printable

if TYPE_CHECKING:
    from ..renderer.painting import Painting

WORKFLOWS = {  # each one's summary and settings
    "optimize": ("refit the whole history toward the target", ["strength"]),
    "complete": ("add the model's next strokes", ["count", "refresh", "temperature"]),
    "inpaint": ("fill a lasso with a region's strokes", ["count"]),
    "brush": ("refine the last stroke", ["strength"]),
}


def add_parser(subparsers: Any) -> None:
    summary = "optimize, complete, inpaint or refine a painting with the trained models"
    parser = subparsers.add_parser("assist", help=summary, description=f"O{summary[1:]}.")
    workflows = parser.add_subparsers(title="workflows", dest="workflow", metavar="WORKFLOW", required=True)
    for name, (summary, settings) in WORKFLOWS.items():
        parser = workflows.add_parser(name, help=summary, description=f"{summary.capitalize()}.")
        # So that a lasso that starts left of the canvas is not taken for a flag, as from Python 3.13 on.
        parser._negative_number_matcher = re.compile(r"-\.?\d")
        add = parser.add_argument
        add("painting", metavar="PAINTING.json")
        add("-o", "--output", required=True, metavar="OUT.json", help="the painting file to write")
        add_sources(parser)
        add(
            "--lasso",
            required=name == "inpaint",
            metavar="X,Y,X,Y,...",
            help="a polygon in canvas units, where the longer side is 1; no pixel outside it changes",
        )
        if name == "inpaint":
            add("--label", required=True, metavar="NAME", help="the region to paint, such as hair or face")
        add("--picture", metavar="FILE", help="also write a .png of the result, or a .gif or .mp4 time-lapse")
        add_flags(parser, AssistSettings, [*settings, "seed", "device"])
        parser.set_defaults(run=run)


def add_sources(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--models", metavar="MODELS", help="the folder that `impasto train` wrote")
    parser.add_argument("--reference", metavar="IMAGE", help="a picture to stand in for the predicted target")


def run(args: argparse.Namespace) -> int:
    settings = build(AssistSettings, given(args))
    if Path(args.output).suffix.lower() != ".json":
        raise UsageError(f"-o is a painting file and must end in .json; --picture writes {args.output}")

    from ..copilot.files import export_picture, picture_format, save_painting
    from ..copilot.workflows import Copilot
    from ..renderer.painting import Painting

    painting = Painting.load(args.painting)
    _check_output(Path(args.output).expanduser())
    if args.picture:
        picture_format(args.picture)
        if args.reference and Path(args.picture).resolve() == Path(args.reference).resolve():
            raise UsageError("--picture would replace the reference; choose another name")
    copilot = Copilot(args.models, args.reference, settings.device)
    if args.workflow == "inpaint":
        result = copilot.inpaint(painting, args.lasso, args.label, settings.count, settings.seed)
    elif args.workflow == "complete":
        options = {name: getattr(settings, name) for name in ("refresh", "temperature", "seed")}
        result = copilot.complete(painting, settings.count or COUNT, lasso=args.lasso, **options)
    else:
        result = getattr(copilot, args.workflow)(painting, settings.strength, args.lasso)
    save_painting(result, args.output)
    if args.picture:
        export_picture(result, args.picture)
    print(printable(f"{_outcome(painting, result, args.lasso is not None)}. Wrote {args.output}"))
    return 0


def _check_output(path: Path) -> None:
    """Only a painting, or an empty file, is replaced."""
    from ..renderer.painting import Painting

    try:
        if path.is_dir() or (path.is_file() and path.stat().st_size):
            Painting.load(path)
    except UsageError:
        raise UsageError(f"{path} exists and is not a painting; choose another name") from None


def _outcome(before: "Painting", after: "Painting", lasso: bool) -> str:
    if added := len(after.strokes) - len(before.strokes):
        return f"Added {plural(added, 'stroke')}"
    if changed := sum(old is not new for old, new in zip(before.history, after.history, strict=True)):
        return f"Refitted {changed:,} of {plural(len(after.strokes), 'stroke')}"
    where = " that lies wholly inside the lasso" if lasso else ""
    return f"Changed nothing: no stroke{where} could come closer to the target at this strength"
