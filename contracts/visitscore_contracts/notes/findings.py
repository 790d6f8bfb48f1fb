"""Finds the symptoms and medications of a note, each with what its context says of it."""

from collections.abc import Iterator
from functools import cached_property
from typing import Literal, NamedTuple

from visitscore_contracts.notes.context import mark
from visitscore_contracts.notes.lexicon import DOUBTFUL, NEGATED, Lexicon, key
from visitscore_contracts.notes.marks import NO, OF_DRUG, OF_FINDING
from visitscore_contracts.notes.reader import Cues, Forms, Reader
from visitscore_contracts.notes.roles import grammar
from visitscore_contracts.notes.rules import Rules
from visitscore_contracts.notes.sections import Span, find_sections

Kind = Literal["symptom", "medication", "term"]

_TAKEN = grammar("(?: <takes> <aside>? | <withheld> | [<be><subject><not>] <aside> ) <filler>? $")
_UNITS = frozenset({"mg", "g", "mcg", "meq", "iu", "unit"})
_VOLUMES = frozenset({"l", "dl", "ml"})
_MEASURED = frozenset({"level", "concentration", "nivel", "nivele"})


class Finding(NamedTuple):
    kind: Kind
    name: str
    start: int  # in tokens
    end: int
    marks: int


class Vocabulary:
    """A set of rules made ready to read with. A lexicon is indexed when first used."""

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.cues = Cues(rules)
        self.reader = Reader(self.cues)
        self.keys = Forms(key)

    @cached_property
    def symptoms(self) -> Lexicon:
        return Lexicon(self.rules.symptoms)

    @cached_property
    def medications(self) -> Lexicon:
        return Lexicon(self.rules.medications)


class Reading:
    """One text, read with a vocabulary."""

    def __init__(self, vocabulary: Vocabulary, text: str) -> None:
        self._vocabulary, self._text = vocabulary, text
        self.note = vocabulary.reader.read(text)
        self.marks = mark(self.note)

    @cached_property
    def keys(self) -> list[str]:
        return self._vocabulary.keys.of(self._text, self.note)

    @cached_property
    def sections(self) -> list[Span]:
        return find_sections(self.note)

    @cached_property
    def section_of(self) -> list[str | None]:
        """Each token's section."""
        names: list[str | None] = [None] * len(self.marks)
        for name, start, end in self.sections:
            names[start:end] = [name] * (end - start)
        return names

    def symptoms(self) -> Iterator[Finding]:
        for start, end, entry in self._vocabulary.symptoms.longest(self.keys):
            marks = self.marks.of_phrase(start, end, OF_FINDING)
            if entry.startswith(NEGATED):
                entry, marks = entry.removeprefix(NEGATED), marks | NO
            for name in entry.split("/"):
                yield Finding("symptom", name, start, end, marks)

    def medications(self) -> Iterator[Finding]:
        for start, end, entry in self._vocabulary.medications.longest(self.keys):
            if not entry.startswith(DOUBTFUL) or self._reads_as_drug(start, end):
                marks = self.marks.of_phrase(start, end, OF_DRUG)
                yield Finding("medication", entry.removeprefix(DOUBTFUL), start, end, marks)

    def _reads_as_drug(self, start: int, end: int) -> bool:
        after = self.keys[end : end + 4]
        if after[0] in _MEASURED or not _VOLUMES.isdisjoint(after):
            return False
        return (
            not _UNITS.isdisjoint(after[:2])
            or _TAKEN.search(self.note.roles, max(start - 3, 0), start) is not None
            or self.section_of[start] in ("medications", "allergies")
        )
