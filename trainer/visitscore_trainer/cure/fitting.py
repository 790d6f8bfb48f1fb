"""Fitting the cure model's table."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from visitscore_contracts.result import DECIMALS
from visitscore_trainer.cure.estimator import Estimator, Layout
from visitscore_trainer.cure.logistic import fit_logistic

_FOLDS = 10


def fit_estimator(
    layout: Layout, cells: NDArray[np.intp], cured: NDArray[np.bool_], patients: NDArray[np.intp]
) -> Estimator:
    random = np.random.default_rng(0)
    rate = round(float((cured.sum() + 0.5) / (len(cured) + 1)), DECIMALS)
    folds = patients % _FOLDS
    tables, errors, held = [], [], np.zeros(cells.shape)
    for j, grid in enumerate(layout.grids):
        size = grid.unknown + 1
        counts = np.bincount((folds * 2 + cured) * size + cells[:, j], minlength=_FOLDS * 2 * size)
        counts = counts.reshape(_FOLDS, 2, size)[..., :-1]
        counts = counts.sum(axis=0) - np.concatenate([counts, 0 * counts[:1]])
        share = counts[-1].sum(axis=0) / max(counts[-1].sum(), 1)
        rank = np.cumsum(share) - share / 2
        kernel = np.eye(grid.unknown)
        if grid.smooth:
            kernel = np.exp(-0.5 * ((rank[:, None] - rank) / (0.5 * len(cured) ** -0.2)) ** 2)
        prior = (counts.sum(axis=2, keepdims=True) + 0.5) / (counts.sum((1, 2), keepdims=True) + 1)
        density = (counts @ kernel + 10 * prior) / prior
        ratios = np.pad(np.log(density[:, 1] / density[:, 0]), [(0, 0), (0, 1)])
        held[:, j] = ratios[folds, cells[:, j]]
        tables.append(ratios[-1])
        errors.append(np.append(np.sqrt((1 / (density * prior)[-1]).sum(axis=0)), 0))
    active = np.ones(len(tables), dtype=bool)
    while True:
        design = np.column_stack([np.ones(len(cured)), held * active])
        fitted = fit_logistic(design, cured, np.r_[1e-3, [10.0] * len(tables)], logit(rate))
        if (fitted[1:] >= -1e-9).all():
            break
        active &= fitted[1:] > 0
    index = layout.index(cells)
    slopes = np.maximum(fitted[1:], 1e-3)
    log_odds = np.concatenate(tables) * slopes[layout.owner]
    weights = np.abs(log_odds[index]).mean(axis=0) + 1e-12
    weights /= weights.sum()
    log_odds += fitted[0] * weights[layout.owner] * layout.known
    kept = (random.random(cells.shape) > random.random((len(cured), 1)) * 0.7) & layout.known[index]
    missing = ~kept @ weights
    evidence = ((held * slopes + fitted[0] * weights) * kept).sum(axis=1)
    design = np.column_stack([missing * evidence, missing])
    log_slope, shift = fit_logistic(design, cured, np.ones(2), logit(rate) + evidence)
    directions = random.choice([-0.25, 0.25], (len(tables), 16)) * slopes[:, None]
    spread = np.concatenate(errors)[:, None] * directions[layout.owner]
    return Estimator(layout, rate, log_odds, spread, weights, weights, log_slope, shift)
