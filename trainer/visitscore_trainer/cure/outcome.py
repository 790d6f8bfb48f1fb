"""Reading who was cured, and accounting for the rows that do not say."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from visitscore_contracts.values import YES_NO
from visitscore_trainer.cohort import Cohort
from visitscore_trainer.columns import SEVERAL, Column
from visitscore_trainer.cure.settings import CureSettings
from visitscore_trainer.errors import DataError

_LISTED = 8


@dataclass(frozen=True)
class Outcome:
    column: str
    known: NDArray[np.bool_]
    cured: NDArray[np.bool_]
    """Both have an entry for every row of the cohort."""
    remarks: Sequence[str]

    @classmethod
    def read(cls, cohort: Cohort, settings: CureSettings) -> Self:
        column = Column.read(cohort.table, cohort.table.column(settings.outcome))
        place = f'{cohort.table.source}: the outcome "{column.name}"'
        if not column.levels:
            raise DataError(f"{place} is blank in every row")
        cured = _rows_with(column, settings.cured)
        if not cured.any():
            raise DataError(
                f"{place} is never {_listing(settings.cured, 'or')}; it holds "
                f"{_listing(column.levels)}. Set `cured` to the value that means cured"
            )
        known = column.codes >= 0
        if settings.not_cured:
            known = cured | _rows_with(column, settings.not_cured)
        elif len(column.levels) > 2 and column.mostly_numbers:
            column.refuse_words("list the values that mean not cured in `not_cured`")
        if not (known & ~cured).any():
            raise DataError(f"{place} has one value: everyone was cured, so nothing can be learnt")
        for side, rows in (("cured", cured), ("not cured", known & ~cured)):
            if (patients := len(np.unique(cohort.patients[rows]))) < SEVERAL:
                raise DataError(
                    f"{place} is {side} for only {patients} of the patients; "
                    f"at least {SEVERAL} of each outcome are needed"
                )
        remarks = []
        others = [column.levels[code] for code in np.unique(column.codes[known & ~cured])]
        if len({YES_NO.get(level, level) for level in others}) > 1 and not settings.not_cured:
            remarks.append(
                f'{len(others)} values of "{column.name}" all count as not cured: '
                f'{_listing(others)}. If one means "not known", list the others in `not_cured`.'
            )
        return cls(column.name, known, cured, remarks)


def _rows_with(column: Column, values: Sequence[str]) -> NDArray[np.bool_]:
    """True, "yes" and "y" are one value."""
    wanted = {YES_NO.get(value, value) for value in values}
    matches = [YES_NO.get(level, level) in wanted for level in column.levels]
    return np.array([*matches, False])[column.codes]


def _listing(values: Iterable[str], last: str = "and") -> str:
    quoted = [f'"{value[:40]}"' for value in values]
    if len(quoted) > _LISTED:
        quoted[_LISTED:] = [f"{len(quoted) - _LISTED:,} more"]
    return f" {last} ".join(filter(None, [", ".join(quoted[:-1]), quoted[-1]]))
