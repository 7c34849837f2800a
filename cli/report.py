"""impasto report: one HTML page on a dataset's counts, quality, order and timings."""

import argparse
from typing import Any

from ..errors import UsageError


def add_parser(subparsers: Any) -> None:
    summary = "write one HTML page on a dataset's counts, quality and timings"
    parser = subparsers.add_parser("report", help=summary, description=f"W{summary[1:]}.")
    parser.add_argument("dataset", metavar="DATASET")
    parser.add_argument(
        "-o", "--output", default="report.html", metavar="FILE.html", help="default: report.html"
    )
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    if not args.output.lower().endswith((".html", ".htm")):
        raise UsageError(f"the report is an HTML file, so {args.output} must end in .html")

    from ..inspector.export import write_output
    from ..inspector.report import report_page
    from ..shards import Dataset, Store

    write_output(args.output, report_page(Dataset(Store(args.dataset))).encode())
    print(f"Wrote {args.output}")
    return 0
