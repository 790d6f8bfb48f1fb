"""An attribute's cells: its categories, or fine steps along its numbers, and one for unknown."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from visitscore_contracts.fields import Field

_KNOTS = 9
_STEPS = 8
_FEW_VALUES = 16


@dataclass(frozen=True)
class Grid:
    field: Field
    edges: NDArray[np.float64]
    """The values at which a new cell starts."""
    centres: NDArray[np.float64]
    """A typical value of each known cell."""
    smooth: bool
    """Whether neighbouring cells are alike, so that they can share evidence."""

    @classmethod
    def of(cls, field: Field, values: NDArray[np.float64], cuts: Sequence[float] = ()) -> Self:
        if field.type == "category":
            return cls._around(field, np.arange(max(len(field.categories), 1.0)), smooth=False)
        known = values[~np.isnan(values)]
        if cuts:
            low, high = field.range or (cuts[0], cuts[-1])
            ends = np.array([min(low, cuts[0] - 1e-9), *cuts, max(high, cuts[-1])])
            return cls(field, ends[1:-1], (ends[:-1] + ends[1:]) / 2, smooth=False)
        distinct = np.unique(known) if len(known) else np.zeros(1)
        if len(distinct) <= _FEW_VALUES and not (distinct % 1).any():
            return cls._around(field, distinct, smooth=len(distinct) > 2)
        # Equal steps between a few quantiles follow the data without listing its values.
        knots = np.unique(np.quantile(known, np.linspace(0, 1, _KNOTS)))
        steps = np.linspace(0, len(knots) - 1, max(_STEPS * (len(knots) - 1), 4 * _STEPS) + 1)
        centres = np.unique(np.interp(steps, np.arange(len(knots)), knots))
        return cls._around(field, centres, smooth=True)

    @classmethod
    def _around(cls, field: Field, centres: NDArray[np.float64], *, smooth: bool) -> Self:
        return cls(field, (centres[:-1] + centres[1:]) / 2, centres, smooth)

    @property
    def unknown(self) -> int:
        """The last cell, which is also the number of known cells."""
        return len(self.centres)

    def cells(self, values: NDArray[np.float64]) -> NDArray[np.intp]:
        return np.searchsorted(np.append(self.edges, np.inf), values, side="right")
