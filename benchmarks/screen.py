"""Measures every screen method in nested cross-validation, and what the default abstains on."""

import os
import time
from dataclasses import replace
from pathlib import Path
from typing import get_args

from visitscore_contracts.model import Model
from visitscore_contracts.result import Score
from visitscore_contracts.visit import Visit
from visitscore_trainer.screen.settings import Method
from visitscore_trainer.study import read_study
from visitscore_trainer.table import read_table
from visitscore_trainer.training import Training, train_model

SHARED = Path(os.environ.get("VISITSCORE_SHARED", Path(__file__).parents[2] / "shared"))
OTHER_TEXTS = {
    "spanish_notes.csv": "text",
    "notes_clinic.csv": "note",
    "notes_operative.csv": "note",
    "parkinson_transcripts.csv": "transcript",
}


def train(name: str, **keys: object) -> Training:
    study = read_study(SHARED / "studies" / f"{name}.toml")
    settings = study.models["screen"].model_copy(update=keys)
    return train_model(replace(study, models={"screen": settings}), "screen")


def auc(training: Training) -> str:
    return "{auc:.3f} ({auc_low:.2f} to {auc_high:.2f})".format(**training.evaluation.metrics)


def microseconds(training: Training, batch: int) -> float:
    predictor, visits = Model(training.package).predictor, training.visits
    batches = [visits[i : i + batch] for i in range(0, len(visits), batch)]
    for _ in ("warm", "timed"):
        start = time.process_time()
        for part in batches:
            predictor.predict([predictor.encode(visit) for visit in part])
    return (time.process_time() - start) / len(visits) * 1e6


def measure(method: str) -> Training:
    start = time.process_time()
    training = train("depression-texts", method=method)
    seconds = time.process_time() - start
    print(
        f"| `{method}` | {auc(training)} | {seconds:.1f} | {microseconds(training, 1):.0f} | "
        f"{microseconds(training, 500):.0f} | "
        f"{auc(train('parkinson-transcripts', method=method))} |",
        flush=True,
    )
    return training


def main() -> None:
    print(
        "| Method | Depression AUC | CPU s to train | µs a text | µs in a batch | Parkinson AUC |"
    )
    print("|---" * 6 + "|")
    default, *_ = [measure(method) for method in get_args(Method)]
    dropped = train("depression-texts", method="tfidf-linear", drop_stop_words=True)
    print(f"\ntfidf-linear without stop words: {auc(dropped)}")
    print(
        f"\nAbstained on held-out depression texts: {default.evaluation.metrics['abstained']:.1%}"
    )
    model = Model(default.package)
    for file, column in OTHER_TEXTS.items():
        texts = read_table(SHARED / "data" / file).values(column)
        answers = model.answer([Visit(observations={"Deptext": text}) for text in texts])
        print(f"On {file}: {sum(not isinstance(a, Score) for a in answers) / len(answers):.1%}")


if __name__ == "__main__":
    main()
