"""Fits clusters to a cohort's texts, and packages them."""

from collections.abc import Sequence

import msgspec
import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.preprocessing import normalize

from visitscore_contracts.kinds.cluster import CLUSTERS, GRAPH, ClustersFile
from visitscore_contracts.model import Model
from visitscore_contracts.notes import View
from visitscore_contracts.promotions import Check
from visitscore_contracts.result import Answer, ClusterScore
from visitscore_trainer.cluster.centres import fit_centres
from visitscore_trainer.cluster.estimator import Clustering
from visitscore_trainer.cluster.settings import ClusterSettings
from visitscore_trainer.cluster.spectral import distil, embed
from visitscore_trainer.cohort import Cohort
from visitscore_trainer.learner import Evaluation, Fitted, Rows
from visitscore_trainer.text.coded import read_coded
from visitscore_trainer.text.corpus import Corpus
from visitscore_trainer.text.vocabulary import Vocabulary, weigh


class ClusterLearner:
    def __init__(self, cohort: Cohort, settings: ClusterSettings, *, seed: int) -> None:
        self.cohort, self.settings, self.seed = cohort, settings, seed
        coded = read_coded(cohort, cohort.table.columns(settings.coded), settings.code_book)
        cumulative = settings.history == "cumulative"
        self.corpus = Corpus(cohort, settings, [View()], coded=coded, cumulative=cumulative)
        self.rows = self.corpus.rows
        labels = cohort.values(settings.label) if settings.label else [None] * len(cohort)
        self.label_names, self.labels = np.unique([x or "" for x in labels], return_inverse=True)
        self.whole: Clustering | None = None

    def fit(self, rows: Rows, *, like: Model | None) -> Fitted:
        clusters = self.settings.clusters or 3
        vocabulary = Vocabulary.fit(self.corpus, rows)
        rare = vocabulary.share <= 0.2
        if np.median(vocabulary.keep(rare).counts(rows).count_nonzero(axis=1)) >= 40:
            vocabulary = vocabulary.keep(rare)
        rows = self.corpus.shuffled(rows)
        rows = rows[np.sort(np.unique(self.cohort.patients[rows], return_index=True)[1])][:5000]
        notes = weigh(vocabulary.counts(rows), vocabulary.idf)
        projection = distil(notes, embed(notes, clusters))
        fuzzy = self.settings.assign == "fuzzy"
        centres = fit_centres(normalize(notes @ projection), clusters, fuzzy=fuzzy, seed=self.seed)
        model = Clustering(vocabulary, projection, centres)
        members = np.eye(clusters)[model.memberships(rows).argmax(axis=1)]
        if self.whole:
            overlap = self.whole.memberships(rows).T @ members
            order = linear_sum_assignment(overlap, maximize=True)[1]
            model, members = model.reordered(order), members[:, order]
        self.whole = self.whole or model
        profiles = normalize((notes.T @ members).T)
        evidence = profiles - profiles.mean(axis=0)
        topics = list(np.argsort(-evidence, axis=1)[:, :30])
        majority = (members.T @ np.eye(len(self.label_names))[self.labels[rows]]).argmax(axis=1)
        names = [
            str(self.label_names[label]) or vocabulary.names[topic[0]]
            for label, topic in zip(majority, topics, strict=True)
        ]
        floor = float(np.quantile((notes @ profiles.T).max(axis=1), 0.01)) * 0.75
        files = vocabulary.files(min_present=self.settings.min_present) | {
            GRAPH: model.graph(profiles, evidence),
            CLUSTERS: msgspec.json.encode(ClustersFile(names, floor, 3)),
        }
        return Fitted(
            vocabulary.fields(),
            files,
            vocabulary.probes(topics),
            model.memberships,
            {"clusters": [{"id": i + 1, "name": name} for i, name in enumerate(names)]},
            self.corpus.cumulative,
        )

    def evaluate(self, held_out: Sequence[Answer], final: Sequence[Answer]) -> Evaluation:
        ids = np.array([a.id if isinstance(a, ClusterScore) else 0 for a in held_out])
        labels = self.labels[self.rows]
        table = np.eye(ids.max() + 1)[ids, 1:].T @ np.eye(len(self.label_names))[labels]
        accuracy = table[linear_sum_assignment(table, maximize=True)].sum() / len(ids)
        metrics = {"accuracy": accuracy, "abstained": float(np.mean(ids == 0))}
        return Evaluation(metrics, f"matched accuracy {accuracy:.2f}", [])

    def compare(self, held_out: Sequence[Answer], champion: Sequence[Answer]) -> Sequence[Check]:
        return []
