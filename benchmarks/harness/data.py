"""The public data, and larger or more varied data made from it."""

import csv
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from random import Random

from benchmarks.peers.ordinary import CATEGORIES, ITEMS, NUMBERS, Row, read_rows

ROOT = Path(__file__).resolve().parents[2]
SHARED = Path(os.environ.get("VISITSCORE_SHARED", ROOT.parent / "shared")).resolve()
DATA, STUDIES = SHARED / "data", SHARED / "studies"


def column(file: str, name: str) -> list[str]:
    return [row[name] for row in read_rows(DATA / f"{file}.csv")]


def write_rows(file: Path, rows: Iterable[Mapping[str, object]]) -> Path:
    rows = iter(rows)
    first = next(rows)
    with file.open("w", newline="", encoding="utf-8") as lines:
        writer = csv.DictWriter(lines, list(first))
        writer.writeheader()
        writer.writerows(chain([first], rows))
    return file


def real_notes() -> list[str]:
    """Those of 2 to 3 KB."""
    return [note for note in column("notes_mixed", "note") if 2000 <= len(note) <= 3000]


def real_visits(count: int = 1000) -> list[Row]:
    """Real notes, answers and attributes, drawn together at random."""
    random, notes = Random(0), real_notes()
    answers, strokes = read_rows(DATA / "parkinson_nms.csv"), read_rows(DATA / "stroke.csv")
    return [
        {"note": notes[n % len(notes)]}
        | {item: int(answered[item]) if answered[item] else None for item in ITEMS}
        | {name: float(stroke[name]) for name in NUMBERS}
        | {name: stroke[name] or None for name in CATEGORIES}
        for n in range(count)
        for answered, stroke in [(random.choice(answers), random.choice(strokes))]
    ]


def grown(texts: Sequence[str], labels: Sequence[str], size: int) -> Iterable[tuple[str, str]]:
    """Simulated texts and labels: half of a real text's words, and some from two like it."""
    random, alike = Random(0), defaultdict(list)
    for text, label in zip(texts, labels, strict=True):
        alike[label].append(text.split(" "))
    for label in random.choices(labels, k=size):
        parts = zip(random.choices(alike[label], k=3), (0.5, 0.25, 0.25), strict=True)
        kept = [word for words, share in parts for word in words if random.random() < share]
        yield " ".join(kept), label
