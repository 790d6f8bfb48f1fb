"""The cure model's share of training: its rows, its fits and its evaluation."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from visitscore_contracts.model import Model
from visitscore_contracts.promotions import Check
from visitscore_contracts.result import Answer
from visitscore_trainer.cohort import Cohort
from visitscore_trainer.cure.attributes import choose_attributes
from visitscore_trainer.cure.estimator import Layout
from visitscore_trainer.cure.export import made_up_visits, package_files
from visitscore_trainer.cure.fitting import fit_estimator
from visitscore_trainer.cure.grid import Grid
from visitscore_trainer.cure.outcome import Outcome
from visitscore_trainer.cure.settings import CureSettings
from visitscore_trainer.evaluation.binary import Predictions
from visitscore_trainer.evaluation.checks import champion_checks, own_checks
from visitscore_trainer.learner import Evaluation, Fitted, Rows


class CureLearner:
    def __init__(self, cohort: Cohort, settings: CureSettings, *, seed: int) -> None:
        self.cohort = cohort
        self.settings = settings
        self.outcome = Outcome.read(cohort, settings)
        self.rows: Rows = np.flatnonzero(self.outcome.known)
        self.columns, remarks = choose_attributes(cohort, settings, self.outcome.column)
        self._remarks = [*self.outcome.remarks, *remarks]

    def fit(self, rows: Rows, *, like: Model | None) -> Fitted:
        fields = [column.field(rows, self.cohort.patients) for column in self.columns]
        values = [c.encode(field) for c, field in zip(self.columns, fields, strict=True)]
        grids = [Grid.of(field, v[rows]) for field, v in zip(fields, values, strict=True)]
        cells = np.column_stack([grid.cells(v) for grid, v in zip(grids, values, strict=True)])
        estimator = fit_estimator(
            Layout(grids), cells[rows], self.outcome.cured[rows], self.cohort.patients[rows]
        )

        def reference(rows: Rows) -> NDArray[np.float64]:
            return estimator.probability(cells[rows])[:, None]

        return Fitted(
            fields=fields,
            files=package_files(estimator, self.settings),
            probes=made_up_visits(fields),
            reference=reference,
        )

    def predictions(self, answers: Sequence[Answer]) -> Predictions:
        """The answers to `rows`, beside what happened."""
        rows = self.rows
        return Predictions.of(answers, self.outcome.cured[rows], self.cohort.patients[rows])

    def evaluate(self, held_out: Sequence[Answer], final: Sequence[Answer]) -> Evaluation:
        predictions = self.predictions(held_out)
        return Evaluation(
            metrics=predictions.metrics(),
            headline=predictions.headline(),
            checks=own_checks(predictions, self.settings.gate),
            remarks=self._remarks,
        )

    def compare(self, held_out: Sequence[Answer], champion: Sequence[Answer]) -> Sequence[Check]:
        ours, theirs = self.predictions(held_out), self.predictions(champion)
        return champion_checks(ours, theirs, self.settings.gate)
