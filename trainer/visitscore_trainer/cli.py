"""The `visitscore` command: its options, and which module runs each subcommand."""

import sys
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from visitscore_contracts.errors import VisitscoreError
from visitscore_contracts.kinds import KINDS

NEEDS_EXTRA = """visitscore needs the trainer extra: the plain install is the service alone.
In a clone of the project, run: pip install ".[trainer]"
"""


def main(arguments: Sequence[str] | None = None) -> int:
    """Subcommand NAME is `commands.NAME.run(**options)`, which returns the exit status."""
    if not all(map(find_spec, ("sklearn", "polars", "onnx", "gensim"))):
        sys.stderr.write(NEEDS_EXTRA)
        return 1
    parser = build_parser()
    options = vars(parser.parse_args(arguments))
    if options.get("force") and not (options["reason"] or "").strip():
        parser.error("--force needs --reason TEXT, which goes on the record")
    # Imported only now, so that --help and usage errors answer at once.
    command = import_module(f"visitscore_trainer.commands.{options.pop('command')}")
    try:
        status: int = command.run(**options)
    except VisitscoreError as error:
        print(f"visitscore: {error}", file=sys.stderr)
        return 1
    except OSError as error:
        print(f"visitscore: {error.filename or 'failed'}: {error.strerror}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return status


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(prog="visitscore", description="Train, promote and use visit models.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, does: str, *shared: str) -> ArgumentParser:
        added = commands.add_parser(name, help=does, description=does)
        if "study file" in shared:
            added.add_argument("study_file", type=Path, metavar="STUDY.toml", help="the study file")
            added.add_argument("--seed", type=_seed, default=0, metavar="N", help="default: 0")
        if "study" in shared:
            added.add_argument("study", metavar="STUDY", help="the study's name")
        if "only" in shared:
            added.add_argument("--only", choices=KINDS, help="one kind of model")
        if "alias" in shared:
            added.add_argument("--alias", default="champion", help="default: champion")
        return added

    demo = command("demo", "Simulate a clinic, then train, promote and serve its models")
    demo.add_argument("--port", type=int, default=8000, metavar="N", help="default: 8000")

    train = command("train", "Fit, evaluate and register a study's models", "study file", "only")
    train.add_argument("--no-report", action="store_true", help="skip the HTML report")

    promote = command(
        "promote", "Make each candidate that passes the gate champion", "study", "only"
    )
    promote.add_argument("--dry-run", action="store_true", help="only print the checks")
    promote.add_argument("--force", action="store_true", help="promote despite failed checks")
    promote.add_argument("--reason", metavar="TEXT", help="why, for the record")

    rollback = command("rollback", "Undo the last promotion", "study", "only")
    rollback.add_argument("--reason", metavar="TEXT", help="why, for the record")

    command("status", "Show a study's versions, aliases, metrics and promotions", "study")

    export = command("export", "Write a study's packages to a folder", "study", "alias")
    export.add_argument("folder", type=Path, metavar="DIR", help="for visitscore-serve --models")

    return parser


def _seed(text: str) -> int:
    if not (text.isdecimal() and int(text) < 2**31):
        raise ArgumentTypeError("must be a whole number from 0 to 2147483647")
    return int(text)
