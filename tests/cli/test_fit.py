import json
import sys

import numpy as np
import pandas as pd
import pytest

from efbench.cli import main
from efbench.report.common.style import Picture
from efbench.report.fit import page as fit_report
from efbench.report.fit.files import Dataset

BMT = ["bmt", "--group", "group", "--value", "t1", "--event", "d1", "--x", "AML-high", "--y", "ALL"]
DATA = ["data.csv", "--group", "g", "--value", "v"]
QUICK = ["--draws", "200", "--chains", "2"]
HOSTILE = "<script>$\\frac$", "_b & [red]"


@pytest.fixture
def fit(tmp_path, monkeypatch, capsys):
    """Run the command; return its status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)

    def fit(*arguments):
        monkeypatch.setattr(sys, "argv", ["efbench", "fit", *arguments, "--out", "out"])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return fit


@pytest.fixture
def _no_figures(monkeypatch):
    blank = {name: Picture(name, "", "", {}) for name in ("survival", "hazards", "densities", "roc", "traces")}
    monkeypatch.setattr(fit_report, "fit_pictures", lambda *_: blank)


def write(x, y, labels="ab", **columns):
    pd.DataFrame({"g": np.repeat(list(labels), [len(x), len(y)]), "v": [*x, *y], **columns}).to_csv(
        "data.csv", index=False
    )


def summary(tmp_path):
    return json.loads((tmp_path / "out/summary.json").read_text(), parse_constant=pytest.fail)


def test_a_whole_report_with_covariates_and_hostile_names(fit, tmp_path):
    rng = np.random.default_rng(1)
    age = rng.normal(50, 10, 120)
    values = 0.1 * age + np.repeat([0, 1], 60) + rng.normal(0, 0.5, 120) - 5
    write(values[:60], values[60:], HOSTILE, **{"age/<b>": age})
    status, out, _ = fit(*DATA, *QUICK, "--model", "sp-dpm", "--covariate", "age/<b>", "--at", "age/<b>=70")
    assert status == 0
    assert HOSTILE[1] in out
    found = summary(tmp_path)
    effect = found["coefficients"]["age/<b>"]
    assert effect["mean"] == pytest.approx(0.1, abs=4 * 0.5 / (10 * np.sqrt(120)))
    assert found["median_x"]["median"] == pytest.approx(2, abs=4 * 0.5 * np.sqrt(1 / 60 + 4 / 120))
    assert set(found["gelfand_ghosh"]) == {"sp-dpm", "so-dpm"}
    assert not found["adequate"]
    with Dataset(tmp_path / "out/draws.nc") as file:
        assert file["posterior/beta"].dimensions == ("chain", "draw", "covariate")
        assert file["posterior/beta"][:].mean() == pytest.approx(effect["mean"])
        assert file["prior/precedence"][:].min() >= 0.5
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert "<b>" not in page
    assert "have not mixed" in page
    assert page.count("<svg") == len(list((tmp_path / "out/figures").glob("*.pdf"))) == 7


@pytest.mark.usefixtures("_no_figures")
def test_kottass_bone_marrow_analysis(fit, tmp_path):
    (tmp_path / "prior.yaml").write_text("{mu: [5, 4], tau2: [2, 5], sigma2: [2, 4], alpha: [2, 2]}")
    status, out, _ = fit(*BMT, "--model", "sp-dpm", "--prior", "prior.yaml", "--no-side-by-side")
    found = summary(tmp_path)
    assert (status, found["transform"], found["adequate"], found["horizon"]) == (0, "log", True, 1182)
    error = 0.05 / np.sqrt(found["diagnostics"]["precedence"]["ess_bulk"])
    assert found["precedence"]["mean"] == pytest.approx(0.539, abs=4 * error)
    assert "up to 1182" in out
    assert "Extrapolated" in out


@pytest.mark.usefixtures("_no_figures")
def test_medians_that_follow_up_does_not_reach(fit, tmp_path):
    write([1, 2, *["9+"] * 20], [3, *["9+"] * 20])
    status, out, _ = fit(*DATA, *QUICK, "--model", "ef-dp", "--no-side-by-side")
    assert status == 0
    assert "too early to compare the medians" in out
    assert summary(tmp_path)["median_x"]["median"] is None


@pytest.mark.usefixtures("_no_figures")
def test_a_constraint_that_the_data_contradict(fit, tmp_path):
    write(np.arange(20) + 15, np.arange(20))
    status, _, err = fit(*DATA, *QUICK, "--model", "so-dpm")
    assert status == 2
    assert "--x and --y" in err
    status, out, _ = fit(*DATA, *QUICK, "--model", "so-dpm", "--x", "a", "--y", "b", "--no-side-by-side")
    assert status == 0
    assert "Warning: The data contradict the assumption that b tends to be larger" in out
    assert fit(*DATA, *QUICK, "--model", "ef-dpm")[0] == 0
    assert list(summary(tmp_path)["gelfand_ghosh"]) == ["ef-dpm"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--transform", "log"], "needs positive values"),
        (["--covariate", "z"], "takes no covariates"),
        (["--at", "z=1"], "--at needs --covariate"),
        (["--at", "z"], "COL=NUMBER"),
        (["--prior", "prior.yaml"], "did you mean 'alpha'"),
        (["--prior", "absent.yaml"], "absent.yaml"),
        (["--horizon", "nan"], "finite"),
        (["--chains", "0"], "chains"),
    ],
)
def test_refusals_write_nothing(fit, tmp_path, arguments, message):
    write([-1, 2, 3], [4, 5, 6], z=[1, 2, 3, 1, 2, 4])
    (tmp_path / "prior.yaml").write_text("alpa: [1, 1]")
    status, _, err = fit(*DATA, "--model", "ef-dpm", *arguments)
    assert status == 2
    assert message in err
    assert not (tmp_path / "out").exists()


def test_another_report_is_left_alone(fit, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/report.html").write_text("mine")
    status, _, err = fit(*BMT, "--model", "ef-dp")
    assert (status, (tmp_path / "out/report.html").read_text()) == (2, "mine")
    assert "is not efbench's own" in err
