import pickle
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

import efbench
from efbench import InputError, Sample, plugins
from efbench.data.arms import TwoArms
from efbench.data.sample import Censoring
from efbench.generate.plugin import Generated
from efbench.methods.contract import Request, Status
from efbench.methods.dispatch import run_method_safely
from efbench.methods.registry import make_method, method_names

X, Y = [1.0, 2, 4, 6], [3.0, 5, 7, 8, 9]
SOURCE = """
import efbench

def halve(p):
    return p / 2

@efbench.method
def liberal(x, y, alternative, power=1.0):
    return halve(efbench.compare(x, y, "wilcoxon", alternative=alternative).pvalue) ** power

@efbench.method(name="other")
def unrelated(x, y):
    return 0.25
"""


@pytest.fixture(autouse=True)
def _own_registry(monkeypatch):
    monkeypatch.setattr(plugins, "_registered", {})


@pytest.fixture
def load(tmp_path):
    def write_and_load(text, name="plugin.py"):
        (tmp_path / name).write_text(text)
        return efbench.load_plugins([tmp_path / name])

    return write_and_load


def compare(function, x=X, y=Y, **options):
    efbench.method(function, name="mine")
    return efbench.compare(x, y, "mine", **options)


def test_a_file_defines_methods_with_options(load):
    assert [plugin.name for plugin in load(SOURCE)] == ["liberal", "other"]
    assert efbench.compare(X, Y, "liberal").pvalue == pytest.approx(1 / 18)
    assert efbench.compare(X, Y, "liberal", alternative="less", power=2).pvalue == pytest.approx(1 / 36**2)
    with pytest.raises(InputError, match="did you mean 'power'"):
        make_method("liberal", powr=2)
    with pytest.raises(InputError, match="power: Input should be a valid number"):
        make_method("liberal", power="high")


def concentrations():
    """With `≤1` and `<2` beside detected values of 1 and 2, and one value that dwarfs them."""
    x = Sample(np.array([-np.inf, -np.inf, 1, 2, 1.5, 3]), np.array([1, 2 - 2e-8, 1, 2, 1.5, 3]))
    return x, Sample(np.array([-np.inf, 1, 2, 2.5, 4, 1e9]), np.array([1, 1, 2, 2.5, 4, 1e9]))


@pytest.mark.parametrize("alternative", ["two-sided", "less"])
def test_a_plugin_for_right_censored_data_is_turned_round(alternative):
    def scipys(x, y, alternative):
        assert min(x.lower.min(), y.lower.min()) > 0
        arms = (stats.CensoredData.right_censored(arm.lower, ~arm.exact) for arm in (y, x))
        return {"pvalue": stats.logrank(*arms, alternative=alternative).pvalue, "estimate": 1.0}

    efbench.method(scipys, takes="right")
    ours, theirs = (efbench.compare(*concentrations(), name, alternative=alternative) for name in ("logrank", "scipys"))
    assert (theirs.pvalue, theirs.statistic) == pytest.approx((ours.pvalue, ours.statistic))
    assert (theirs.turned, theirs.estimate) == (True, None)


def test_a_turned_plugins_hazard_ratio_and_margin_are_those_of_cox():
    def ratio(x, y, alternative, margin):
        ranks = stats.rankdata(np.r_[x.lower, y.lower])
        arms = Sample.right_censored(ranks[: x.n], x.exact), Sample.right_censored(ranks[x.n :], y.exact)
        found = efbench.compare(*arms, "cox", alternative=alternative, margin=margin)
        return {"pvalue": found.pvalue, "estimate": found.estimate, "interval": found.interval}

    efbench.method(ratio, takes="right", estimand="hazard-ratio")
    ours, theirs = (
        efbench.compare(*concentrations(), name, alternative="less", margin=0.5) for name in ("cox", "ratio")
    )
    assert (theirs.pvalue, theirs.estimate, *theirs.interval) == pytest.approx(
        (ours.pvalue, ours.estimate, *ours.interval)
    )
    assert theirs.null == ours.null


