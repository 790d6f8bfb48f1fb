"""Which of a table's columns become attributes."""

from collections import defaultdict

from visitscore_contracts.values import fold_name
from visitscore_trainer.cohort import Cohort
from visitscore_trainer.columns import Column
from visitscore_trainer.cure.settings import CureSettings
from visitscore_trainer.errors import DataError, StudyError

_UNFIT = {"identifier": "identifiers", "date": "dates", "text": "free text", "empty": "nothing"}


def choose_attributes(
    cohort: Cohort, settings: CureSettings, outcome: str
) -> tuple[list[Column], list[str]]:
    """The attributes, and remarks on the columns that a pattern matched but that cannot be one."""
    table, keys = cohort.table, cohort.keys
    named = set(map(fold_name, settings.attributes))
    excluded = set(table.columns(settings.exclude))
    roles = {keys.time: "the time", keys.visit: "the visit", keys.patient: "the patient"}
    roles[outcome] = "the outcome"
    chosen = []
    left_out = defaultdict(list)
    for name in table.columns(settings.attributes):
        if name in excluded:
            continue
        by_name = fold_name(name) in named
        if by_name and name in (outcome, keys.patient):
            raise StudyError(f'cure.attributes names "{name}", which is {roles[name]}; remove it')
        if name in roles and not by_name:
            left_out[roles[name]].append(name)
            continue
        column = Column.read(table, name, cohort.facts.get(name))
        if column.content not in _UNFIT:
            chosen.append(column)
        elif by_name and column.content != "empty":
            raise DataError(
                f'{table.source}: "{name}" seems to hold {_UNFIT[column.content]}, which cannot be '
                f'an attribute; remove it from cure.attributes, or set type = "number" or '
                f'"category" under [fields."{name}"]'
            )
        else:
            left_out[_UNFIT[column.content]].append(name)
    reasons = "; ".join(f"{', '.join(names)} ({held})" for held, names in left_out.items())
    if not chosen:
        raise DataError(
            f"{table.source}: cure.attributes leaves no column to learn from. {reasons}"
        )
    return chosen, [f"Not used as attributes, for what they hold: {reasons}."] if reasons else []
