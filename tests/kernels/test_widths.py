"""A vector is one register on AVX-512 and two on AVX2, and no result may show which."""

import os
import subprocess
import sys

import pytest
from llvmlite.binding import get_host_cpu_features

SCRIPT = """
import numpy as np, efbench
from efbench.data.arms import TwoArms
from efbench.methods.contract import Request
from efbench.methods.registry import make_method
values, limits = np.random.default_rng(1).lognormal(size=(2, 2, 8, 70))
arms = TwoArms(*(efbench.Sample.right_censored(np.minimum(v, c), v <= c) for v, c in zip(values, limits)))
for name, options in [("ef-dp", {"draws": 500}), ("ef-dpm", {}), ("sp-dpm", {})]:
    results = make_method(name, **options).evaluate(arms, Request("less", np.arange(8, dtype=np.uint64)))
    print(results.lower.round(12).tolist())
"""


@pytest.mark.validation
@pytest.mark.skipif(not get_host_cpu_features().get("avx512f"), reason="needs AVX-512 to compare with")
def test_the_samplers_give_the_same_draws_on_avx2():
    haswell = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma"}
    wide, narrow = (
        subprocess.check_output([sys.executable, "-c", SCRIPT], env=os.environ | own) for own in ({}, haswell)
    )
    assert wide == narrow
