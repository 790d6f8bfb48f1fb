"""Cluster membership: which group of the training notes a visit's text belongs with."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from visitscore_contracts.graph import Graph
from visitscore_contracts.package import Package
from visitscore_contracts.result import DECIMALS, Answer, ClusterScore, InsufficientData, ModelRef
from visitscore_contracts.text import Reading, TextReader, count_terms
from visitscore_contracts.visit import Visit

GRAPH = "cluster.onnx"
CLUSTERS = "clusters.json"

TERMS_SHOWN = 5
_CELLS_A_RUN = 16_384


class ClustersFile(msgspec.Struct, frozen=True):
    names: list[str]
    min_similarity: float
    """A text is far from everything if its cosine with every cluster's mean is under this."""
    min_terms: int


class Counted(NamedTuple):
    ids: NDArray[np.intp]
    counts: NDArray[np.intp]
    reading: Reading


class ClusterPredictor:
    def __init__(self, package: Package, ref: ModelRef) -> None:
        self._ref = ref
        self._reader = TextReader(package, ref)
        self._graph = Graph(package.files[GRAPH])
        self._clusters = msgspec.json.decode(package.files[CLUSTERS], type=ClustersFile)

    def encode(self, visit: Visit) -> Counted | InsufficientData:
        reading = self._reader.read(visit)
        if isinstance(reading, InsufficientData):
            return reading
        ids, counts = count_terms(reading.ids)
        if len(ids) < self._clusters.min_terms:
            return self._abstain("too few of its terms tell clusters apart", reading)
        return Counted(ids, counts, reading)

    def predict(self, encoded: Sequence[Counted | InsufficientData]) -> list[Answer]:
        answers: list[Any] = list(encoded)
        for places in _runs(encoded):
            notes = [answers[place] for place in places]
            for place, answer in zip(places, self._score(notes), strict=True):
                answers[place] = answer
        return answers

    def _score(self, notes: Sequence[Counted]) -> Iterator[Answer]:
        shape = len(notes), max(len(notes[-1].ids), TERMS_SHOWN)
        ids, counts = np.zeros(shape, np.int64), np.zeros(shape)
        for row, note in enumerate(notes):
            ids[row, : len(note.ids)] = note.ids
            counts[row, : len(note.ids)] = note.counts
        outputs = self._graph.run(ids=ids, counts=counts)
        names = self._reader.names
        for note, memberships, similarity, telling, evidence in zip(
            notes, *(output.tolist() for output in outputs), strict=True
        ):
            if not similarity >= self._clusters.min_similarity:
                yield self._abstain("it is far from everything trained on", note.reading)
                continue
            best = memberships.index(max(memberships))
            terms = [names[t] for t, e in zip(telling, evidence, strict=True) if e > 0]
            yield ClusterScore(
                model=self._ref,
                warnings=note.reading.warnings,
                unknown_words=note.reading.unknown_words,
                id=best + 1,
                name=self._clusters.names[best],
                memberships=[round(share, DECIMALS) for share in memberships],
                terms=list(dict.fromkeys(terms)),
            )

    def _abstain(self, why: str, reading: Reading) -> InsufficientData:
        reason = f"the visit fits no cluster: {why}"
        return InsufficientData(
            model=self._ref,
            warnings=reading.warnings,
            unknown_words=reading.unknown_words,
            reason=reason,
            missing=[],
        )


def _runs(encoded: Sequence[Counted | InsufficientData]) -> Iterator[list[int]]:
    """The places of the notes to score, shortest first, in runs that need little padding."""
    lengths = [(len(note.ids), i) for i, note in enumerate(encoded) if isinstance(note, Counted)]
    run: list[int] = []
    for length, place in sorted(lengths):
        if run and length * len(run) > _CELLS_A_RUN:
            yield run
            run = []
        run.append(place)
    if run:
        yield run
