"""Cues that a drug is not being taken: stopped, refused, or an allergy."""

from visitscore_contracts.notes.cues.negation import has_object
from visitscore_contracts.notes.lists import heads_list, list_end
from visitscore_contracts.notes.marks import IF_FINDING, NO, NO_DRUG, Marks
from visitscore_contracts.notes.reader import Note
from visitscore_contracts.notes.roles import TERM, any_of, grammar, skip
from visitscore_contracts.notes.scope import LONGEST_SCOPE, subject_span

# A finding beside an allergen is what the drug would cause, not what the patient has.
_ALLERGEN = NO_DRUG | IF_FINDING
_BESIDE = any_of("<colon><dash><open>")

_DRUG = "[<noun><filler><article><slash>]+ (?: <open> [^<end><close>]{0,12} <close> )?"
_DRUGS = grammar(f"""
    [<takes><filler><dash><minus>]* {_DRUG}
    (?: [<comma><and><or>]+ (?!<shifted>) (?>{_DRUG})
        (?<!<shifted>) (?! [<be><has><state><verb><takes><withheld><to>] ) )*
""")
_BARE_NOUN = grammar("<article>? <term>{1,2}")
_TIME_FOLLOWS = grammar("<filler>{0,3} <number>")  # ropinirole stopped 2 weeks ago
_CONDITION_AHEAD = grammar("[<phrase><comma>]{0,10} <if>")
_CONDITION_BEHIND = grammar("<if> [^<end><but>]* $")
_ALLERGIC_TO = grammar("[<be><shows>]{0,3} [<to><verb><filler><dash><minus>]{1,3}")
_NONE_KNOWN = grammar(
    "[<colon><dash><newline>]{0,4} [<no><denies><nkda>] [^<end><but>]{0,8} [<end>]"
)
_MOVES_ON = grammar("""
    [<end><comma><but><colon>] [<article><subject><be><filler>]{0,6} [<takes><aside>]
    | <end> <phrase>{1,4} [<be><has>] <filler>? <state>
    | (?<!<colon>) <end> <article>? [<subject><own>]
        (?! [<be><has><filler><article><reports>]{0,6} [<allergy><no><denies><not>] )
""")


def read_withheld(note: Note, marks: Marks, start: int, end: int) -> int:
    """Reads "stopped". A drug to stop if something happens is still being taken."""
    roles = note.roles
    behind = max(start - 20, 0)
    if _CONDITION_AHEAD.match(roles, end) or _CONDITION_BEHIND.search(roles, behind, start):
        return end
    if heads_list(note, start, end):
        _withhold_list(note, marks, end, NO_DRUG)
    elif has_object(note, start, end) and not _TIME_FOLLOWS.match(roles, end):
        marks.add(end, skip(_DRUGS, roles, end, end + LONGEST_SCOPE), NO_DRUG)
    else:
        # "The bleeding stopped" denies a finding, but "propranolol for tremor stopped" does not.
        first, last = subject_span(note, start)
        marks.add(first, last, NO if _BARE_NOUN.fullmatch(roles, first, last) else NO_DRUG)
    return end


def read_allergy(note: Note, marks: Marks, start: int, end: int) -> int:
    roles = note.roles
    first = skip(_ALLERGIC_TO, roles, end, len(roles))
    if heads_list(note, start, end):
        if not _NONE_KNOWN.match(roles, end):
            _withhold_list(note, marks, end, _ALLERGEN)
    elif first > end or (roles[end] in TERM and not note.cases[start - 1]):
        marks.add(first, skip(_DRUGS, roles, first, first + LONGEST_SCOPE), _ALLERGEN)
    elif roles[start - 1] in TERM:  # penicillin allergy
        marks.add(start - 1, start, NO_DRUG)
    elif roles[start - 1] in _BESIDE:  # penicillin (allergy)
        marks.add(*subject_span(note, start), NO_DRUG)
    return end


def _withhold_list(note: Note, marks: Marks, start: int, bits: int) -> None:
    if marks[start] & bits == bits:  # inside such a list already
        return
    marks.add(start, list_end(note, start, labelled=True, until=_MOVES_ON), bits)
