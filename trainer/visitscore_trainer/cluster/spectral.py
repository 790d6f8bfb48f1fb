"""The `graph` method: a spectral embedding of the notes' nearest-neighbour graph."""

import numpy as np
from scipy.sparse import csr_array, diags_array
from scipy.sparse.linalg import eigsh
from sklearn.linear_model import Ridge
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import normalize

from visitscore_trainer.cluster.centres import Matrix


def embed(notes: csr_array, dimensions: int) -> Matrix:
    graph = csr_array(kneighbors_graph(notes, min(15, notes.shape[0] // 4), metric="cosine"))
    graph = graph + graph.T
    scale = diags_array(graph.sum(axis=1) ** -0.5)
    start = np.random.default_rng(0).random(notes.shape[0])
    points: Matrix = normalize(eigsh(scale @ graph @ scale, dimensions, which="LA", v0=start)[1])
    return points


def distil(notes: csr_array, points: Matrix) -> Matrix:
    """The linear map from weighted terms that best gives `points`: (terms, dimensions)."""
    projection: Matrix = Ridge(fit_intercept=False, solver="sparse_cg").fit(notes, points).coef_.T
    return projection
