import io

import numpy as np
import pandas as pd
import pytest

import efbench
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


def contents(found):
    return {
        name: (own.arms.x.upper.round(4).tolist(), own.arms.y.upper.round(4).tolist()) for name, own in found.items()
    }


def test_each_numeric_column_is_a_feature_with_its_own_missing_cells(read):
    found = read(WIDE)
    assert [(name, feature.arms.x.n, feature.arms.y.n, feature.missing) for name, feature in found.items()] == [
        ("[M+H]+", 1, 2, 1), ("m 2 (column 4)", 2, 1, 1), ("m 2 (column 5)", 2, 2, 0), ("age", 2, 2, 0),
        ("rare", 0, 2, 2),
    ]  # fmt: skip
    assert found["m 2 (column 4)"].arms.x.lower.tolist() == [-np.inf, 2]
    assert found["rare"].problem == "it has no value in the arm 'a'"
    assert found.skipped == {"id": "it names the subjects"}


def test_choosing_columns(read):
    assert list(read(WIDE, include=["[m+h]*", "Age"])) == ["[M+H]+", "age"]
    assert list(read(WIDE, exclude=["m *", "age", "rare"])) == ["[M+H]+"]
    with pytest.raises(InputError, match="did you mean 'age'"):
        read(WIDE, exclude=["aeg"])


def test_text_fails_its_own_feature_but_a_missing_code_is_a_question_about_the_file(read):
    assert "row 4, column 'age': 'old' is not a number" in read(WIDE.replace("50", "old"))["age"].problem
    with pytest.raises(InputError, match="'-999' stands apart"):
        read(WIDE.replace("50", "-999"))


def test_flags_limits_counts_and_strata_by_feature(read):
    content = (
        "group,n,site,Cu,CuCen,Zn,Zn_lod\na,2,p,1,TRUE,ND,3\na,1,q,2,FALSE,,3\nb,1,q,3,TRUE,4,3\nb,1,p,4,FALSE,5,3\n"
    )
    found = read(content, nondetect="*Cen", limit="*_lod", count="n", strata="site")
    assert contents(found) == {"Cu": ([1, 1, 2], [3, 4]), "Zn": ([3, 3], [4, 5])}
    assert found["Cu"].arms.pooled.exact.tolist() == [False, False, True, False, True]
    assert found["Zn"].arms.strata.tolist() == [0, 0, 1, 0]


@pytest.mark.parametrize("role", ["nondetect", "limit"])
def test_a_flag_or_limit_that_belongs_to_no_feature_is_refused(read, role):
    content = "group,Cu,CuCen,Zn,Zn_cen\na,1,1,1,1\na,2,0,2,0\nb,3,0,3,0\nb,4,0,4,0\n"
    with pytest.raises(InputError, match=r"'Zn_cen' fits '\*Cen', but belongs to no feature.*exclude=\['Zn_cen'\]"):
        read(content, **{role: "*Cen"})
    assert list(read(content, exclude=["Zn_cen"], **{role: "*Cen"})) == ["Cu", "Zn"]


def test_a_feature_may_end_as_the_flags_do(read):
    found = read("group,Anthracen,AnthracenCen\na,1,1\na,2,0\nb,3,0\nb,4,0\n", nondetect="*Cen")
    assert list(found) == ["Anthracen"]
    assert found["Anthracen"].arms.pooled.exact.tolist() == [False, True, True, True]


def test_features_that_differ_in_case_keep_their_own_flags(read):
    found = read("group,Co,CoCen,CO,COCen\na,1,1,1,0\nb,2,0,2,1\n", nondetect="*Cen")
    assert [feature.arms.pooled.exact.tolist() for feature in found.values()] == [[False, True], [True, False]]


ACROSS = {"m1": ([1, 2], [3, 4]), "m2": ([5, 6], [7, 8])}
GROUPS = "batch,sample,group\n1,s4,b\n1,s2,a\n2,s3,b\n2,s1,a\n2,s9,a\n"


