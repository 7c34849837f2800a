"""impasto evaluate: the trained models beside their baselines and the paper's figures."""

import argparse
import json
import os
import sys
from typing import Any

from ..pipeline.options import build
from ..training.settings import EvaluateSettings
from .flags import add_flags, given
from .printing import plural, printable
from .train import training_errors

_SCALE = "The paper's figures are on other data and at another scale (3,000 paintings, 8 GPUs)."


def add_parser(subparsers: Any) -> None:
    summary = "measure trained models against their baselines on held-out portraits"
    parser = subparsers.add_parser("evaluate", help=summary, description=f"M{summary[1:]}.")
    parser.add_argument("models", metavar="MODELS")
    parser.add_argument("dataset", metavar="DATASET")
    parser.add_argument("--json", action="store_true", help="print one JSON object instead of tables")
    parser.add_argument("-o", "--output", metavar="FOLDER", help="for the plots (default: MODELS/evaluation)")
    add_flags(parser, EvaluateSettings)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    settings = build(EvaluateSettings, given(args))
    output = args.output or os.path.join(args.models, "evaluation")
    with training_errors():
        from ..training import evaluate

        results = evaluate(args.models, args.dataset, settings, output)
    if args.json:
        print(json.dumps(results, allow_nan=False))
        if any(result and not result["held_out"] for result in results.values()):
            print("Nothing was held out: figures are on training data", file=sys.stderr)
        return 0
    for name, print_result in (("target", _target), ("stroke", _stroke), ("region", _region)):
        if settings.only not in (None, name):
            continue
        if (result := results[name]) is None:
            print(
                printable(f"{name}: not trained; run `impasto train {name} {args.dataset} -o {args.models}`")
            )
        else:
            print(f"{name}: {_scope(result)}")
            print_result(result)
        print()
    print(f"{_SCALE}\nPlots and roll-outs are in {printable(output)}")
    return 0


def _scope(result: dict[str, Any]) -> str:
    training, splits = result["training"], printable(", ".join(result["splits"]))
    if result["held_out"]:
        data = f"{plural(result['portraits'], 'held-out portrait')} ({splits})"
    else:
        data = f"{plural(result['portraits'], 'portrait')}, none held out: figures are on training data"
    unfinished = f" of {training['steps']:,}" if training["step"] < training["steps"] else ""
    return f"{data}; after {plural(training['step'], 'step')}{unfinished}"


def _target(result: dict[str, Any]) -> None:
    from ..training.measures import compared

    rows = compared("target", result) | {"paper": result["paper"]}
    for stage, share in enumerate(result["stages"]):
        rows[f"model at {share:.0%}"] = {name: values[stage] for name, values in result["by_stage"].items()}
    _table(["PSNR", "SSIM", "LPIPS"], {k: [v["psnr"], v["ssim"], v["lpips"]] for k, v in rows.items()})
    if result["lpips_unavailable"]:
        print(f"  LPIPS is unavailable: {result['lpips_unavailable']}")


def _stroke(result: dict[str, Any]) -> None:
    from ..training.measures import compared

    rows = compared("stroke", result)
    cells = {name: [row["l1"], *row["by_dimension"].values()] for name, row in rows.items()}
    _table(["L1", *result["by_dimension"]], cells | {"paper": [result["paper"]["l1"]]})
    _table([f"{share:.0%}" for share in result["progress"]], {k: v["by_progress"] for k, v in rows.items()})


def _region(result: dict[str, Any]) -> None:
    columns = ("l1", "mean_sequence", "diversity", "data_diversity", "sequences")
    rows = {"model": [result["l1"], result["baselines"]["mean_sequence"]["l1"], result["diversity"]]}
    rows["paper"] = [result["paper"]["l1"], "", "{}-{}".format(*result["paper"]["diversity"])]
    rows |= {label: [row[name] for name in columns] for label, row in result["by_label"].items()}
    _table(["L1", "mean sequence", "diversity", "of the data", "sequences"], rows)


def _table(header: list[str], rows: dict[str, list[Any]]) -> None:
    for name, cells in {"": header, **rows}.items():
        texts = [
            "n/a" if cell is None else f"{cell:.3f}" if isinstance(cell, float) else cell for cell in cells
        ]
        line = "".join(
            f"{text:>{max(8, len(title) + 4)}}" for text, title in zip(texts, header, strict=False)
        )
        print(f"  {printable(name).replace('_', ' '):<18}{line}")
