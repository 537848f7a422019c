"""Coefficients shared by both arms: each kernel's mean is its atom plus z′β."""

import math
from typing import NamedTuple

import numpy as np

from efbench.arrays import Floats
from efbench.kernels.allocation import Atoms, Observations
from efbench.kernels.jit import kernel
from efbench.kernels.random import Stream, normal


class Regression(NamedTuple):
    """The rows hold residuals, that is, observations less z′β. With no covariates, nothing here costs anything."""

    covariates: tuple[Floats, Floats]
    """Per arm, (rows, p)."""
    ends: tuple[Floats, Floats]
    """Per arm, the observations' own lower and upper ends: (2, rows)."""
    gram: Floats
    """Per arm, Z′Z: (2, p, p)."""
    prior: Floats
    """Means and variances: (2, p)."""
    beta: Floats
    work: Floats
    """(p + 1, p)."""


_EMPTY = np.empty((0, 0))
NO_REGRESSION = Regression((_EMPTY, _EMPTY), (_EMPTY, _EMPTY), np.empty((2, 0, 0)), _EMPTY, np.empty(0), _EMPTY)


@kernel()
def draw_coefficients(
    rng: Stream, model: Regression, rows: tuple[Observations, Observations], x: Atoms, y: Atoms
) -> None:
    """The conjugate normal draw, given labels and atoms, found as a step from the current β."""
    p = model.beta.size
    factor, step = model.work[:p], model.work[p]
    for i in range(p):
        step[i] = (model.prior[0, i] - model.beta[i]) / model.prior[1, i]
        for j in range(p):
            factor[i, j] = (i == j) / model.prior[1, i]
    for arm in range(2):
        own, mixture = rows[arm], y if arm else x
        precision = 1 / float(mixture.sd[0]) ** 2
        for row in range(own.n):
            residual = (own.value[row] - mixture.mean[int(own.label[row])]) * precision
            for i in range(p):
                step[i] += model.covariates[arm][row, i] * residual
        for i in range(p):
            for j in range(p):
                factor[i, j] += model.gram[arm, i, j] * precision
    _solve_with_noise(rng, factor, step)
    for i in range(p):
        model.beta[i] += step[i]
    for arm in range(2):
        _shift_rows(rows[arm], model.covariates[arm], model.ends[arm], model.beta, step)


@kernel(inline=True)
def _solve_with_noise(rng: Stream, matrix: Floats, vector: Floats) -> None:
    """Replace b by a draw from N(A⁻¹ b, A⁻¹), and A by its Cholesky factor."""
    p = vector.size
    for i in range(p):
        for j in range(i + 1):
            for k in range(j):
                matrix[i, j] -= matrix[i, k] * matrix[j, k]
            matrix[i, j] = math.sqrt(matrix[i, j]) if i == j else matrix[i, j] / matrix[j, j]
        for k in range(i):
            vector[i] -= matrix[i, k] * vector[k]
        vector[i] /= matrix[i, i]
    for i in range(p - 1, -1, -1):
        vector[i] += normal(rng)
        for k in range(i + 1, p):
            vector[i] -= matrix[k, i] * vector[k]
        vector[i] /= matrix[i, i]


@kernel(inline=True)
def _shift_rows(rows: Observations, covariates: Floats, ends: Floats, beta: Floats, step: Floats) -> None:
    for row in range(rows.n):
        fitted, moved = 0.0, 0.0
        for i in range(beta.size):
            fitted += covariates[row, i] * beta[i]
            moved += covariates[row, i] * step[i]
        rows.lower[row], rows.upper[row] = ends[0, row] - fitted, ends[1, row] - fitted
        rows.value[row] = min(max(rows.value[row] - moved, rows.lower[row]), rows.upper[row])
