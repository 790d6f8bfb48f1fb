"""Logistic regression with a Gaussian prior, by Newton's method."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit


def fit_logistic(
    design: NDArray[np.float64],
    cured: NDArray[np.bool_],
    precision: NDArray[np.float64],
    offset: NDArray[np.float64] | float = 0.0,
) -> NDArray[np.float64]:
    """The coefficients of `design`, of shape (visits, terms), each shrunk towards 0."""
    weights = np.zeros(design.shape[1])
    for _ in range(25):
        p = expit(design @ weights + offset)
        curvature = (design.T * (p * (1 - p))) @ design + np.diag(precision)
        step = np.linalg.solve(curvature, design.T @ (cured - p) - precision * weights)
        weights += step / max(1.0, np.abs(step).max())
        if np.abs(step).max() < 1e-5:
            break
    return weights
