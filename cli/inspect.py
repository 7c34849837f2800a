"""impasto inspect: browse a dataset and play its stroke orders in a web page."""

import argparse
import contextlib
from typing import Any


def add_parser(subparsers: Any) -> None:
    summary = "browse a dataset and play its stroke orders in a web page"
    parser = subparsers.add_parser("inspect", help=summary, description=f"{summary.capitalize()}.")
    parser.add_argument("dataset", metavar="DATASET", help="a folder or URL; its job may still be running")
    parser.add_argument("other", metavar="OTHER", nargs="?", help="a second dataset to show beside it")
    parser.add_argument(
        "--port", type=int, metavar="N", help="on localhost (default: 8765, or any free port)"
    )
    parser.add_argument("--flags", metavar="FILE", help="where flags are kept (default: DATASET/flagged.txt)")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from ..inspector.server import create_app, create_server, listen

    app = create_app([args.dataset, args.other] if args.other else [args.dataset], args.flags)
    with listen(args.port) as listener, contextlib.suppress(KeyboardInterrupt):
        port = listener.getsockname()[1]
        print(f"Inspector at http://127.0.0.1:{port}/ (Ctrl-C stops it)")
        print(f"From another computer, first run: ssh -L {port}:127.0.0.1:{port} THIS_HOST", flush=True)
        create_server(app).run([listener])
    return 0
