"""The command line of a benchmark that has several parts."""

from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path

from benchmarks.harness.processes import scratch_folder


def run_parts(description: str | None, **parts: Callable[[Path], None]) -> None:
    """Calls each part that the command line names with an empty folder."""
    parser = ArgumentParser(description=description)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    for name in parser.parse_args().only:
        with scratch_folder() as folder:
            parts[name](folder)
