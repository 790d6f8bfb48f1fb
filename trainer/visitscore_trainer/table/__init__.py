"""The one table reader."""

from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

import polars as pl

from visitscore_contracts.values import fold_name
from visitscore_trainer.errors import DataError, did_you_mean


@dataclass(frozen=True)
class Table:
    source: str
    """The file's name, for messages."""
    frame: pl.DataFrame
    """Every cell as text, or null where it is empty."""
    lines: pl.Series
    """Each row's number in the file, as a spreadsheet would show it."""

    def column(self, name: str) -> str:
        """The table's own spelling of a column's name."""
        for column in self.frame.columns:
            if fold_name(column) == fold_name(name):
                return column
        hint = did_you_mean(name, self.frame.columns)
        raise DataError(f'{self.source} has no column "{name}"{hint}')

    def columns(self, patterns: Iterable[str]) -> list[str]:
        """The columns that the names or shell patterns match. Each must match something."""
        found = []
        for pattern in patterns:
            folded = fold_name(pattern)
            matches = [c for c in self.frame.columns if fnmatchcase(fold_name(c), folded)]
            found += matches or [self.column(pattern)]
        return list(dict.fromkeys(found))

    def take(self, rows: Iterable[int]) -> "Table":
        positions = pl.Series(rows, dtype=pl.Int64)
        return Table(self.source, self.frame[positions], self.lines[positions])


def read_table(path: Path) -> Table:
    try:
        frame = pl.read_csv(path, infer_schema=False)
    except (OSError, pl.exceptions.PolarsError) as error:
        raise DataError(f"cannot read {path}: {error}") from error
    return Table(path.name, frame, pl.int_range(2, frame.height + 2, eager=True))
