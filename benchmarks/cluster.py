"""Measures the default clustering on unseen notes, beside scikit-learn's TF-IDF with k-means.

Parts: files, further, spoilt, abstention, retraining. With none named, it runs them all.
"""

import sys
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import numpy as np
from cluster_tasks import FILES, Task, column, further_tasks, specialties, spoilt
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline

from visitscore_contracts.model import Model
from visitscore_contracts.visit import Visit
from visitscore_trainer.cluster.agreement import clusters_of, matched
from visitscore_trainer.cluster.labels import read_label
from visitscore_trainer.gate.evidence import Champion, gather_evidence
from visitscore_trainer.training import Training, train_model


def train(task: Task, seed: int = 0, champion: Model | None = None) -> Training:
    with TemporaryDirectory() as folder:
        return train_model(task.study(Path(folder)), "cluster", seed=seed, champion=champion)


def accuracy(training: Training) -> float:
    return training.package.manifest.metrics["accuracy"]


def baseline(training: Training) -> float:
    """On the same folds. Each fold's clusters get their own matching, which flatters it."""
    cohort = training.cohort
    texts, labels = np.array(cohort.values("note"), object), read_label(cohort, "label").groups
    folds = training.fold_rule.assign(cohort)
    right = 0
    for fold in np.unique(folds):
        words = TfidfVectorizer(stop_words="english", sublinear_tf=True, min_df=3)
        model = make_pipeline(words, KMeans(labels.max() + 1, n_init=10, random_state=0))
        found = model.fit(texts[folds != fold]).predict(texts[folds == fold])
        right += int(np.sum(matched(found, labels[folds == fold]) == labels[folds == fold]))
    return right / len(labels)


def measure(tasks: Iterable[Task]) -> None:
    print(f"{'':34}notes  default  k-means  seeds agree  unscored  gate")
    figures = []
    for task in tasks:
        ours, other = train(task), train(task, seed=1)
        first, second = clusters_of(ours.held_out), clusters_of(other.held_out)
        row = accuracy(ours), baseline(ours), np.mean(matched(second, first) == first)
        figures.append(row)
        failed = [check.name for check in ours.evaluation.checks if not check.passed]
        print(
            f"{task.name:34}{len(task.notes):5}{row[0]:9.3f}{row[1]:9.3f}{row[2]:13.3f}"
            f"{np.mean(first < 0):10.3f}  {', '.join(failed) or 'passes'}",
            flush=True,
        )
    mean = np.mean(figures, axis=0)
    print(f"{'mean':39}{mean[0]:9.3f}{mean[1]:9.3f}{mean[2]:13.3f}")
    print(f"error against that of k-means: {(1 - mean[0]) / (1 - mean[1]):.2f}\n")


def measure_spoilt() -> None:
    for task in map(specialties, FILES):
        clean = accuracy(train(task))
        for other in spoilt(task):
            print(f"{task.name:10}{other.name:40}{accuracy(train(other)) - clean:+.3f}", flush=True)


def measure_abstention() -> None:
    random = Random(0)
    notes = [note.note for note in specialties("mixed").notes]
    texts = {
        "one line": [" ".join(note.split()[:8]) for note in notes],
        "junk": ["".join(random.choices("abcdefghijklmnopqrstuvwxyz    ", k=900)) for _ in notes],
        "Spanish": column("spanish_notes", "text"),
        "everyday prose": column("depression_texts", "Deptext"),
        "fables read aloud": column("parkinson_transcripts", "transcript"),
        "other hospitals' notes": column("visit_notes", "note"),
    }
    for task in map(specialties, FILES):
        model = Model(train(task).package)
        for name, some in texts.items():
            answers = model.answer([Visit(observations={"note": text}) for text in some])
            print(f"{task.name:10}{name:25}{np.mean(clusters_of(answers) < 0):7.1%} unscored")


def measure_retraining() -> None:
    """The champion has nine tenths of the notes, and the candidate all, with another seed."""
    for task in map(specialties, FILES):
        passed = []
        for seed in range(7):
            old = train(
                replace(task, notes=Random(seed).sample(task.notes, len(task.notes) * 9 // 10))
            )
            champion = Champion(Model(old.package), old.fold_rule, old.fold_packages)
            checks = gather_evidence(train(task, seed + 1, champion.model), champion).checks
            passed.append(all(check.passed for check in checks))
            print(*(f"  {c.name}: {c.figures}\n" for c in checks if not c.passed), end="")
        print(f"{task.name:10}{sum(passed)} of {len(passed)} retrainings pass", flush=True)


PARTS = {
    "files": lambda: measure(map(specialties, FILES)),
    "further": lambda: measure(further_tasks()),
    "spoilt": measure_spoilt,
    "abstention": measure_abstention,
    "retraining": measure_retraining,
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
