"""A fitted cure model: a table of log-odds, with one row for each cell of each attribute."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from visitscore_contracts.result import DECIMALS
from visitscore_trainer.cure.grid import Grid

MAX_LOG_ODDS = float(logit(1 - 10**-DECIMALS))
"""No answer rounds to a certainty."""


@dataclass(frozen=True)
class Layout:
    """Where each attribute's cells lie in the table."""

    grids: Sequence[Grid]

    @cached_property
    def starts(self) -> NDArray[np.intp]:
        """Each attribute's first row, and then the table's length."""
        return np.cumsum([0, *(grid.unknown + 1 for grid in self.grids)])

    @cached_property
    def owner(self) -> NDArray[np.intp]:
        """Each row's attribute."""
        return np.repeat(np.arange(len(self.grids)), np.diff(self.starts))

    @cached_property
    def known(self) -> NDArray[np.bool_]:
        """Whether each row is for a known value."""
        return np.concatenate([np.arange(g.unknown + 1) < g.unknown for g in self.grids])

    def index(self, cells: NDArray[np.intp]) -> NDArray[np.intp]:
        """The table's rows for cells of shape (visits, attributes)."""
        return cells + self.starts[:-1]


@dataclass(frozen=True)
class Estimator:
    layout: Layout
    base_rate: float
    log_odds: NDArray[np.float64]
    """Each row's term, which is 0 for an unknown value: (rows,)."""
    spread: NDArray[np.float64]
    """Summed over a visit's rows, its length is the log-odds' standard error: (rows, rank)."""
    weights: NDArray[np.float64]
    """Each attribute's share of the model's weight: (attributes,)."""
    information: NDArray[np.float64]
    """How far learning each attribute moves the log-odds, as a deviation: (attributes,)."""
    log_slope: float = 0.0
    shift: float = 0.0
    """With a share m of the weight missing, terms grow by exp(m * log_slope), plus m * shift."""

    def probability(self, cells: NDArray[np.intp]) -> NDArray[np.float64]:
        index = self.layout.index(cells)
        missing = ~self.layout.known[index] @ self.weights
        evidence = self.log_odds[index].sum(axis=1) * np.exp(missing * self.log_slope)
        total = logit(self.base_rate) + missing * self.shift + evidence
        return np.asarray(expit(np.clip(total, -MAX_LOG_ODDS, MAX_LOG_ODDS)))
