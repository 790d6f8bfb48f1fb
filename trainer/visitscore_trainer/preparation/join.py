"""Adding another file's columns to the visits. No row is multiplied, and none sees ahead."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from visitscore_contracts.latest import DEFAULT_MAX_AGE, Results, seconds
from visitscore_contracts.manifest import KeyColumns
from visitscore_contracts.values import as_category, as_number, fold_name, is_blank
from visitscore_trainer.errors import DataError, StudyError
from visitscore_trainer.preparation.conflicts import Conflicts
from visitscore_trainer.preparation.files import check_comparable, matching_rows, with_regular_keys
from visitscore_trainer.preparation.merge import day_of
from visitscore_trainer.preparation.order import visit_name
from visitscore_trainer.preparation.settings import DataSettings, JoinSettings
from visitscore_trainer.table import Table, read_table
from visitscore_trainer.table.dates import instants

# How a hospital's exports are written is usually the same in all of them.
_SHARED_OPTIONS = {"encoding", "decimal", "date_format"}


@dataclass(frozen=True)
class _Side:
    table: Table
    keys: KeyColumns

    def cells(self, key: str) -> list[str | None]:
        return self.table.cells(getattr(self.keys, key))


@dataclass(frozen=True)
class _Measure:
    """A column of a wide table, or a test of a long one."""

    cells: Sequence[str | None]
    rows: Sequence[int]
    """Those of `cells` that hold one of its values."""


def joined(
    table: Table,
    keys: KeyColumns,
    join: JoinSettings,
    data: DataSettings,
    max_ages: Mapping[str, str],
    remarks: list[str],
) -> Table:
    """`max_ages` are by folded name."""
    visits = _Side(table, keys)
    other = _read(join, data, keys, remarks)
    source = other.table.source
    if set(visits.cells("patient")).isdisjoint(other.cells("patient")):
        raise DataError(
            f"{source} and {table.source} have no {keys.patient} in common; "
            "has one of them lost its leading zeros?"
        )
    measures = _named(
        _tests(other.table, join) if join.test else _columns(other, join), join, other, table
    )
    prefers_time = bool(join.test or join.time) and not (join.visit and not join.time)
    if other.keys.time and (prefers_time or not other.keys.visit):
        how, conflicts = "time", Conflicts(other.table, data.conflicts)
        columns = _by_time(visits, other, measures, conflicts, data, max_ages)
    elif other.keys.visit:
        how, conflicts = "visit", Conflicts(other.table, data.conflicts)
        columns = _by_key(*_visit_keys(visits, other), measures, conflicts)
    else:
        how, conflicts = "patient", Conflicts(other.table, "stop")
        columns = _by_patient(visits, other, measures, conflicts, is_long=bool(join.test))
    gained = sum(map(any, zip(*columns.values(), strict=True)))
    if not gained:
        raise DataError(f"joining {source} by {how} gives no visit of {table.source} a value")
    remarks.append(
        f"Joined {len(columns):,} columns of {source} by {how}: "
        f"{gained:,} of {len(table):,} visits gained a value."
    )
    conflicts.report(remarks)
    return table.with_columns(columns)


def _read(join: JoinSettings, data: DataSettings, keys: KeyColumns, remarks: list[str]) -> _Side:
    join = join.model_copy(update=data.model_dump(include=_SHARED_OPTIONS - join.model_fields_set))
    ids = [join.patient or keys.patient, join.visit or keys.visit, join.test]
    table = read_table(join.file, join, verbatim=list(filter(None, ids)))
    table = table.take(matching_rows(table, list(join.where.items())))
    found: dict[str, str | None] = {"patient": table.column(join.patient or keys.patient or "")}
    for key in ("visit", "time"):
        stated, inherited = getattr(join, key), getattr(keys, key)
        if stated and not inherited:
            raise StudyError(f"to join {table.source} by {key}, [data] needs a {key} too")
        found[key] = table.column(stated) if stated else inherited and table.find(inherited)
    own = KeyColumns(**found)
    return _Side(with_regular_keys(table, own, join.date_format, remarks), own)


def _columns(other: _Side, join: JoinSettings) -> dict[str, _Measure]:
    keys = other.keys.model_dump().values()
    names = [name for name in other.table.columns(join.columns) if name not in keys]
    return {name: _Measure(other.table.values(name), range(len(other.table))) for name in names}


def _tests(table: Table, join: JoinSettings) -> dict[str, _Measure]:
    tests, cells = table.values(join.test or ""), table.values(join.value or "")
    names = {test: " ".join(test.split()) for test in set(tests) if test and not test.isspace()}
    # The same spelling of each test, in whatever order the rows come.
    spellings = {fold_name(name): name for name in sorted(names.values(), reverse=True)}
    names = {test: spellings[fold_name(name)] for test, name in names.items()}
    rows: dict[str, list[int]] = {name: [] for name in sorted(spellings.values())}
    for row, test in enumerate(tests):
        if test in names and not is_blank(cells[row]):
            rows[names[test]].append(row)
    wide = Table(table.source, pl.DataFrame(schema=dict.fromkeys(rows, pl.String)), pl.Series())
    measures = {name: _Measure(cells, rows[name]) for name in wide.columns(join.columns)}
    if unit := join.unit or table.find("unit") or table.find("units"):
        _check_units(table, table.values(unit), measures)
    return measures


def _check_units(table: Table, units: list[str | None], tests: Mapping[str, _Measure]) -> None:
    for name, test in tests.items():
        places = {units[row]: row for row in reversed(test.rows)}
        kinds = sorted(
            {as_category(u): row for u, row in places.items() if not is_blank(u)}.values()
        )
        if len(kinds) > 1:
            one, other = (f'"{units[row]}" (row {table.lines[row]})' for row in kinds[:2])
            raise DataError(
                f"{table.source} has {name} in {one} and in {other}; convert it to one unit, "
                "or leave it out with `columns` or `where`"
            )


def _named(
    measures: Mapping[str, _Measure], join: JoinSettings, other: _Side, visits: Table
) -> dict[str, _Measure]:
    renamed = {fold_name(old): new for old, new in join.rename.items()}
    if unknown := renamed.keys() - map(fold_name, measures):
        raise StudyError(
            f'rename has "{min(unknown)}", which is not taken from {other.table.source}'
        )
    named: dict[str, _Measure] = {}
    for old, measure in measures.items():
        name = renamed.get(fold_name(old), join.prefix + old)
        if visits.find(name) or fold_name(name) in map(fold_name, named):
            raise DataError(
                f'joining {other.table.source} would make a second column "{name}"; '
                "set `columns`, `prefix` or `rename` in its join"
            )
        named[name] = measure
    return named


def _settled(
    name: str, measure: _Measure, keys: Sequence[Hashable], conflicts: Conflicts
) -> dict[Hashable, str | None]:
    """The value for each key. Rows whose key is None have no place."""
    groups: dict[Hashable, list[int]] = defaultdict(list)
    cells = measure.cells
    blanks = {cell for cell in {cells[row] for row in measure.rows} if is_blank(cell)}
    for row in measure.rows:
        if keys[row] is not None and cells[row] not in blanks:
            groups[keys[row]].append(row)
    return {
        key: cells[rows[0]] if len(rows) == 1 else conflicts.settle(name, rows, cells)
        for key, rows in groups.items()
    }


def _by_key(
    wanted: Sequence[Hashable],
    offered: Sequence[Hashable],
    measures: Mapping[str, _Measure],
    conflicts: Conflicts,
) -> dict[str, list[str | None]]:
    return {
        name: list(map(_settled(name, measure, offered, conflicts).get, wanted))
        for name, measure in measures.items()
    }


def _by_patient(
    visits: _Side,
    other: _Side,
    measures: Mapping[str, _Measure],
    conflicts: Conflicts,
    *,
    is_long: bool,
) -> dict[str, list[str | None]]:
    advice = "set `time` or `visit` in its join, so that no visit takes a later value"
    if is_long:
        raise StudyError(f"{other.table.source} is a long table: {advice}")
    try:
        return _by_key(visits.cells("patient"), other.cells("patient"), measures, conflicts)
    except DataError as error:
        raise DataError(f"{error}, for one patient; {advice}") from None


def _visit_keys(visits: _Side, other: _Side) -> tuple[list[Hashable], list[Hashable]]:
    """A name that a patient has twice, such as "unscheduled", needs the day to match as well."""

    def names(side: _Side) -> list[tuple[str | None, str | None]]:
        return list(zip(side.cells("patient"), map(visit_name, side.cells("visit")), strict=True))

    counts = Counter(names(visits))

    def keys(side: _Side) -> list[Hashable]:
        days = map(day_of, side.cells("time"))
        return [
            name[1] and (name if counts[name] < 2 else None if day is None else (name, day))
            for name, day in zip(names(side), days, strict=True)
        ]

    return keys(visits), keys(other)


def _by_time(
    visits: _Side,
    other: _Side,
    measures: Mapping[str, _Measure],
    conflicts: Conflicts,
    data: DataSettings,
    max_ages: Mapping[str, str],
) -> dict[str, list[str | None]]:
    check_comparable(*((side.table, side.keys.time or "") for side in (visits, other)))
    unit = 1.0
    if as_number(next(filter(None, visits.cells("time")), None)) is not None:
        if data.time_unit is None:
            raise StudyError(
                f'{visits.keys.time} holds numbers, so set time_unit, such as "days", to tell '
                f"how old a result of {other.table.source} is"
            )
        unit = seconds(f"1 {data.time_unit}")
    wanted, offered = (
        [
            None if time is None else (patient, time * unit)
            for patient, time in zip(s.cells("patient"), instants(s.cells("time")), strict=True)
        ]
        for s in (visits, other)
    )
    columns = {}
    for name, measure in measures.items():
        timed = defaultdict(list)
        for (patient, time), value in _settled(name, measure, offered, conflicts).items():
            timed[patient].append((time, value))
        results = {patient: Results(values) for patient, values in timed.items()}
        max_age = seconds(max_ages.get(fold_name(name), DEFAULT_MAX_AGE))
        columns[name] = [
            results[key[0]].latest(key[1], max_age) if key and key[0] in results else None
            for key in wanted
        ]
    return columns
