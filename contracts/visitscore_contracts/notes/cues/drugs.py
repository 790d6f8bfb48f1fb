"""Cues that a drug is not being taken: stopped, refused, or an allergy."""

from visitscore_contracts.notes.cues.negation import has_object
from visitscore_contracts.notes.marks import HYPOTHETICAL, NO_DRUG, Marks
from visitscore_contracts.notes.reader import Note
from visitscore_contracts.notes.roles import ROLES, grammar, skip
from visitscore_contracts.notes.scope import LONGEST_SCOPE, subject_span
from visitscore_contracts.notes.sections import heads_list, list_end

_WORD = ROLES["word"]
_DRUG = "[<noun><filler><article><slash>]+ (?: <open> [^<end><close>]{0,12} <close> )?"
_DRUGS = grammar(f"""
    [<takes><filler><dash><minus>]* {_DRUG}
    (?: [<comma><and><or>]+ (?>{_DRUG}) (?! [<be><has><state><verb><takes><withheld><to>] ) )*
""")
_ALLERGENS = grammar(
    "[<to><be><verb><shows><filler><dash><minus>]* (?<=[<to><verb><filler><dash><minus>])"
)
_CONDITION_AHEAD = grammar("[<phrase><comma>]{0,10} <if>")
_CONDITION_BEHIND = grammar("<if> [^<end><but>]* $")
_STILL_TAKEN = grammar("""
    [<end><comma><but><colon>] [<subject><be><filler>]* (?: <takes> | <aside> (?<![<word>].) )
    | <stop> <subject> (?! [<be><has><filler><article><reports>]* [<allergy><no><denies><not>] )
""")
_NONE_KNOWN = grammar("[<colon><dash><newline>]* [<no><denies>] [^<end><but>]* [<end>]")
_BESIDE = grammar("[<colon><dash><open>] $")


def read_withheld(note: Note, marks: Marks, start: int, end: int) -> int:
    """Reads "stopped". A drug to stop if something happens is still being taken."""
    roles = note.roles
    if _CONDITION_AHEAD.match(roles, end) or _CONDITION_BEHIND.search(
        roles, max(start - 20, 0), start
    ):
        return end
    if heads_list(note, start, end):
        return _withhold_list(note, marks, end, NO_DRUG)
    if has_object(note, start, end) and not _follows_drug(note, start, end):
        marks.add(end, skip(_DRUGS, roles, end, end + LONGEST_SCOPE), NO_DRUG)
    else:
        marks.add(*subject_span(note, start), NO_DRUG)
    return end


_TIME_FOLLOWS = grammar("<filler>* <number>")


def _follows_drug(note: Note, start: int, end: int) -> bool:
    """As in "ropinirole stopped 2 weeks ago"."""
    return _TIME_FOLLOWS.match(note.roles, end, end + 4) is not None


def read_allergy(note: Note, marks: Marks, start: int, end: int) -> int:
    roles = note.roles
    if heads_list(note, start, end):
        if _NONE_KNOWN.match(roles, end, end + 12):
            return end
        # The findings in such a list are what the drug would cause, not what the patient has.
        return _withhold_list(note, marks, end, NO_DRUG | HYPOTHETICAL)
    first = skip(_ALLERGENS, roles, end, end + 5)
    if first > end or (roles[end] == _WORD and not note.cases[start - 1]):
        marks.add(first, skip(_DRUGS, roles, first, first + LONGEST_SCOPE), NO_DRUG)
    elif roles[start - 1] == _WORD:  # penicillin allergy
        marks.add(start - 1, start, NO_DRUG)
    elif _BESIDE.search(roles, start - 1, start):  # penicillin (allergy)
        marks.add(*subject_span(note, start), NO_DRUG)
    return end


def _withhold_list(note: Note, marks: Marks, start: int, bits: int) -> int:
    end = list_end(note, start, labelled=True)
    if taken := _STILL_TAKEN.search(note.roles, start + 1, end):
        end = taken.start()
    marks.add(start, end, bits)
    return start
