"""Resolves vocabularies into the plain rules that a model package carries."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from visitscore_contracts.notes import Rules
from visitscore_trainer.lexicon.drugs import medication_entries
from visitscore_trainer.lexicon.entries import Entries
from visitscore_trainer.lexicon.symptoms import symptom_entries
from visitscore_trainer.lexicon.term_files import read_term_file


def build_rules(
    language: str = "en",
    *,
    views: Iterable[str] = ("symptoms", "medications"),
    symptom_files: Sequence[Path] = (),
    medication_files: Sequence[Path] = (),
) -> Rules:
    """A language's rules with the lexicons that `views` need. A study's own terms come first."""
    rules, views = Rules.for_language(language), set(views)
    symptoms = medications = Entries({}, [])
    if "symptoms" in views:
        symptoms = _with_files(symptom_entries(language), symptom_files)
    if "medications" in views:
        medications = _with_files(medication_entries(language), medication_files)
    return msgspec.structs.replace(
        rules,
        symptoms=symptoms.phrases,
        medications=medications.phrases,
        sources=symptoms.sources + medications.sources,
    )


def _with_files(entries: Entries, files: Sequence[Path]) -> Entries:
    phrases = dict(entries.phrases)
    for file in files:
        phrases |= read_term_file(file)
    return Entries(phrases, entries.sources)
