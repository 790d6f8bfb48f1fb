"""Cues that deny a finding."""

from visitscore_contracts.notes.layout import TITLE
from visitscore_contracts.notes.marks import NO, NO_ENDING, NO_FINDING, Marks
from visitscore_contracts.notes.reader import Note
from visitscore_contracts.notes.roles import any_of, grammar, skip
from visitscore_contracts.notes.scope import LONGEST_SCOPE, clause_end, subject_span
from visitscore_contracts.notes.sections import list_end

_WORD, _COLON, _DENIES, _CHANGE, _NEWLINE = any_of("<word><colon><denies><change><newline>")
_ASKS = any_of("<colon><dash><question><minus>")
_NOUN = any_of("<noun>")
_PLAIN_LIST = grammar("""
    <filler>* <word> [<word><filler><or><comma><slash><in>]{0,99}+ (?=[<end>])
""")
# What stands between a cue and the first thing that it denies: "denies that she has had any".
_LEAD = grammar("""
    [<filler><article><subject><be><has><shows><reports><takes><seen><to><for><in><aside><family>]*
""")
_ANSWER = grammar("""
    [<filler><seen><state>]* (?: [<end><comma><close><open><but><when><box><dash>] | <and> )
""")
_ANSWER_GOES_ON = grammar("[<filler><seen>]* [<aside><in><for>]")
_NEXT_LABEL = grammar("[<phrase>]{1,4} [<colon><question>]")
_INTRODUCES = grammar("""
    [<filler><article><for><to><has><shows><takes><aside>]* <word>?? <colon> <newline>
    | [<filler><article><for><to><has><shows><takes><aside>]* (?P<inline> [<colon><dash>] )
    | [<filler><for>]* <newline> (?=[<bullet><dash><minus>])
""")
_LINES = grammar("(?: <number> [<stop><close>] | [<bullet><dash><minus>] )? ([^<newline>]+)")
_ASIDE = grammar("(?: <change>+ | [<aside><when>] ) [^<comma><or><close>]* | <relative>")
_CHANGE_WORDS = grammar("<change>*")
_TO_COMMA = grammar("[^<comma>]*")
_CANCELLED = grammar(
    "[<filler><be><has><to><but>]{0,5} ([<gone><excluded><withheld><free><denies>])\\1*"
)
_NOT_THERE = grammar(
    "[<filler><be><shows><to>]* [<seen><state>]* [<seen>] (?! [<filler><article>]* [<noun>] )"
)
_PASSES_ON = grammar("""
    [<filler><be><to><subject>]* [<has><shows><reports><takes><seen><article><in><aside>]
""")
_NEXT_WORD = grammar("""
    [<filler><be><mild><severe>]* [<noun><change><verb>]
    (?: (?: <comma> <word> )* <comma>? <or> <filler>* <word> )*
""")
_PASSIVE = grammar("[<be>] <filler>* $")
_OBJECT = grammar("[<filler><article>]* [<noun><mild><severe>]")
_ONE_ITEM = grammar("[<phrase><or>]{1,12}")


def read_no(note: Note, marks: Marks, start: int, end: int) -> int:
    """Reads "no" and "denies", ahead of a list or as the answer to a label."""
    roles = note.roles
    asked = roles[start - 1] in _ASKS
    if plain := _PLAIN_LIST.match(roles, end):  # most cues, so worth a short cut
        marks.add(end, plain.end(), NO)
    elif _is_answer(note, start, end, asked=asked):
        marks.add(*subject_span(note, start), NO)
    else:
        deny_ahead(note, marks, end, resumes=roles[start] == _DENIES)
    return end


def _is_answer(note: Note, start: int, end: int, *, asked: bool) -> bool:
    roles = note.roles
    if _ANSWER.match(roles, end, end + 8):
        return asked or not _INTRODUCES.match(roles, end, end + 8)
    if not asked:
        return False
    if label := _NEXT_LABEL.match(roles, end):  # Fever: no Cough: yes
        return label.end() == end + 2 or note.cases[end] == TITLE
    return _ANSWER_GOES_ON.match(roles, end, end + 8) is not None and roles[start] != _DENIES


