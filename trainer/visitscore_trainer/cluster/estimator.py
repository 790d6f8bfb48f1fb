"""A fitted clustering, and the same arithmetic as an ONNX graph."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.preprocessing import normalize

from visitscore_contracts.kinds.cluster import TERMS_SHOWN
from visitscore_trainer.cluster.centres import NEAREST, Centres, Matrix
from visitscore_trainer.learner import Rows
from visitscore_trainer.onnx_graph import GraphBuilder
from visitscore_trainer.text.vocabulary import Vocabulary, weigh


@dataclass(frozen=True)
class Clustering:
    vocabulary: Vocabulary
    projection: Matrix
    centres: Centres

    def notes(self, rows: Rows) -> csr_array:
        return weigh(self.vocabulary.counts(rows), self.vocabulary.idf)

    def points(self, rows: Rows) -> Any:
        return normalize(self.notes(rows) @ self.projection)

    def memberships(self, rows: Rows) -> Matrix:
        return self.centres.memberships(self.points(rows))

    def reordered(self, order: NDArray[np.intp]) -> "Clustering":
        return replace(self, centres=self.centres.reordered(order))

    def graph(self, profiles: Matrix, evidence: Matrix) -> bytes:
        g = GraphBuilder()
        ids = g.input("ids", np.int64, ["notes", "terms"])
        counts = g.input("counts", np.float64, ["notes", "terms"])
        weights = g.op("Log", g.op("Add", counts, g.constant(1)))
        weights = g.op("Mul", weights, g.op("Gather", g.constant(self.vocabulary.idf), ids))
        weights = g.op("LpNormalization", weights)

        def project(table: Matrix) -> str:
            rows = g.op("Gather", g.constant(table), ids)
            return g.op("Einsum", weights, rows, equation="nt,ntd->nd")

        points = g.op("LpNormalization", project(self.projection))
        near = g.op("MatMul", points, g.constant(self.centres.vectors.T))
        if self.centres.fuzzy:
            near = g.op("Neg", g.op("Log", g.op("Sub", g.constant(1 + NEAREST), near)))
        shares = g.op("Softmax", g.op("Mul", near, g.constant(self.centres.sharpness)))
        similarity = g.op("ReduceMax", project(profiles.T), g.constant([1], np.int64), keepdims=0)
        first = g.op(
            "Mul", g.op("ArgMax", shares, axis=1), g.constant(len(self.vocabulary), np.int64)
        )
        pull = g.op("Gather", g.constant(evidence.ravel()), g.op("Add", first, ids))
        top = g.op("TopK", g.op("Mul", pull, weights), g.constant([TERMS_SHOWN], np.int64))
        g._nodes[-1].output.append("places")
        telling = g.op("GatherElements", ids, "places", axis=1)
        return g.build(memberships=shares, similarity=similarity, terms=telling, evidence=top)
