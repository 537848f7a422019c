import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import efbench
from efbench.errors import InputError
from efbench.io import source
from efbench.io.arms import read_sample

INF = np.inf
CLEAN = "group,time,event\nContrôle,2.5,1\nTraité,3,1\nContrôle,7,0\nTraité,1234.5,0\nContrôle,9,1\nTraité,11,1\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("files") / "data.csv"

    def read(content, **options):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return efbench.read_arms(path, group="group", **options)

    return read


def ends(sample):
    return list(zip(sample.lower.tolist(), sample.upper.tolist(), strict=True))


def assert_clean(arms):
    assert arms.labels == ("Contrôle", "Traité")
    assert ends(arms.x) == [(2.5, 2.5), (7, INF), (9, 9)]
    assert ends(arms.y) == [(3, 3), (1234.5, INF), (11, 11)]


def column(cells):
    """Arm a holds the cells."""
    return "group;v\n" + "".join(f"a;{cell}\n" for cell in cells) + "b;1\n"


SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1234", "1.234"),
    "thousands spaces": EUROPEAN.replace("1234", "1\xa0234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "tabs": CLEAN.replace(",", "\t"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows": EUROPEAN.replace("\n", "\r\n").encode("cp1252"),
    "title": "Trial 12, final export\n\n" + CLEAN,
    "title over semicolons": "Essai 12, export final;;\n;;\n" + EUROPEAN,
    "title that names a column": "group,all patients\n" + CLEAN,
    "blank rows": CLEAN.replace("1\n", "1\n\n,,\n"),
    "spaces": CLEAN.replace(",", " , "),
    "letter case": CLEAN.replace("group,time", "Group,TIME").replace("Traité,11", "TRAITÉ,11"),
    "true and false": CLEAN.replace(",1\n", ",TRUE\n").replace(",0\n", ",False\n"),
    "yes and no": CLEAN.replace(",1\n", ",Yes\n").replace(",0\n", ",no\n"),
    "flags as floats": CLEAN.replace(",1\n", ",1.0\n"),
    "plus beside a flag": CLEAN.replace(",7,", ",7+,"),
    "total": CLEAN + "Total,1267,4\n",
    "footnote": CLEAN + "Exported on Monday\n",
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_file_as_people_save_it_gives_the_clean_result(read, content):
    assert_clean(read(content, value="time", event="event"))


def test_a_named_delimiter(read):
    assert_clean(read(CLEAN.replace(",", "  "), value="time", event="event", delimiter=" "))


def test_censoring_marks(read):
    arms = read(column(["12+", "> 5", "≥6", "<0,05", "<=2", "−3", "1e2"]), value="v")
    below = arms.x.upper[3]
    assert 0.0499999 < below < 0.05
    assert ends(arms.x) == [(12, INF), (5, INF), (6, INF), (-INF, below), (-INF, 2), (-3, -3), (100, 100)]


def test_open_interval_ends(read):
    arms = read("group,l,r\na,1,\na,2,Inf\na,,3\na,4,4\na,,\nb,0,5\n", lower="l", upper="r")
    assert ends(arms.x) == [(1, INF), (2, INF), (-INF, 3), (4, 4)]
    assert [(rows.reason, rows.rows) for rows in arms.left_out] == [("with neither end", [6])]
    assert len(arms.notes) == 2


def test_every_row_is_used_or_accounted_for(read):
    content = "A title\ngroup,t,e\na,1,1\nc,text,1\n\n,3,1\nb,NA,1\nb,5,\nb,6,0\n"
    arms = read(content, value="t", event="e", x="b", y="A")
    assert (arms.labels, arms.x.n, arms.y.n) == (("b", "a"), 1, 1)
    assert {rows.reason: rows.rows for rows in arms.left_out} == {
        "above the header": [1], "of 'c'": [4], "with no 'group'": [6], "with no 't'": [7], "with no 'e'": [8],
    }  # fmt: skip


@pytest.mark.parametrize(
    ("labels", "options", "expected"),
    [
        (["None", "NA"], {}, ("NA", "None")),
        (["10", "2"], {}, ("2", "10")),
        (["1", "0"], {"x": 1}, ("1", "0")),
        (["a", "b"], {"y": "a"}, ("b", "a")),
        (["AA", "Aa", "aa"], {"x": "aa", "y": "AA"}, ("aa", "AA")),
    ],
)
def test_labels(read, labels, options, expected):
    arms = read("group,v\n" + "".join(f"{label},1\n" for label in labels), value="v", **options)
    assert (arms.labels, arms.x.n, arms.y.n) == (expected, 1, 1)


def test_named_event_codes_and_what_they_imply(read):
    content = "group,t,status\na,1,dead\na,2,alive\nb,3,Relapse\nb,4,lost\n"
    arms = read(content, value="t", event="status", event_codes=["dead", "relapse"])
    assert ends(arms.x) + ends(arms.y) == [(1, 1), (2, INF), (3, 3), (4, INF)]
    assert "'alive', 'lost' was taken as censored" in arms.notes[0]


@pytest.mark.parametrize(
    ("cells", "decimal", "expected"),
    [
        (["1,234", "2,5"], None, [1.234, 2.5]),
        (["1.234", "2.500"], None, [1.234, 2.5]),
        (["1.234", "2.5", "987"], None, [1.234, 2.5, 987]),
        (["1,234", "1,234,567"], None, [1234, 1234567]),
        (["1.234", "2.000,5"], None, [1234, 2000.5]),
        (["1,234", "987"], ".", [1234, 987]),
        (["1,234", "987"], ",", [1.234, 987]),
        (["1.234", "987"], ",", [1234, 987]),
    ],
)
def test_three_digits_after_a_separator_are_settled_by_evidence(read, cells, decimal, expected):
    assert read(column(cells), value="v", decimal=decimal).x.lower.tolist() == expected


@given(st.lists(st.floats(-1e7, 1e7), min_size=1, max_size=8), st.integers(0, 4), st.booleans(), st.booleans())
def test_numbers_in_any_locale_are_read_rightly_or_refused(read, values, digits, grouped, european):
    cells = [format(value, f"{',' * grouped}.{digits}f") for value in [*values, 987]]
    cells = [cell.translate(str.maketrans(".,", ",.")) if european else cell for cell in cells]
    expected = [round(value, digits) for value in [*values, 987]]
    try:
        arms = read(column(cells), value="v")
    except InputError:
        assert digits in (0, 3)
        arms = read(column(cells), value="v", decimal=".,"[european])
    assert arms.x.lower.tolist() == pytest.approx(expected)


VALUE, EVENT, ENDS = {"value": "v"}, {"value": "v", "event": "e"}, {"lower": "v", "upper": "e"}


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (column(["1,234", "987"]), VALUE, "row 2, column 'v': '1,234' may have.*decimal='.'"),
        (column(["987", "1.234"]), VALUE, "row 3, column 'v': '1.234' may have"),
        (column(["1", "1_2"]), VALUE, "row 3, column 'v': '1_2' is not a number"),
        (column(["1,2,3"]), VALUE, "is not a number"),
        (column(["<NaN"]), VALUE, "is not a number"),
        (column(["inf"]), VALUE, "is infinite"),
        ("group,v\na,1\na,2\nb,1,5\nb,3\n", VALUE, "row 4 has 3 cells and the header 2"),
        ("group,v,e\na,1,2\nb,3,4\nb,3\n", ENDS, "row 4 has 2 cells"),
        ("group,v,v\na,1,2\nb,3,4\n", VALUE, "columns 2, 3 are all named 'v'"),
        ("group,value\na,1\nb,2\n", {"value": "valeu"}, "did you mean 'value'"),
        ('group,v,note\na,1,\nb,2,"open\nb,3,\na,4,\n', VALUE, "stray quote"),
        ("group,v\n", VALUE, "no rows below its header"),
        ("\n\n", VALUE, "is empty"),
        ("group,v,e\na,1,1\nb,2,2\n", EVENT, "row 3, column 'e': '2' is not 1/0.*`event_codes`"),
        ("group,v,e\na,1,1\nb,2,2\n", EVENT | {"event_codes": ["3"]}, "no cell is '3'"),
        ("group,v,CNSR\na,1,1\nb,2,0\n", {"value": "v", "event": "cnsr"}, "leaves open whether 1 marks an event"),
        ("group,v,e\na,1+,1\nb,2,0\n", EVENT, "row 2.*right-censored, but 'e' marks an event"),
        ("group,v,e\na,1,2+\nb,2,3\n", ENDS, "row 2, column 'e'.*censored value"),
        ("group,v,e\na,1,1\nb,2,0\n", {"value": "v", "event": "V"}, "two purposes"),
        ("group,v,e\na,1,1\nb,2,0\n", {"value": "v", "upper": "e"}, "name the outcome"),
        (CLEAN, {"value": "time", "encoding": "cp1252", "x": "Traité"}, "garbled, give `encoding`"),
        (CLEAN.replace(",", " "), {"value": "time"}, "`delimiter`"),
        (CLEAN, {"value": "time", "encoding": "ascii"}, "`encoding`"),
    ],
)
def test_what_is_in_doubt_is_refused_with_its_place(read, content, options, message):
    with pytest.raises(InputError, match=message):
        read(content, **options)


