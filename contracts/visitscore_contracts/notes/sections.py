"""Finds a note's sections, and the extent of a list under a label."""

from typing import NamedTuple

from visitscore_contracts.notes.layout import CAPITALS, LOWER
from visitscore_contracts.notes.reader import Note
from visitscore_contracts.notes.roles import any_of, grammar, skip

OTHER = "other"
_LONGEST_HEADING = 7  # tokens
_LONGEST_LIST = 600
# An unknown heading ends these. Elsewhere it is more often a subheading, such as "LUNGS:".
_LISTS = ("allergies", "chief_complaint", "family_history", "medications", "social_history")

_NEWLINE, _PAGE, _COLON, _RELATIVE = any_of("<newline><page><colon><relative>")
_PLACES = grammar("[<newline><page><colon>]")
_TITLE = grammar("""
    (?: <bullet>* | <number> [<stop><close>] | <open> )
    (?P<title> [^<end><colon><dash><bullet><open><close>]{1,7} )
    (?: <open> [^<end><close>]{1,6} <close> | <close> )? <bullet>*
    (?P<after> [<colon><dash><newline><page>] )
""")
_LINE = grammar("[^<newline><page>]*")
_LEADING = grammar("[<colon><dash><bullet>]* <newline>*")
_MARKED = grammar("[<bullet><dash><minus>] | <number> [<stop><close>]")
_LABELLED = grammar("[<phrase><and>]{1,5} <colon>")
_BLANK_LINES = grammar("<newline>*")
_COLONS = grammar("<colon>")
_LABEL_ENDS = grammar("(?: <open> [^<end>]{1,6} <close> )? <bullet>* <colon>")
_HEADING_ENDS = grammar("<bullet>* [<newline><dash>]")
_STARTS_LINE = grammar("[<end>] <bullet>* $")


class Span(NamedTuple):
    name: str
    start: int
    end: int


def find_sections(note: Note) -> list[Span]:
    """Each section in tokens, from its heading to the next heading or page break."""
    roles = note.roles
    starts: list[tuple[str, int]] = [("", 0)]
    done = 0
    for place in _PLACES.finditer(roles):
        at = place.start()
        if roles[at] == _COLON:
            if at > done and (found := _heading_before(note, at)):
                starts.append(found)
            continue
        if roles[at] == _PAGE:
            starts.append(("", at))
        if title := _TITLE.match(roles, at + 1):
            start, end = title.span("title")
            name = note.heading(start, end)
            if not name and starts[-1][0] in _LISTS and _is_unknown_heading(note, start, end):
                name = OTHER
            if name:
                starts.append((name, at + 1))
                done = title.start("after")
    ends = [start for _, start in starts[1:]]
    return [
        Span(name, start, end) for (name, start), end in zip(starts, ends, strict=False) if name
    ]


def _heading_before(note: Note, colon: int) -> tuple[str, int] | None:
    """A heading inside a line, as in notes whose line breaks were lost."""
    for start in range(max(colon - _LONGEST_HEADING, 1), colon):
        if note.cases[start] != LOWER or not note.cases[start - 1]:
            name = note.heading(start, colon)
            if name and (not note.cases[start - 1] or note.cases[start] != note.cases[start - 1]):
                return name, start
    return None


def _is_unknown_heading(note: Note, start: int, end: int) -> bool:
    roles = note.roles
    return (
        roles[start - 1] == roles[start - 2] == _NEWLINE
        and roles[start - 3] != _COLON
        and roles[end] == _COLON
        and _RELATIVE not in roles[start:end]
        and set(note.cases[start:end]) <= {0, CAPITALS}
    )


def list_end(note: Note, at: int, *, labelled: bool) -> int:
    """Where the list ends that follows a label ending at `at`.

    It runs to a blank line or a heading. Unless its items may be `labelled` ("Penicillin: rash"),
    any label ends it too. A list that starts on the label's line only goes on with bullets.
    """
    roles = note.roles
    limit = min(at + _LONGEST_LIST, len(roles) - 1)
    start = skip(_LEADING, roles, at, limit)
    inline = roles[start - 1] != _NEWLINE
    marked = inline or _MARKED.match(roles, start) is not None
    end = at
    while start < limit and roles[start] != _PAGE:
        if not (inline and end == at):
            if (title := _TITLE.match(roles, start)) and note.heading(*title.span("title")):
                break
            if not _MARKED.match(roles, start):
                if marked or (end > at and roles[start - 2] == _NEWLINE):
                    break
                if (label := _LABELLED.match(roles, start)) and (
                    not labelled or (end > at and roles[label.end()] == _NEWLINE)
                ):
                    break
        end = skip(_LINE, roles, start, limit)
        for colon in _COLONS.finditer(roles, start, end):
            if found := _heading_before(note, colon.start()):
                return max(found[1], at)
        start = skip(_BLANK_LINES, roles, end, limit)
    return end


def heads_list(note: Note, start: int, end: int) -> bool:
    """Whether a cue is a label or a heading, so that it speaks of a whole list."""
    roles = note.roles
    if _LABEL_ENDS.match(roles, end):
        return True
    return (
        bool(
            _HEADING_ENDS.match(roles, end) and _STARTS_LINE.search(roles, max(start - 4, 0), start)
        )
        and note.heading(start, end) is not None
    )
