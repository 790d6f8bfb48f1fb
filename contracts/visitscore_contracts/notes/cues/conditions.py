"""Cues that a finding is only looked out for: "return if fever"."""

from visitscore_contracts.notes.lists import list_end
from visitscore_contracts.notes.marks import IF, IF_FINDING, Marks
from visitscore_contracts.notes.reader import Note
from visitscore_contracts.notes.roles import ROLES, grammar, skip
from visitscore_contracts.notes.scope import LONGEST_SCOPE

_WORD = ROLES["word"]
_CONDITION = grammar("""
    (?: [^<end><but><if><open><close><comma><and><dash><takes><withheld>]
      | <open> [^<end><close>]{0,20} <close>
      | [<takes><withheld>] (?<=[<if><subject><be><has><not><to><takes>].)
      | [<comma><and>] (?! <filler>* <article>? [<subject><takes><withheld><is><has><reports>] )
      | <comma> (?= <subject> [^<end>]{1,20} <or> )
    )*+
""")
_INTRODUCES = grammar("[^<end><colon>]{0,12} (?= <colon> <newline> )")
_CAUSE = grammar("<word> [<aside><when><for>]")


def read_if(note: Note, marks: Marks, start: int, end: int) -> int:
    roles = note.roles
    if opening := _INTRODUCES.match(roles, end):
        if marks[opening.end() + 2] & IF:  # an earlier cue of the same line has read the list
            return end
        last = list_end(note, opening.end(), labelled=False)
    else:
        last = skip(_CONDITION, roles, end, end + LONGEST_SCOPE)
    marks.add(end, last, IF_FINDING)
    # In "risk of bleeding on warfarin", the drug is real.
    cause = _CAUSE.search(roles, end, last)
    marks.add(end, cause.end() if cause else last, IF)
    return end


def read_precaution(note: Note, marks: Marks, start: int, end: int) -> int:
    """Reads "seizure precautions"."""
    if note.roles[start - 1] == _WORD:
        marks.add(start - 1, start, IF_FINDING)
    return end
