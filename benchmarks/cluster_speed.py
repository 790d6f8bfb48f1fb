"""Times clustering: `serving` for each method, or `training NOTES [METHOD]` on so many notes."""

import resource
import sys
import time
from collections.abc import Callable
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from cluster_tasks import Note, Task, specialties

from visitscore_contracts.model import Model
from visitscore_contracts.result import InsufficientData
from visitscore_contracts.term_counts import Counted
from visitscore_contracts.text import count_terms
from visitscore_trainer.cluster.settings import ClusterSettings
from visitscore_trainer.training import Training, train_model


def train(task: Task, **settings: object) -> Training:
    with TemporaryDirectory() as folder:
        study = task.study(Path(folder), **settings)
        start = time.process_time()
        training = train_model(study, "cluster")
    print(
        f"{' '.join(map(str, settings.values())):18}{len(task.notes):,} notes: "
        f"{time.process_time() - start:.1f} s, "
        f"peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GB, "
        f"accuracy {training.package.manifest.metrics['accuracy']:.3f}",
        flush=True,
    )
    return training


def grown(size: int) -> Task:
    """Simulated notes: half of a real note's words, with some from another of its specialty."""
    random, real = Random(0), specialties("mixed").notes
    words = [(note.label, note.note.split(" ")) for note in real]
    alike = {label: [text for other, text in words if other == label] for label, _ in words}
    notes = []
    for number in range(size):
        label, text = random.choice(words)
        parts = text, random.choice(alike[label]), random.choice(alike[label])
        kept = [
            w
            for part, p in zip(parts, (0.5, 0.25, 0.25), strict=True)
            for w in part
            if random.random() < p
        ]
        notes.append(Note(str(number), " ".join(kept), label))
    return Task("grown", notes)


def microseconds(job: Callable[[], object], notes: int) -> float:
    times = []
    for _ in range(5):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times) / notes * 1e6


def time_serving(training: Training) -> None:
    model = Model(training.package)
    predictor, visits = model.predictor, training.visits
    encoded = [predictor.encode(visit) for visit in visits]
    readings = [each.reading for each in encoded if not isinstance(each, InsufficientData)]
    jobs = {
        "whole": lambda: [model.answer([visit]) for visit in visits],
        "past note analysis": lambda: [
            predictor.predict([Counted(*count_terms(each.ids), each)]) for each in readings
        ],
        "that in a batch": lambda: predictor.predict(
            [Counted(*count_terms(each.ids), each) for each in readings]
        ),
    }
    figures = (f"{name} {microseconds(job, len(visits)):.0f}" for name, job in jobs.items())
    print(f"{'':18}microseconds a note: {', '.join(figures)}")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["serving", *methods]:
            for variant in ClusterSettings.variants()[::2]:
                if variant["method"] in methods or not methods:
                    time_serving(train(specialties("mixed"), **variant))
        case ["training", notes, *method]:
            train(grown(int(notes)), method=method[0] if method else "graph")
        case _:
            sys.exit(__doc__)
