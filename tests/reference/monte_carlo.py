"""Tolerances in Monte Carlo errors."""

import numpy as np
from arviz_stats.base import array_stats

ERRORS = 4
"""A correct value lies this many standard errors out once in 16,000 comparisons."""


def mean_error(draws):
    return float(array_stats.mcse(np.atleast_2d(np.asarray(draws, dtype=float)), method="mean"))


def assert_same_mean(draws, others):
    error = np.hypot(mean_error(draws), mean_error(others))
    assert abs(np.mean(draws) - np.mean(others)) <= ERRORS * error, (np.mean(draws), np.mean(others), error)


def assert_mean(draws, expected, slack=0.0):
    """`slack` is the expected value's own error, such as its rounding."""
    assert abs(np.mean(draws) - expected) <= ERRORS * mean_error(draws) + slack, (np.mean(draws), expected)


def assert_same_law(draws, others):
    """The means agree, and so does the share below each of five quantiles."""
    assert_same_mean(draws, others)
    for cut in np.quantile(draws, [0.05, 0.25, 0.5, 0.75, 0.95]):
        assert_same_mean(np.asarray(draws) <= cut + 1e-4, np.asarray(others) <= cut + 1e-4)
