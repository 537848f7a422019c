from pathlib import Path

import pytest

from efbench.errors import InputError
from efbench.io.document import Document
from efbench.study.spec.load import load_study
from tests.study.studies import write


def parsed(text):
    return Document.parse(Path("study.yaml"), text).value


@pytest.mark.parametrize("key", ["baseline", "source", "file", "column", "description", "group", "arm"])
def test_a_plug_ins_parameter_keeps_its_type_whatever_its_name(key):
    value = parsed(f"""
        {key}: 0.30
        scenarios: [{{name: 1.50, generator: [{{name: 7, {key}: [0.3, 1], label: 2, inner: {{name: 3}}}}]}}]
        methods: [{{<<: {{label: 1.0, {key}: 0.3}}, name: 4}}]
    """)
    assert value[key] == "0.30"
    assert value["scenarios"] == [
        {"name": "1.50", "generator": [{"name": "7", key: [0.3, 1], "label": 2, "inner": {"name": 3}}]}
    ]
    assert value["methods"] == [{"label": "1.0", key: 0.3, "name": 4}]


def test_yaml_1_1_means_what_it_says():
    assert parsed("%YAML 1.1\n---\na: [yes, On, y, NO, off, true]\ny: 0")["a"] == [True, True, True, False, False, True]
    with pytest.raises(InputError, match="line 3: 010 is octal"):
        parsed("%YAML 1.1\n---\nreps: 010")
    assert parsed("reps: 010") == {"reps": 10}
    with pytest.raises(InputError, match="maybe is neither true nor false"):
        parsed("a: !!bool maybe")


def test_a_word_is_not_a_generators_flag(tmp_path):
    plugin = write(
        tmp_path, "import efbench\n@efbench.generator\ndef flagged(rng, n_x, n_y, paired=False): ...", "p.py"
    )
    study = write(tmp_path, "scenarios: [{n: 5, generator: {name: flagged, paired: no}}]\nmethods: [welch]")
    with pytest.raises(InputError, match="paired should be true or false, not 'no'"):
        load_study(study, plugins=plugin)
