import os
import platform
import subprocess
import sys

import pytest

from efbench.kernels.cache import fingerprint

PROGRAM = """
import numpy as np
from efbench.kernels.variates import censor_right
values, limits = np.array([1.0, 3.0]), np.array([2.0, 2.0])
censor_right(values, limits)
assert (values.tolist(), limits.tolist()) == ([1, np.inf], [1, 2])
print("loaded" if censor_right.stats.cache_hits else "compiled")
"""


def start(cache, before="", **environment):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("EFBENCH_")}
    environment = inherited | {"NUMBA_CACHE_DIR": str(cache)} | environment
    command = [sys.executable, "-c", before + PROGRAM]
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def finish(process):
    out, err = process.communicate()
    assert process.returncode == 0, err
    return out.strip(), err


def test_a_damaged_file_costs_one_compilation(tmp_path):
    assert finish(start(tmp_path))[0] == "compiled"
    (file,) = tmp_path.glob("*/*")
    whole = file.read_bytes()
    middle = len(whole) // 2
    for damaged in (b"", whole[:middle], whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]):
        file.write_bytes(damaged)
        assert finish(start(tmp_path))[0] == "compiled"
    assert finish(start(tmp_path)) == ("loaded", "")


@pytest.mark.skipif(os.name != "posix", reason="limits the size of files")
def test_a_full_cache_is_read_but_not_needed(tmp_path):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    out, err = finish(start(tmp_path, full, PYTHONDONTWRITEBYTECODE="1"))
    assert out == "compiled"
    assert "will compile again" in err
    assert not list(tmp_path.glob("*/*"))
    finish(start(tmp_path))
    assert finish(start(tmp_path, full, PYTHONDONTWRITEBYTECODE="1")) == ("loaded", "")


def test_a_cache_folder_that_cannot_be_made_is_not_needed(tmp_path):
    (tmp_path / "file").touch()
    out, err = finish(start(tmp_path / "file"))
    assert out == "compiled"
    assert "NUMBA_CACHE_DIR" in err


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="names an x86 processor")
def test_two_kinds_of_processor_never_get_each_others_code(tmp_path):
    old = {"NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": ""}
    for expected in ("compiled", "loaded"):
        together = [start(tmp_path), start(tmp_path, **old)]
        assert [finish(process)[0] for process in together] == [expected] * 2
    first, second = tmp_path.glob("*/*")
    contents = first.read_bytes(), second.read_bytes()
    first.write_bytes(contents[1])
    second.write_bytes(contents[0])
    assert finish(start(tmp_path, **old))[0] == "compiled"


def test_a_change_to_a_kernel_in_any_folder_gives_another_cache(tmp_path):
    found = set()
    for name, callee in (("a", "1"), ("b", "2"), ("c", "1")):
        (tmp_path / name / "inner").mkdir(parents=True)
        (tmp_path / name / "caller.py").write_text("from .inner.callee import VALUE")
        (tmp_path / name / "inner/callee.py").write_text(f"VALUE = {callee}")
        found.add(fingerprint(tmp_path / name))
    assert len(found) == 2
