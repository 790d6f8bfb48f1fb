"""Resolves vocabularies into the plain rules that a model package carries."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from visitscore_contracts.notes import Rules


def build_rules(
    language: str = "en",
    *,
    views: Iterable[str] = ("symptoms", "medications"),
    symptom_files: Sequence[Path] = (),
    medication_files: Sequence[Path] = (),
) -> Rules:
    stop = "the and was were with for that this has had have are she his her from los las del con"
    symptoms = "tremor pain fever cough nausea vomiting headache rigidity insomnia fatigue rash"
    drugs = "levodopa risperidone clozapine aspirin metformin lisinopril sertraline ibuprofen"
    return Rules(
        language,
        stop.split(),
        {word: word for word in symptoms.split()},
        {word: word for word in drugs.split()},
    )
