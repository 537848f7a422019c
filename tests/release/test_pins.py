import platform

import pytest
from llvmlite.binding import get_host_cpu_features

from efbench.methods.built_in import built_in_names
from efbench.methods.classical.logrank import Weight
from efbench.methods.registry import method_class
from tests.methods.arms import PARAMETRIC
from tests.release import pins

# A chain amplifies the last bit of every product, and the pins were made with these instructions.
SAME_ARITHMETIC = platform.machine() in ("x86_64", "AMD64") and get_host_cpu_features().get("fma")


@pytest.mark.parametrize("name", built_in_names())
def test_results_change_only_with_the_revision(name):
    if ("draws" in method_class(name).model_fields or name == "adaptive-dpm") and not SAME_ARITHMETIC:
        pytest.skip("samplers are pinned for x86-64 with fused multiply-add")
    if name in PARAMETRIC:
        pytest.importorskip("lifelines")
    old, new = pins.pinned(name), pins.results_of(name)
    assert old["revision"] == method_class(name).revision, "run `python -m tests.release.pins`"
    assert not pins.changed_cases(old["results"], new), "raise the method's revision"
    assert old["results"].keys() == new.keys(), "run `python -m tests.release.pins`"


def test_other_results_cannot_be_pinned_under_the_same_revision(monkeypatch, tmp_path):
    monkeypatch.setattr(pins, "FOLDER", tmp_path)
    pins.write("logrank")
    monkeypatch.setattr(method_class("logrank"), "weight", lambda self: Weight(rho=0.001))
    with pytest.raises(SystemExit, match="Raise its revision"):
        pins.write("logrank")
    monkeypatch.setattr(method_class("logrank"), "revision", "raised")
    pins.write("logrank")
    assert pins.pinned("logrank")["revision"] == "raised"
