import shutil

from tests.validation.kept import PACKAGE, code_digest


def test_changed_code_keeps_its_replicates_elsewhere(tmp_path):
    copy = shutil.copytree(PACKAGE, tmp_path / "efbench", ignore=shutil.ignore_patterns("__pycache__"))
    assert code_digest(copy) == code_digest()
    with (copy / "kernels/dpm.py").open("a") as kernel:
        kernel.write("_WIDEST = 1\n")
    assert code_digest(copy) != code_digest()
