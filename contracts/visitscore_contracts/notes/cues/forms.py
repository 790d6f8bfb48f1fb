"""Cues of forms: tick boxes, signs and scores."""

from visitscore_contracts.notes.marks import HYPOTHETICAL, NO, Marks
from visitscore_contracts.notes.reader import Note
from visitscore_contracts.notes.roles import any_of, grammar, skip
from visitscore_contracts.notes.scope import label_start, subject_span

_LONGEST_LINE = 80
_ASKS = any_of("<colon><dash><question>")
_WORD, _COLON, _NEWLINE, _NO = any_of("<word><colon><newline><no>")
_ENDS_ANSWER = grammar("[<end><comma><close>] | <word> <colon>")
_OPTION = grammar("[<phrase><or><and><change><aside><when>]{1,12}")
_SIGNED_LINE = grammar("[^<end>]{1,12}? [<minus><plus>] <word>")
_BOX_FIRST = grammar("""
    (?: [<end><colon>] (?: <number> [<stop><close>] | [<bullet><dash>] )? ) [<box>] [^<newline>]* $
""")
_ENDS_WITH_BOX = grammar("[^<newline><page>]* (?<=[<box>]) [<newline><page>]")


def read_zero(note: Note, marks: Marks, start: int, end: int) -> int:
    """Reads "Falls: 0" and "Falls: N"."""
    if note.roles[start - 1] in _ASKS and _ENDS_ANSWER.match(note.roles, end):
        marks.add(*subject_span(note, start), NO)
    return end


def read_minus(note: Note, marks: Marks, start: int, end: int) -> int:
    """Reads "+cough -fever". Alone at the start of a line, the sign is a bullet."""
    roles = note.roles
    before = roles[start - 1]
    signed = _SIGNED_LINE.match(roles, end) or _SIGNS.search(roles, max(start - 6, 0), start)
    if signed or before in _AFTER_ITEM:
        marks.add(end, skip(_SIGNED_ITEM, roles, end, len(roles)), NO)
    return end


_SIGNS = grammar("[<minus><plus>] <word> [^<end>]* $")
_SIGNED_ITEM = grammar("[<word><slash><filler>]{1,7}")
_AFTER_ITEM = any_of("<comma><colon>")


def read_empty_box(note: Note, marks: Marks, start: int, end: int) -> int:
    """Denies the option that an empty box stands beside, on whichever side the line puts it."""
    roles = note.roles
    line = max(start - _LONGEST_LINE, 0)
    line = max(roles.rfind(_NEWLINE, line, start), line)
    box_first = _BOX_FIRST.search(roles, line, end) is not None
    if _ENDS_WITH_BOX.match(roles, end, end + _LONGEST_LINE) and not (
        box_first and roles[end] == _WORD and roles[start - 1] != _COLON
    ):
        marks.add(*subject_span(note, start), NO)
        return end
    last = skip(_OPTION, roles, end, len(roles))
    marks.add(end, label_start(note, end, last) if roles[last] == _COLON else last, NO)
    return end + 1 if roles[end] == _NO else end  # an unticked "No" denies nothing


def read_unanswered(note: Note, marks: Marks, start: int, end: int) -> int:
    marks.add(*subject_span(note, start), HYPOTHETICAL)
    return end
