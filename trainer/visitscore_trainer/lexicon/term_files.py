"""A study's own terms: one a line, or a phrase and the name to report it under."""

import csv
from pathlib import Path

from visitscore_trainer.errors import DataError
from visitscore_trainer.lexicon.entries import phrase_key

_HEADER_WORDS = {"phrase", "term", "terms", "synonym", "brand", "symptom", "medication", "drug"}
_SEPARATORS = "\t;|,"


def read_term_file(path: Path) -> dict[str, str]:
    """Each phrase's entry, as `Rules` holds them. The name "-" switches a phrase off."""
    try:
        lines = path.read_text("utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise DataError(f"{path.name} is not UTF-8 text; save it as CSV UTF-8") from error
    except OSError as error:
        raise DataError(f"cannot read {path}: {error.strerror}") from error
    entries: dict[str, str] = {}
    names: dict[str, str] = {}
    for number, line in enumerate(lines, 1):
        cells = _cells(line)
        if not cells or line.startswith("#") or (not entries and cells[0] in _HEADER_WORDS):
            continue
        phrase, name = phrase_key(cells[0]), cells[-1].strip("-")
        if len(cells) > 2 or not any(map(str.isalpha, phrase)):
            raise DataError(f'{path.name}, line {number}: write "phrase" or "phrase,name"')
        if len(cells) == 2 and names.setdefault(phrase, name) != name:
            raise DataError(f'{path.name}, line {number}: "{cells[0]}" already has another name')
        entries[phrase] = name
    if not entries:
        raise DataError(f"{path.name} holds no terms")
    return {phrase_key(name): name for name in names.values() if name} | entries | names


def _cells(line: str) -> list[str]:
    separator = next((mark for mark in _SEPARATORS if mark in line), ",")
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [" ".join(cell.lower().split()) for cell in cells if cell.strip()]
