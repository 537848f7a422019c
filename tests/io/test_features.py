import numpy as np
import pytest

from efbench.errors import InputError
from efbench.io.features import read_features

WIDE = """\
id,group,[M+H]+,m 2,m 2,age,rare
s1,a,1.5,<0.05,1,30,
s2,a,,2,2,40,
s3,b,3,4,3,50,1
s4,b,4,NA,4,60,2
"""


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "wide.csv").write_text(content)
        return read_features(tmp_path / "wide.csv", group="group", **options)

    return read


def test_each_numeric_column_is_a_feature_with_its_own_missing_cells(read):
    found = read(WIDE)
    assert [(feature.name, feature.x.n, feature.y.n, feature.missing) for feature in found.features] == [
        ("[M+H]+", 1, 2, 1), ("m 2 (column 4)", 2, 1, 1), ("m 2 (column 5)", 2, 2, 0), ("age", 2, 2, 0),
    ]  # fmt: skip
    censored = found.features[1].x
    assert (censored.lower.tolist(), censored.upper.tolist()) == ([-np.inf, 2], [0.05, 2])
    assert found.skipped == {"id": "it holds no number", "rare": "it has no value in the arm 'a'"}


def test_choosing_columns(read):
    assert [feature.name for feature in read(WIDE, include=["[m+h]*", "Age"]).features] == ["[M+H]+", "age"]
    assert [feature.name for feature in read(WIDE, exclude=["m *", "age"]).features] == ["[M+H]+"]
    with pytest.raises(InputError, match="did you mean 'age'"):
        read(WIDE, exclude=["aeg"])


def test_text_among_numbers_is_refused(read):
    with pytest.raises(InputError, match="row 4, column 'age': 'ND' is not a number"):
        read(WIDE.replace("50", "ND"))


@pytest.mark.parametrize(("separator", "decimal"), [(",", "."), (";", ","), ("\t", ".")])
def test_a_header_longer_than_the_sample_for_the_dialect(read, separator, decimal):
    values = np.random.default_rng(1).lognormal(size=(4, 4000))
    lines = [["group", *(f"mz {index}.12_rt-{index}" for index in range(4000))]]
    lines += [
        [label, *(f"{value:.3f}".replace(".", decimal) for value in row)]
        for label, row in zip("aabb", values, strict=True)
    ]
    found = read("\n".join(separator.join(line) for line in lines))
    assert pytest.approx(values[2:], abs=5e-4) == np.array([feature.y.lower for feature in found.features]).T
