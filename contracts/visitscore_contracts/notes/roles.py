"""The parts that a token can play, one byte each, so that grammar is a regular expression."""

import re
from string import ascii_letters, digits

_NAMES = (
    # Layout. `soft_stop` follows an abbreviation, and `minus` is a dash joined to the next word.
    "word number stop soft_stop question newline page comma colon dash minus plus slash "
    "open close bullet empty_box ticked_box abbreviation "
    # Cues that open a scope. The language files say what each means.
    "no denies not non free gone excluded zero withheld allergy relative family if unanswered "
    # Cues that shape a scope.
    "or and but who pronoun patient is are has verb shows reports informs takes seen state "
    "mild severe filler article in to for aside when change"
)
ROLES = dict(zip(_NAMES.split(), (ascii_letters + digits).encode(), strict=False))

_GROUPS = {
    "end": "<stop><question><newline><page>",
    "noun": "<word><number><zero><abbreviation><non><free>",
    "phrase": "<noun><filler><article><in><to><for><slash><mild><severe><bullet>",
    "be": "<is><are>",
    "subject": "<pronoun><patient>",
    "box": "<empty_box><ticked_box>",
}


def _letters(template: str) -> str:
    def letters(name: re.Match[str]) -> str:
        return _letters(_GROUPS[name[1]]) if name[1] in _GROUPS else chr(ROLES[name[1]])

    return re.sub(r"(?<!\?P)<([a-z_]+)>", letters, template)


def any_of(names: str) -> bytes:
    """The bytes of some roles, such as "<comma><or>"."""
    return _letters(names).encode()


def grammar(template: str) -> re.Pattern[bytes]:
    """Compiles a verbose regular expression in which <name> stands for a role's byte."""
    return re.compile(any_of(template), re.VERBOSE)


def skip(pattern: re.Pattern[bytes], roles: bytearray, start: int, limit: int) -> int:
    """The position after what the pattern matches at `start`, or `start` if it matches nothing."""
    match = pattern.match(roles, start, limit)
    return match.end() if match else start
