"""A note's sections and mentions, with their places in the text."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal

import msgspec

from visitscore_contracts.notes.findings import Finding, Kind, Reading
from visitscore_contracts.notes.lexicon import Lexicon, key
from visitscore_contracts.notes.marks import FAMILY, IF, NO, OF_DRUG, OF_FINDING
from visitscore_contracts.notes.prescription import Prescriptions
from visitscore_contracts.notes.tokens import bounds, spelling


class Section(msgspec.Struct, frozen=True):
    name: str
    start: int
    end: int


class Mention(msgspec.Struct, frozen=True):
    kind: Kind
    name: str
    start: int
    end: int
    negated: bool
    experiencer: Literal["patient", "family"]
    hypothetical: bool
    section: str | None
    dose: str | None = None
    frequency: str | None = None
    duration: str | None = None


class Annotation(msgspec.Struct, frozen=True):
    sections: list[Section]
    mentions: list[Mention]


def annotate(
    text: str, reading: Reading, prescriptions: Prescriptions, terms: Iterable[str]
) -> Annotation:
    starts, ends = bounds(text)
    starts, ends = reading.note.align(starts, len(text)), reading.note.align(ends, len(text))
    symptoms, medications = list(reading.symptoms()), list(reading.medications())
    found = [
        (finding, ()) for finding in (*symptoms, *_terms(reading, terms, symptoms, medications))
    ]
    details = prescriptions.read(text, reading.note, medications, starts, ends)
    mentions = [
        Mention(
            kind,
            name,
            starts[start],
            ends[end - 1],
            bool(marks & NO),
            "family" if marks & FAMILY else "patient",
            bool(marks & IF),
            reading.section_of[start],
            *detail,
        )
        for (kind, name, start, end, marks), detail in [
            *found,
            *zip(medications, details, strict=True),
        ]
    ]
    mentions.sort(key=lambda mention: (mention.start, mention.end))
    sections = [Section(name, starts[start], starts[end]) for name, start, end in reading.sections]
    return Annotation(sections, mentions)


def _terms(
    reading: Reading, terms: Iterable[str], symptoms: list[Finding], medications: list[Finding]
) -> Iterator[Finding]:
    """Every place of every term, overlapping or not."""
    names: dict[str, list[str]] = {}
    for term in dict.fromkeys(terms):
        if phrase := spelling(term, key):
            names.setdefault(phrase, []).append(term)
            # The stop of "p.o." is dropped from a note where the sentence goes on.
            if (short := spelling(_without_abbreviation_stops(term), key)) != phrase:
                names.setdefault(short, []).append(term)
    if not names:
        return
    # "Stopped" denies a drug and not a finding, so it matters which of the two a term is.
    counted = {
        at: bits
        for findings, bits in ((symptoms, OF_FINDING), (medications, OF_DRUG))
        for finding in findings
        for at in range(finding.start, finding.end)
    }
    lexicon = Lexicon({phrase: phrase for phrase in names})
    for start in lexicon.starts(reading.keys):
        places = {
            term: end for end, phrase in lexicon.at(reading.keys, start) for term in names[phrase]
        }
        for term, end in places.items():
            marks = reading.marks.of_phrase(start, end, counted.get(end - 1, OF_FINDING | OF_DRUG))
            yield Finding("term", term, start, end, marks)


def _without_abbreviation_stops(term: str) -> str:
    return re.sub(r"(?<=\w\.\w)\.(?!\w)", "", term)