@pytest.mark.parametrize(
    "content",
    [
        "sample,s1,s2,s3,s4\ngroup,a,a,b,b\nm1,1,2,3,4\nm2,5,6,7,8\n",
        "A title\nname,mz,101,102,103,104\nm1,50.1,1,2,3,4\nm2,60.1,5,6,7,8\ngroup,,a,a,b,b\n",
        "group,a,b,a,b\nm1,1,3,2,4\nm2,5,7,6,8\nTotal,6,10,8,12\n",
        "s1,s2,s3,s4,sample\na,a,b,b,group\n1,2,3,4,m1\n5,6,7,8,m2\n",
    ],
)
def test_features_in_rows_with_a_row_of_groups(read, content):
    assert contents(read(content)) == ACROSS
    assert "column 3, row 'm2': 'x' is not" in read("group,a,a,b,b\nm1,1,2,3,4\nm2,5,x,7,8\n")["m2"].problem


@pytest.mark.parametrize(
    "content",
    [
        "name,mz,s1,s2,QC,s3,s4\nm1,50,1,2,0,3,4\nm2,60,5,6,0,7,8\n",
        "no,s1,s2,s3,s4,name\n1,1,2,3,4,m1\n2,5,6,7,8,m2\n",
        "s1,s2,s3,s4\nm1,1,2,3,4\nm2,5,6,7,8\n",
        "subject,m1,m2\nS1,1,5\ns3,3,7\nQC,0,0\ns2,2,6\ns4,4,8\n",
    ],
)
def test_groups_in_a_second_file(read, tmp_path, content):
    (groups := tmp_path / "groups.csv").write_text(GROUPS)
    found = read(content, groups=groups)
    assert contents(found) == ACROSS
    assert any("had no data (s9)" in note for note in found.notes)
    groups.write_text(GROUPS.replace("s9", "s1"))
    with pytest.raises(InputError, match="'s1' names two subjects"):
        read(content, groups=groups)


def test_a_column_of_limits_beside_features_in_rows(read):
    found = read("name,LOD,s1,s2,s3,s4\ngroup,,a,a,b,b\nm1,0.5,ND,2,3,4\nm2,2,5,ND,7,8\n", limit="lod")
    assert contents(found) == {"m1": ([0.5, 2], [3, 4]), "m2": ([5, 2], [7, 8])}


def test_limits_beside_features_in_rows_are_read_as_any_numbers(read):
    content = "name;LOD;s1;s2;s3;s4\ngroup;;a;a;b;b\nm1;{};ND;2,5;3;4\nm2;0,5;5;ND;7;8\n"
    assert contents(read(content.format("1,234"), limit="LOD"))["m1"][0] == [1.234, 2.5]
    assert contents(read(content.format("-999"), limit="LOD", missing=[-999]))["m1"][0] == [2.5, 2.5]
    for cell, cause in [("#DIV/0!", "is not a number"), ("-999", "stands apart")]:
        with pytest.raises(InputError, match=f"row 3, column 'LOD': '{cell}' {cause}"):
            read(content.format(cell), limit="LOD")


def test_features_of_one_name_keep_their_own_limits(read):
    groups = pd.read_csv(io.StringIO(GROUPS))
    found = read("name,LOD,s1,s2,s3,s4\nm,0.5,ND,2,3,4\nm,2,5,ND,7,8\n", limit="LOD", groups=groups)
    assert list(contents(found).values()) == [([0.5, 2], [3, 4]), ([5, 2], [7, 8])]


def test_dataframes_go_through_a_screen():
    levels = pd.DataFrame([[1, 2, 3, 4], [5, 6, 7, 8]], index=["m1", "m2"], columns=["s1", "s2", "s3", "s4"])
    found = efbench.read_features(levels, group="group", groups=pd.read_csv(io.StringIO(GROUPS)))
    assert contents(found) == ACROSS
    assert efbench.screen(found, "wilcoxon", jobs=1).median_ratio.tolist() == pytest.approx([3.5 / 1.5, 7.5 / 5.5])


@pytest.mark.parametrize(("separator", "decimal"), [(",", "."), (";", ","), ("\t", ".")])
def test_a_header_longer_than_the_sample_for_the_dialect(read, separator, decimal):
    values = np.random.default_rng(1).lognormal(size=(4, 4000))
    lines = [["group", *(f"mz {index}.12_rt-{index}" for index in range(4000))]]
    lines += [
        [label, *(f"{value:.3f}".replace(".", decimal) for value in row)]
        for label, row in zip("aabb", values, strict=True)
    ]
    found = read("\n".join(separator.join(line) for line in lines))
    assert pytest.approx(values[2:], abs=5e-4) == np.array([feature.arms.y.lower for feature in found.values()]).T
