"""The names that the released manual gives in its text. tests/test_docs.py runs its examples."""

from dataclasses import asdict

import pytest

import efbench

X, Y = [1.0, 2, 4, 6], [3.0, 5, 7, 8, 9]
EXPORTS = "Comparison InputError Sample band compare fit generator load_plugins load_results method plot read_arms"
PLOTS = "survival cdf density hazard roc precedence medians median_difference coefficient trace"
FUNCTIONALS = "precedence median_difference roc density cdf survival hazard quantile parameters diagnostics"


def lacking(owner, names):
    return [name for name in names.split() if not hasattr(owner, name)]


def test_exports():
    assert not lacking(efbench, f"{EXPORTS} run_study sample_size screen __version__")
    assert not lacking(efbench.plot, PLOTS)
    assert not lacking(efbench.Sample, "right_censored exact")


def test_a_comparison():
    result = efbench.compare(X, Y, "welch")
    keys = "method statistic pvalue estimand estimate interval level floor horizon alternative rule status n_x n_y"
    assert set(keys.split()) <= set(asdict(result))
    assert isinstance(result, efbench.Comparison)
    assert result.estimand == "mean difference"


@pytest.mark.parametrize("model", ["ef-dp", "ef-dpm", "sp-dpm", "so-dpm"])
def test_a_posterior(model):
    post = efbench.fit(X, Y, model, draws=10)
    assert not lacking(post, FUNCTIONALS)
    assert model == "ef-dp" or not lacking(post, "sample_prior gelfand_ghosh coefficients at")
