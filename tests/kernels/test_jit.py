from efbench.kernels.jit import fingerprint


def test_a_change_to_a_kernel_in_any_folder_gives_another_cache(tmp_path):
    found = set()
    for name, callee in (("a", "1"), ("b", "2"), ("c", "1")):
        (tmp_path / name / "inner").mkdir(parents=True)
        (tmp_path / name / "caller.py").write_text("from .inner.callee import VALUE")
        (tmp_path / name / "inner/callee.py").write_text(f"VALUE = {callee}")
        found.add(fingerprint(tmp_path / name))
    assert len(found) == 2
