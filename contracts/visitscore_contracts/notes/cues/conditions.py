"""Cues that a finding is only looked out for: "return if fever"."""

from visitscore_contracts.notes.lists import list_end
from visitscore_contracts.notes.marks import IF, IF_FINDING, Marks
from visitscore_contracts.notes.reader import Note
from visitscore_contracts.notes.roles import TERM, any_of, grammar, skip
from visitscore_contracts.notes.scope import LONGEST_SCOPE

_CONDITION = grammar("""
    (?: [^<end><but><if><open><close><comma><and><dash><takes><withheld>]
      | <open> [^<end><close>]{0,20} <close>
      | [<takes><withheld>] (?<=[<if><subject><be><has><not><to><takes>].)
      | [<comma><and>] (?! <filler>* <article>? [<subject><takes><withheld><is><has><reports>] )
      | <comma> (?= <subject> [^<end>]{1,20} <or> )
    )*+
""")
_INTRODUCES = grammar("[^<end><colon>]{0,12} (?= <colon> <newline> )")
_CAUSE = grammar("<term> [<aside><when><for>] | <change>+")
_NEARBY = 12  # tokens
_HARM = grammar("[<harm><change>]")
_HARM_AHEAD = grammar("[<phrase><and><aside><colon><comma>]{0,8}? (?P<harm> [<harm><change>]+ )")
_HARM_BEHIND = grammar(
    "(?<=[<end><comma><and><colon><dash><bullet>]) <article>?"
    "(?P<harm> [<harm><change>]+ ) [<phrase><and><be><has>]{0,8} $"
)
_EXAMPLES = grammar("""
    [<phrase><and><aside><with><patient>]{0,6}? <comma>? (?: <including>+ | [<colon><open><dash>] )
""")
_NAMED = grammar("[<term><filler><slash><or>]{1,4}")
_STARTS_ITEM = any_of("<end><comma><colon><dash><open><bullet>")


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
    if note.roles[start - 1] in TERM:
        marks.add(start - 1, start, IF_FINDING)
    return end


def read_told(note: Note, marks: Marks, start: int, end: int) -> int:
    """Reads "discussed side effects, including nausea". Any other topic is the patient's own."""
    roles = note.roles
    behind = max(start - _NEARBY, 0)
    if not _HARM.search(roles, behind, end + _NEARBY):  # most cues, so worth a short cut
        return end
    if topic := _HARM_AHEAD.match(roles, end) or _HARM_BEHIND.search(roles, behind, start):
        marks.add(*topic.span("harm"), IF_FINDING)
        if examples := _EXAMPLES.match(roles, max(end, topic.end())):
            read_if(note, marks, start, examples.end())
    return end


def read_prn(note: Note, marks: Marks, start: int, end: int) -> int:
    """Reads "4 mg prn nausea"."""
    if note.roles[start - 1] not in _STARTS_ITEM:
        marks.add(end, skip(_NAMED, note.roles, end, len(note.roles)), IF_FINDING)
    return end


def read_query(note: Note, marks: Marks, start: int, end: int) -> int:
    """Reads "?seizure", where the mark ends no question."""
    if note.roles[start - 1] in _STARTS_ITEM:
        marks.add(end, skip(_NAMED, note.roles, end, len(note.roles)), IF)
    return end