def test_a_table_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(source, "MAX_ROWS", 4)
    with pytest.raises(InputError, match="past the limit"):
        read(CLEAN, value="time")


def test_covariates(read):
    content = "group,v,age,site\na,1,30,north\na,2,,south\na,3,50,West\nb,4,60,south\nb,5,70,west\n"
    arms = read(content, value="v", covariates=["age", "site"])
    assert arms.covariate_names == ["age", "site=south", "site=West"]
    assert [matrix.tolist() for matrix in arms.covariates] == [[[30, 0, 0], [50, 0, 1]], [[60, 1, 0], [70, 0, 1]]]
    assert arms.left_out[0].rows == [3]
    with pytest.raises(InputError, match="row 5, column 'age': 'old' is not a number"):
        read(content.replace("60", "old"), value="v", covariates=["age"])
    with pytest.raises(InputError, match="constant"):
        read("group,v,c\na,1,1\nb,2,1\n", value="v", covariates=["c"])


def test_a_workbook_with_a_title_merged_labels_and_other_sheets(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("data")
    rows = [["Title"], [], ["group", "l", "r"], [1, 1.234, 987], [None, 987, None], [2, 3, "Inf"], [2, 4, 5]]
    for row in rows:
        sheet.append(row)
    sheet.merge_cells("A4:A5")

    def read(**options):
        book.save(tmp_path / "data.xlsx")
        return efbench.read_arms(tmp_path / "data.xlsx", group="group", lower="l", upper="r", **options)

    arms = read()
    assert (arms.labels, ends(arms.x), ends(arms.y)) == (("1", "2"), [(1.234, 987), (987, INF)], [(3, INF), (4, 5)])
    book.copy_worksheet(sheet)
    with pytest.raises(InputError, match="`sheet`"):
        read()
    sheet["C7"] = "#DIV/0!"
    with pytest.raises(InputError, match="sheet 'data', row 7, column 'r': '#DIV/0!' is not a number"):
        read(sheet="data")


def test_an_example_is_found_by_name_unless_a_file_has_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    arms = efbench.read_arms("bcdeter", group="group", lower="left", upper="right")
    assert (arms.labels, arms.x.n, arms.y.n) == (("Rad", "RadChem"), 46, 49)
    (tmp_path / "bcdeter").write_text("group,left,right\na,1,2\nb,3,4\n")
    assert efbench.read_arms("bcdeter", group="group", lower="left", upper="right").labels == ("a", "b")


@pytest.mark.parametrize("content", ["pilot value\n1.5\nNA\n-2\n", "id;Pilot value\na;1,5\nb;\nc;-2\n"])
def test_one_column(tmp_path, content):
    (tmp_path / "pilot.csv").write_text(content)
    sample, remarks = read_sample(tmp_path / "pilot.csv", "pilot value")
    assert sample.lower.tolist() == sample.upper.tolist() == [1.5, -2]
    assert "row 3" in remarks[0]


@pytest.mark.parametrize("label", ["Größe", "Niño", "µg/L", "Behandlung ä"])
def test_a_windows_file_with_one_accent_keeps_its_labels(label, tmp_path):
    (tmp_path / "data.csv").write_bytes(f"arm,t\n{label},1\nb,2\n{label},3\nb,4\n".encode("cp1252"))
    assert label in efbench.read_arms(tmp_path / "data.csv", group="arm", value="t").labels
