"""The public names: their types, their docstrings, and the reference that is built from those."""

import ast
import doctest
import inspect
import subprocess
import sys
from dataclasses import fields, is_dataclass
from pathlib import Path

import matplotlib
import pytest
from matplotlib import pyplot

import efbench
from docs import reference
from efbench import plugins

DOCUMENTED = {name: found for topic in reference.topics().values() for name, found in topic.items()}
FUNCTIONS = [name for name, found in DOCUMENTED.items() if not inspect.isclass(found)]
CLASSES = [name for name in DOCUMENTED if name not in FUNCTIONS]


def names_in(section):
    return [name.strip(" *") for item in section for name in (item.name or item.type).split(",")]


def test_type_checkers_see_what_is_exported():
    tree = ast.parse(inspect.getsource(efbench))
    (branch,) = (node for node in tree.body if isinstance(node, ast.If))
    seen = {}
    exec(compile(ast.Module(branch.body, []), "imports", "exec"), {}, seen)
    assert seen == {name: getattr(efbench, name) for name in efbench.__all__}
    # Only `import name as name` counts as an export.
    assert all(alias.asname == alias.name for node in branch.body for alias in node.names)
    assert Path(efbench.__file__).with_name("py.typed").exists()


def test_importing_efbench_loads_no_library():
    code = "import sys, efbench; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "efbench" in loaded
    assert not {"numpy", "pandas", "pydantic", "numba", "matplotlib"} & set(loaded)


def test_the_reference_is_current():
    assert reference.PAGE.read_text(encoding="utf-8") == reference.page(), "run `make reference`"


def test_the_reference_has_every_export():
    assert sorted(" ".join(reference.TOPICS.values()).split()) == efbench.__all__


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_docstring_describes_every_parameter(name):
    doc = reference.parsed(DOCUMENTED[name])
    parameters = [each for each in inspect.signature(DOCUMENTED[name]).parameters if each != "self"]
    assert names_in(doc["Parameters"]) == parameters
    assert all(parameter.desc for parameter in doc["Parameters"])
    assert doc["Summary"]
    assert doc["Returns"]


@pytest.mark.parametrize("name", CLASSES)
def test_a_docstring_lists_only_attributes_that_exist(name):
    kind = DOCUMENTED[name]
    declared = [each.name for each in fields(kind)] if is_dataclass(kind) else inspect.get_annotations(kind)
    assert set(names_in(reference.parsed(kind)["Attributes"])) <= {*dir(kind), *declared}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """One for all the examples, so that each study runs once."""
    return tmp_path_factory.mktemp("examples")


@pytest.mark.parametrize("name", DOCUMENTED)
def test_the_example_gives_what_it_shows(name, folder, monkeypatch):
    monkeypatch.chdir(folder)
    monkeypatch.setattr(plugins, "_registered", {})
    matplotlib.use("agg")
    text = inspect.getdoc(DOCUMENTED[name])
    example = doctest.DocTestParser().get_doctest(text, {"__name__": "__main__"}, name, None, 0)
    assert any(step.want for step in example.examples)
    account = []
    outcome = doctest.DocTestRunner(verbose=False, optionflags=doctest.NORMALIZE_WHITESPACE).run(
        example, out=account.append
    )
    pyplot.close("all")
    assert not outcome.failed, "".join(account)
