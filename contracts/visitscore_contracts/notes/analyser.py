"""Turns a note into the terms that models count."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple

import numpy as np
import Stemmer
from numpy.typing import NDArray

from visitscore_contracts.notes.rules import Rules


@dataclass(frozen=True)
class View:
    kind: Literal["words", "symptoms", "medications"] = "words"
    sections: tuple[str, ...] = ()
    stem: bool = True
    context: bool = True
    leak_words: tuple[str, ...] = ()


class Encoded(NamedTuple):
    ids: NDArray[np.int32]
    words: int
    known: int


class Analyser:
    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self._stop = frozenset(rules.stop_words)
        self._stem = Stemmer.Stemmer(rules.language).stemWord

    def terms(self, text: str, view: View) -> list[str]:
        terms, prefix = [], ""
        lexicon = self.rules.symptoms if view.kind == "symptoms" else self.rules.medications
        for word in re.findall(r"[^\W\d_]+|\.", text.lower()):
            if word in ("no", "not", "denies", "without", "sin"):
                prefix = "no " if view.context else ""
            elif word in (".", "but"):
                prefix = ""
            elif any(fnmatchcase(word, leak) for leak in view.leak_words):
                continue
            elif view.kind != "words":
                terms += [prefix + lexicon[word]] if word in lexicon else []
            elif len(word) > 2 and word not in self._stop:
                terms.append(prefix + (self._stem(word) if view.stem else word))
        return terms

    def encoder(
        self, view: View, vocabulary: Sequence[str], familiar: Iterable[str] = ()
    ) -> "Encoder":
        return Encoder(self, view, vocabulary, familiar)


class Encoder:
    def __init__(
        self, analyser: Analyser, view: View, vocabulary: Sequence[str], familiar: Iterable[str]
    ) -> None:
        self._analyser, self._view = analyser, view
        self._ids = {term: index for index, term in enumerate(vocabulary)}
        self._known = {term.split()[-1] for term in (*vocabulary, *familiar)}

    def encode(self, text: str) -> Encoded:
        terms = self._analyser.terms(text, self._view)
        ids = np.array([self._ids[term] for term in terms if term in self._ids], np.int32)
        return Encoded(ids, len(terms), sum(term.split()[-1] in self._known for term in terms))
