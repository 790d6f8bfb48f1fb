"""Decimal commas and thousands marks, respelled as plain numbers."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

import polars as pl

from visitscore_contracts.values import as_number, fold_name, is_blank
from visitscore_trainer.read_options import how_to_set
from visitscore_trainer.table.cells import Table

_GAPS = " \u00a0\u202f'\u2019"
_MINUS = "\u2212"
_MARKED = rf"^\s*(?:[+-]?[0-9.]*[,{_GAPS}]|{_MINUS})[0-9][0-9.,{_GAPS}]*(?:[eE][+-]?[0-9]+)?\s*$"
_POINTED = r"^\s*[+-]?[1-9][0-9]{0,2}(?:\.[0-9]{3})+\s*$"
_LIST = re.compile(r"\d+(,\d{1,2}){2,}")


def _numeral(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?P<whole>[+-]?(?:\d*|[1-9]\d{{0,2}}(?:[{thousands}{_GAPS}]\d{{3}})+))"
    return re.compile(rf"{whole}(?:[{decimal}](?P<part>\d+))?(?P<power>e[+-]?\d+)?", re.I | re.A)


_NUMERALS = {".": _numeral(".", ","), ",": _numeral(",", ".")}


class Numerals:
    """Respells one file's numbers, chunk by chunk, and remembers which decimal marks it has met.

    `12,5` can only be one number. `1,234` is two, unless other cells show the decimal mark.
    """

    def __init__(self, decimal: str | None, verbatim: Collection[str], *, typed: bool) -> None:
        self._stated = decimal
        self._verbatim = set(map(fold_name, verbatim))
        self._typed = typed
        """Whether the format has numbers of its own, which always come with a point."""
        self._marks: dict[str, set[str]] = defaultdict(set)
        self._pointed: dict[str, str] = {}
        """For each column where 1.234 was taken as it stands, the doubt if commas turn up later."""

    def respell(self, table: Table) -> Table:
        readings = {name: _readings(table.frame[name]) for name in self._suspects(table)}
        for name, cells in readings.items():
            self._marks[name].update(*(marks for marks in cells.values() if len(marks) == 1))
        doubts = {}
        respelled = []
        for name, cells in readings.items():
            mark = self._stated or self._likely_mark(name, cells)
            plain = {}
            for cell, numbers in cells.items():
                if len(set(numbers.values())) == 1:
                    # A stated point rules out 1,2, which may then be a list of two codes.
                    if self._stated != "." or "." in numbers:
                        plain[cell] = next(iter(numbers.values()))
                elif "." in cell and (self._typed or not (self._stated or self._met(","))):
                    if not self._typed and name not in self._pointed:
                        self._pointed[name] = _doubt(table, name, cell, numbers)
                elif mark:
                    plain[cell] = numbers[mark]
                elif name not in doubts:
                    doubts[name] = _doubt(table, name, cell, numbers)
            respelled.append(table.frame[name].replace(plain) if plain else table.frame[name])
        doubts |= {n: doubt for n, doubt in self._pointed.items() if self._marks[n] == {","}}
        return replace(table, frame=table.frame.with_columns(respelled), doubts=doubts)

    def _suspects(self, table: Table) -> list[str]:
        """The columns with a number that may not be plain. In most files there are none."""
        if not len(table):
            return []
        cells = pl.concat(table.frame.get_columns())
        pattern = _MARKED if self._typed else f"{_MARKED}|{_POINTED}"
        places = (cells.str.contains(pattern).arg_true() // len(table)).unique().sort()
        names = table.frame.columns
        return [names[place] for place in places if fold_name(names[place]) not in self._verbatim]

    def _met(self, mark: str) -> bool:
        return any(mark in marks for marks in self._marks.values())

    def _likely_mark(self, name: str, cells: dict[str, dict[str, str]]) -> str | None:
        marks = self._marks[name]
        if not marks and not any("." in cell for cell in cells) and not self._met("."):
            marks = {","} if self._met(",") else marks
        if marks == {","} and not any("." in cell and "," in cell for cell in cells):
            # Beside 12,5 a 1.234 may have been typed by someone else: only 1.234,5 settles it.
            return None if any("." in cell for cell in cells) else ","
        return next(iter(marks)) if len(marks) == 1 else None


def _readings(column: pl.Series) -> dict[str, dict[str, str]]:
    """For each cell with a mark in it, the number that each decimal mark would make of it."""
    readings = {}
    numbers = words = 0
    for cell in column.drop_nulls().unique(maintain_order=True):
        text = cell.strip().replace(_MINUS, "-")
        if _LIST.fullmatch(text):
            return {}
        matches = {mark: numeral.fullmatch(text) for mark, numeral in _NUMERALS.items()}
        plain = {mark: _plain(match) for mark, match in matches.items() if match}
        plain = {mark: number for mark, number in plain.items() if as_number(number) is not None}
        numbers += bool(plain)
        words += not plain and not is_blank(cell)
        if plain and not cell.isdecimal():
            readings[cell] = plain
    return readings if numbers >= words else {}


def _plain(match: re.Match[str]) -> str:
    whole = re.sub(r"[^\d+-]", "", match["whole"])
    return whole + (f".{match['part']}" if match["part"] else "") + (match["power"] or "")


def _doubt(table: Table, name: str, cell: str, numbers: dict[str, str]) -> str:
    row = table.frame[name].index_of(cell) or 0
    return (
        f'{table.where(row)}: "{cell}" in {name} may be {numbers["."]} or {numbers[","]}; '
        f'{how_to_set("decimal", ".")} for the first, or "," for the second'
    )
