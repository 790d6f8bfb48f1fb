"""The visits that one model learns from: which rows, whose they are, and in what order."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from visitscore_contracts.kinds import Kind
from visitscore_contracts.manifest import KeyColumns
from visitscore_contracts.values import Value, as_category, fold_name
from visitscore_contracts.visit import PastVisit, Visit, instant
from visitscore_trainer.errors import DataError
from visitscore_trainer.settings import FieldSettings
from visitscore_trainer.study import Study
from visitscore_trainer.table import Table, read_table


@dataclass(frozen=True)
class Cohort:
    table: Table
    keys: KeyColumns
    facts: Mapping[str, FieldSettings]
    """The study's `[fields]`, by the table's spelling of each name."""
    remarks: Sequence[str] = ()
    """What was done to the file on the way here, for the person who trains."""

    def __len__(self) -> int:
        return self.table.frame.height

    def values(self, column: str) -> list[str | None]:
        values: list[str | None] = self.table.frame[self.table.column(column)].to_list()
        return values

    @cached_property
    def patients(self) -> NDArray[np.intp]:
        """A number from 0 for each row's patient."""
        if self.keys.patient is None:
            return np.arange(len(self))
        return np.unique(np.array(self.values(self.keys.patient), str), return_inverse=True)[1]

    @cached_property
    def earlier(self) -> list[list[int]]:
        """For each row, the rows of the same patient's earlier visits, oldest first."""
        order = list(range(len(self)))
        if self.keys.time:
            times = [instant(time or 0) for time in self.values(self.keys.time)]
            order.sort(key=times.__getitem__)
        so_far: dict[int, list[int]] = defaultdict(list)
        earlier: list[list[int]] = [[] for _ in order]
        for row in order:
            earlier[row] = so_far[self.patients[row]].copy()
            so_far[self.patients[row]].append(row)
        return earlier

    @cached_property
    def visit_numbers(self) -> NDArray[np.intp]:
        """1 for each patient's first visit, 2 for the second, and so on."""
        return np.array([len(rows) + 1 for rows in self.earlier], dtype=np.intp)

    def has(self, column: str) -> bool:
        return fold_name(column) in map(fold_name, self.table.frame.columns)

    def visits(
        self, columns: Iterable[str], rows: Iterable[int], *, history: bool = False
    ) -> list[Visit]:
        """Some rows as a caller would post them, with those of `columns` that the table has."""
        cells = {name: self.values(name) for name in columns if self.has(name)}

        def observed(row: int) -> dict[str, Value]:
            return {name: values[row] for name, values in cells.items()}

        def previous(row: int) -> list[PastVisit]:
            return [PastVisit(observations=observed(past)) for past in self.earlier[row]]

        return [
            Visit(observations=observed(row), previous=previous(row) if history else [])
            for row in map(int, rows)
        ]

    def where(self, row: int) -> str:
        """A row's place in its file, for messages."""
        return f"{self.table.source}, row {self.table.lines[int(row)]}"


def load_cohort(study: Study, kind: Kind) -> Cohort:
    data = study.data(kind)
    table = read_table(data.file)
    present = {fold_name(column): column for column in table.frame.columns}
    conditions = [*data.where.items()]
    conditions += [c for c in study.models[kind].applies_to.items() if fold_name(c[0]) in present]
    for name, allowed in conditions:
        values = table.frame[table.column(name)]
        table = table.take([i for i, value in enumerate(values) if as_category(value) in allowed])
        if table.frame.is_empty():
            raise DataError(f"{table.source} has no row whose {name} is {' or '.join(allowed)}")
    keys = {"patient": data.patient, "visit": data.visit, "time": data.time}
    facts = study.settings.fields
    return Cohort(
        table,
        KeyColumns(**{key: table.column(name) for key, name in keys.items() if name}),
        {present[fold_name(name)]: facts[name] for name in facts if fold_name(name) in present},
    )