@pytest.mark.parametrize("estimand", ["rmst-difference", "time ratio at one year"])
def test_a_plugin_whose_estimand_needs_the_axis_is_not_turned(estimand):
    efbench.method(lambda x, y: 0.5, name="mine", takes="right", estimand=estimand)
    with pytest.raises(InputError, match="mine cannot take left-censored data"):
        efbench.compare(*concentrations(), "mine")


@pytest.mark.parametrize(
    "answer",
    [0.2, np.float32(0.2), np.array(0.2), (-7.0, 0.2), SimpleNamespace(p_value=0.2), {"pvalue": 0.2, "estimate": None}],
)
def test_forms_of_answer(answer):
    result = compare(lambda x, y: answer)
    assert (result.pvalue, result.statistic) == pytest.approx((0.2, stats.norm.isf(0.1)))


@pytest.mark.parametrize("alternative", ["two-sided", "less", "greater"])
def test_a_scipy_result_follows_the_sign_rule(alternative):
    def student(x, y, alternative):
        return stats.ttest_ind(x, y, alternative=alternative)

    result = compare(student, alternative=alternative)
    assert result.pvalue == student(X, Y, alternative).pvalue
    assert result.statistic > 0 > compare(student, Y, X, alternative=alternative).statistic


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (lambda x, y: None, {}, "must return a p-value"),
        (lambda x, y: True, {}, "must return a p-value"),
        (lambda x, y: {"p_value": 0.1}, {}, "did you mean 'pvalue'"),
        (lambda x, y: 1.5, {}, "gave the p-value 1.5"),
        (lambda x, y: np.nan, {"calibration": "permutation"}, "gave the p-value nan"),
        (lambda x, y: 0.5, {"alternative": "less"}, "cannot be one-sided"),
        (lambda x, y: {"statistic": 1}, {}, "calibration: permutation"),
        (lambda x: 0.5, {}, "first two parameters"),
        (lambda x, y, name="": 0.5, {}, "cannot be called 'name'"),
        (lambda x, y, trim: 0.5, {}, "trim: Field required"),
    ],
)
def test_refusals(function, options, message):
    with pytest.raises(InputError, match=message):
        compare(function, **options)


def test_permutation_mends_a_liberal_test(load):
    load(SOURCE)
    assert efbench.compare(X, Y, "liberal", calibration="permutation").pvalue == pytest.approx(1 / 9)


def test_a_bare_statistic_with_an_estimate():
    def gap(x, y, level):
        difference = y.mean() - x.mean()
        return {"statistic": difference, "estimate": difference, "interval": (0, level)}

    result = compare(gap, calibration="permutation", alternative="less", level=0.9)
    expected = stats.permutation_test((X, Y), lambda x, y: y.mean() - x.mean(), alternative="greater").pvalue
    assert (result.pvalue, result.estimate, *result.interval) == pytest.approx((expected, 3.15, 0, 0.9))


def test_randomness_follows_the_seed():
    first, again, other = (compare(lambda x, y, rng: rng.random(), rng=seed).pvalue for seed in (1, 1, 2))
    assert first == again != other


def test_censored_arms_arrive_as_samples():
    efbench.method(lambda x, y: x.exact.mean(), name="events", takes="right")
    censored = Sample.right_censored(np.array(X), np.array([True, False, False, False]))
    assert efbench.compare(censored, Y, "events").pvalue == 0.25


def test_a_plugin_can_neither_change_the_data_nor_stop_the_batch():
    @efbench.method
    def rough(x, y):
        share = 1 / int(x[0])
        x[:] = -1
        return share

    values = np.array([[2.0, 1], [0, 1], [4, 1]])
    batch = Sample(values, values)
    results = run_method_safely(
        make_method("rough"), TwoArms(batch, batch), Request("two-sided", np.zeros(3, np.uint64))
    )
    np.testing.assert_array_equal(results.pvalue, [0.5, np.nan, 0.25])
    assert results.status[1] == Status.FAILED
    assert "ZeroDivisionError" in results.errors[1]
    assert values.min() == 0


