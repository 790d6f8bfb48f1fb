"""Reads the dose, frequency and duration that are written beside a medication."""

import re
from collections.abc import Iterator, Mapping

from visitscore_contracts.notes.findings import Finding
from visitscore_contracts.notes.reader import Note
from visitscore_contracts.notes.roles import grammar, skip

_PARTS = ("dose", "frequency", "duration")
_AHEAD, _BEHIND = 32, 9  # tokens
_SAME_ORDER = grammar("""
    (?: [^<end><and><but><subject>] | <and> (?= <filler>* [<number><takes>] ) )*
""")
# Read backwards: "a 5-day course of", "100 mg of oral".
_LEADS_UP = grammar("[<noun><filler><slash><article><for>]*")
_JOINED = re.compile(r"[\s/(-]*")


class Prescriptions:
    def __init__(self, patterns: Mapping[str, str]) -> None:
        self._patterns = [re.compile(patterns[part], re.IGNORECASE | re.VERBOSE) for part in _PARTS]

    def read(
        self, text: str, note: Note, drugs: list[Finding], starts: list[int], ends: list[int]
    ) -> list[list[str | None]]:
        """The three parts, as written, for each drug. No text serves two orders."""
        roles, orders, used = note.roles, [], 0
        for index, drug in enumerate(drugs):
            following = drugs[index + 1].start if index + 1 < len(drugs) else len(roles) - 1
            last = skip(_SAME_ORDER, roles, drug.end, min(drug.end + _AHEAD, following))
            behind = roles[max(drug.start - _BEHIND, 0) : drug.start][::-1]
            first = drug.start - skip(_LEADS_UP, behind, 0, _BEHIND)
            ahead = list(self._search(text, ends[drug.end - 1], ends[last - 1]))
            before = self._search(text, max(starts[first], used), starts[drug.start])
            found = [near or far for near, far in zip(ahead, before, strict=True)]
            used = max([ends[drug.end - 1], *(match.end() for match in found if match)])
            orders.append([match[match.lastindex or 0] if match else None for match in found])
        # Both names in "carbidopa/levodopa 25/100" and "levodopa (Sinemet) 100 mg" share an order.
        for index in reversed(range(len(drugs) - 1)):
            gap = text[ends[drugs[index].end - 1] : starts[drugs[index + 1].start]]
            if "\n" not in gap and gap != " " and _JOINED.fullmatch(gap):
                orders[index] = orders[index + 1]
        return orders

    def _search(self, text: str, start: int, end: int) -> Iterator[re.Match[str] | None]:
        end = min(end, start + 400)
        return (pattern.search(text, start, end) for pattern in self._patterns)