def deny_ahead(note: Note, marks: Marks, start: int, *, resumes: bool = False) -> None:
    """Denies the clause at `start`, or each line of the list that it introduces."""
    roles = note.roles
    opening = _INTRODUCES.match(roles, start, start + 8)
    if opening is None:
        _deny_clause(note, marks, start, resumes=resumes)
    elif opening["inline"]:
        _deny_clause(note, marks, opening.end(), resumes=True)
    else:
        last = list_end(note, opening.end() - 1, labelled=False)
        for line in _LINES.finditer(roles, opening.end(), last):
            if roles[line.start(1)] in _STARTS_ITEM:
                _deny_clause(note, marks, line.start(1), resumes=True)
            else:
                break


_STARTS_ITEM = any_of("<phrase><change>")


def _deny_clause(note: Note, marks: Marks, start: int, *, resumes: bool) -> None:
    roles = note.roles
    first = skip(_LEAD, roles, start, start + 12)
    end = clause_end(note, first)
    bits = NO
    # An aside is not denied ("no nausea on levodopa"), but the list goes on after it.
    for aside in _ASIDE.finditer(roles, first, end):
        at = aside.start()
        if at < start:
            continue
        marks.add(start, at + (roles[at] == _CHANGE), bits)
        start, bits = aside.end(), NO_FINDING
        if at == first and roles[at] == _CHANGE:  # no change in tremor or gait
            start = skip(_TO_COMMA, roles, start, end) if resumes else end
    marks.add(start, end, bits)


def read_not(note: Note, marks: Marks, start: int, end: int) -> int:
    """Reads "not", which denies one word unless a verb such as "have" passes it on."""
    roles = note.roles
    limit = end + LONGEST_SCOPE
    if cancelled := _CANCELLED.match(roles, end):  # not ruled out, do not stop
        return cancelled.end()
    if _NOT_THERE.match(roles, end, end + 10) or (
        roles[start - 1] in _ASKS and _ANSWER.match(roles, end, end + 2)
    ):
        marks.add(*subject_span(note, start), NO)
    elif _PASSES_ON.match(roles, end, end + 8):
        deny_ahead(note, marks, end)
    else:
        marks.add(end, skip(_NEXT_WORD, roles, end, limit), NO)
    return end


def read_non(note: Note, marks: Marks, start: int, end: int) -> int:
    if note.roles[end] == _WORD:
        marks.add(end, end + 1, NO_ENDING)
    return end


def read_free(note: Note, marks: Marks, start: int, end: int) -> int:
    if note.roles[start - 1] == _WORD:
        marks.add(start - 1, start, NO_ENDING)
    return end


def read_gone(note: Note, marks: Marks, start: int, end: int) -> int:
    """Reads "absent" and "resolved", which mostly follow their finding."""
    roles = note.roles
    first, last = subject_span(note, start)
    if roles[end] in _NOUN and (first == last or roles[start - 1] in _ASKS):
        if not _is_answer(note, start, end, asked=roles[start - 1] in _ASKS):
            marks.add(end, skip(_ONE_ITEM, roles, end, len(roles)), NO)
            return end
    marks.add(first, last, NO_FINDING)
    return end


def read_excluded(note: Note, marks: Marks, start: int, end: int) -> int:
    """Reads "ruled out" and "denied", which are active or passive."""
    if has_object(note, start, end) and not _is_answer(
        note, start, end, asked=note.roles[start - 1] in _ASKS
    ):
        deny_ahead(note, marks, end, resumes=True)
    else:
        marks.add(*subject_span(note, start), NO)
    return end


def has_object(note: Note, start: int, end: int) -> bool:
    """Whether a verb acts on what follows it, not on what came before."""
    roles = note.roles
    if _INTRODUCES.match(roles, end, end + 8) and roles[end] != _DASH:
        return True
    if not _OBJECT.match(roles, end, end + 8) and not _HAVING.match(roles, end, end + 8):
        return False
    if _PASSIVE.search(roles, max(start - 3, 0), start):
        first, last = subject_span(note, start)
        return first == last
    return True


_DASH = any_of("<dash>")[0]
_HAVING = grammar("<filler>* [<has><shows><takes><pronoun><change><family>]")