@pytest.mark.parametrize(
    ("old", "new", "changes"),
    [
        ("p / 2", "p / 3", True),
        ("** power", "* power", True),
        ("p / 2", "p/2  # liberal", False),
        ("0.25", "0.75", False),
    ],
)
def test_the_revision_follows_the_code_that_matters(load, old, new, changes):
    load(SOURCE)
    before = make_method("liberal").revision
    load(SOURCE.replace(old, new), "moved.py")
    assert (make_method("liberal").revision != before) == changes


def test_the_revision_of_a_closure_follows_its_values():
    def revision(value):
        efbench.method(lambda x, y: value, name="constant")
        return make_method("constant").revision

    assert revision(0.1) == revision(0.1) != revision(0.2)


def test_methods_reach_a_process_that_cannot_see_the_file(load, tmp_path):
    load(SOURCE)
    (tmp_path / "plugin.py").unlink()
    efbench.method(lambda x, y: 0.125, name="local")
    sent = [make_method("liberal", power=2), make_method("local")]
    worker = f"""
import pickle, sys, efbench
for method in pickle.load(sys.stdin.buffer):
    print(method.revision, efbench.compare({X}, {Y}, method.name, **method.model_dump()).pvalue)
"""
    run = subprocess.run([sys.executable, "-c", worker], input=pickle.dumps(sent), capture_output=True, check=True)
    words = run.stdout.decode().split()
    assert words[::2] == [method.revision for method in sent]
    assert [float(word) for word in words[1::2]] == pytest.approx([1 / 18**2, 0.125])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x = 1\ndef f(:\n", r"plugin.py, line 2: "),
        ("\n\nimport no_such_module\n", r"plugin.py, line 3: ModuleNotFoundError"),
        ("raise SystemExit(0)\n", r"line 1: SystemExit"),
        ("x = 1\n", "defines no plug-in"),
        (SOURCE.replace('"other"', '"logrank"'), "line 11: 'logrank' is a built-in method"),
        (SOURCE.replace('"other"', '"liberal"'), "'liberal' is already defined"),
        (SOURCE.replace('name="other"', 'takes="rigth"'), "did you mean 'right'"),
    ],
)
def test_a_faulty_file_is_named(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)


def test_a_method_newer_than_the_first_release_gives_way_to_a_plugin(load):
    assert efbench.compare(X, Y, "adaptive-dpm").estimand
    load(SOURCE.replace('"other"', '"adaptive-dpm"'))
    assert efbench.compare(X, Y, "adaptive-dpm").estimand is None
    assert method_names().count("adaptive-dpm") == 1


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.py: cannot read"):
        efbench.load_plugins(tmp_path / "absent.py")


def test_entry_points(tmp_path, monkeypatch, capsys):
    (tmp_path / "packaged_tests.py").write_text(SOURCE)
    (info := tmp_path / "packaged-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: packaged\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[efbench.plugins]\nbroken = absent_module\ngood = packaged_tests\n")
    monkeypatch.syspath_prepend(tmp_path)
    plugins._load_entry_points.cache_clear()
    assert {"liberal", "other"} <= set(method_names())
    assert "'broken' failed to load" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("word", "kinds"),
    [
        ("none", Censoring.NONE),
        ("complete", Censoring.NONE),
        ("right", Censoring.RIGHT),
        ("left", Censoring.LEFT),
        ("any", Censoring.ANY),
    ],
)
def test_the_decorators_have_the_same_words_for_censoring(word, kinds):
    efbench.method(lambda x, y: 0.5, name="mine", censoring=word)
    efbench.generator(lambda rng, n_x, n_y: (X, Y), name="mine", censoring=word)
    assert make_method("mine").takes == Generated.of(4, 5, "mine").kinds == kinds


@pytest.mark.parametrize(("first", "second"), [("complete", "none"), ("right", "right")])
def test_the_spelling_of_censoring_leaves_the_revision_alone(first, second):
    def half(x, y):
        return 0.5

    efbench.method(half, takes=first)
    revision = make_method("half").revision
    efbench.method(half, censoring=second)
    assert make_method("half").revision == revision


def test_censoring_is_declared_once():
    with pytest.raises(InputError, match="give one of them"):
        efbench.method(takes="left", censoring="right")
