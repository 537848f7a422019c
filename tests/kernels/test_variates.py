import numpy as np
from scipy import stats

from efbench.kernels.variates import fill_normal


def test_normals_fit_in_the_body_and_in_the_tails():
    values = np.empty(10_000_000)
    fill_normal(np.random.SFC64(1).random_raw(4), 3.0, 2.0, values)
    tail = np.array([3.3, 3.5, 3.654, 3.8, 4.0, 4.3, np.inf])
    edges = np.concatenate([-tail[::-1], stats.norm.ppf(np.linspace(0.001, 0.999, 500)), tail])
    counts = np.histogram((values - 3) / 2, edges)[0]
    expected = np.diff(stats.norm.cdf(edges)) * values.size
    assert stats.chisquare(counts, expected).pvalue > 1e-3
    assert np.abs((counts - expected) / np.sqrt(expected)).max() < 4.5
    assert abs(np.corrcoef(values[1:], values[:-1])[0, 1]) < 4 / np.sqrt(values.size)
