"""Cues that a finding is only looked out for: "return if fever"."""

from visitscore_contracts.notes.marks import HYPOTHETICAL, Marks
from visitscore_contracts.notes.reader import Note
from visitscore_contracts.notes.roles import grammar, skip
from visitscore_contracts.notes.scope import LONGEST_SCOPE
from visitscore_contracts.notes.sections import list_end

_CONDITION = grammar("""
    (?: [^<end><but><if><open><close><comma><and><dash><takes><withheld>]
      | <open> [^<end><close>]{0,20} <close>
      | [<takes><withheld>] (?<=[<subject><be><has><not><to>].)
      | [<comma><and>] (?! <filler>* [<subject><takes><withheld><is><has><reports>] )
    )*+
""")
_INTRODUCES = grammar("[^<end><colon>]{0,12} (?= <colon> <newline> )")


def read_if(note: Note, marks: Marks, start: int, end: int) -> int:
    roles = note.roles
    if opening := _INTRODUCES.match(roles, end):
        last = list_end(note, opening.end(), labelled=False)
    else:
        last = skip(_CONDITION, roles, end, end + LONGEST_SCOPE)
    marks.add(end, last, HYPOTHETICAL)
    return end
