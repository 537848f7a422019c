"""Each form in which analysts hold data gives what the plain form gives, or a refusal that names the cause."""

from datetime import date, timedelta
from functools import partial
from zipfile import ZipFile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st

import efbench
from efbench.errors import InputError
from efbench.generate.families.discrete import Empirical
from tests.cli.test_files_as_held import FILES

INF = np.inf


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("files") / "data.csv"

    def read(header, rows, **options):
        """Arm a holds the rows, and arm b a copy of the last."""
        rows = rows.split("|")
        lines = [f"g;{header}", *(f"a;{row}" for row in rows), f"b;{rows[-1]}"]
        path.write_text("\n".join(lines), encoding="utf-8")
        return efbench.read_arms(path, group="g", delimiter=";", **options)

    return read


def shown(sample):
    """The observations as an analyst would write them."""
    cells = []
    for lower, upper in zip(sample.lower, sample.upper, strict=True):
        if lower == -INF:
            cells.append(f"{'≤' if upper == round(upper, 6) else '<'}{upper:z.6g}")
        else:
            cells.append(f"{lower:g}{'+' if upper == INF else ''}")
    return " ".join(cells)


VALUE, EVENT, FLAG = {"value": "v"}, {"value": "v", "event": "e"}, {"value": "v", "nondetect": "e"}
DATES = {"start": "s", "end": "e"}


@pytest.mark.parametrize(
    ("header", "rows", "options", "expected"),
    [
        ("v", "<5|≤5|<=5|< 5|<-2|5", VALUE, "<5 ≤5 ≤5 <5 <-2 5"),
        ("v", "ND|n.d.|<LOD|< LLOQ|BLQ|bdl|Not Detected|3|2", VALUE, "<2 <2 <2 <2 <2 <2 <2 3 2"),
        ("v", "ND (0,5)|ND<0.5|<LOD (1)|0.5 U|>ULOQ|2", VALUE, "<0.5 <0.5 <1 <0.5 2+ 2"),
        ("v;lod", "ND;1|ND;4|<3;1|ND;|2;1", VALUE | {"limit": "lod"}, "<1 <4 <3 <2 2"),
        ("v", "ND|2", VALUE | {"limit": 0.5}, "<0.5 2"),
        ("v;e", "1;yes|2;no|3;|<4;|;yes|0;yes|5;no", FLAG, "<1 2 <4 <2 <2 5"),
        ("v;e", "1;<|2;|3;U|4;J|5;ND|6;=", FLAG, "<1 2 <3 4 <5 6"),
        ("v;e;lod", "0.5;1;1|2;0;1", FLAG | {"limit": "lod"}, "<1 2"),
        ("v;e", "1;x|2;", FLAG | {"nondetect_codes": "x"}, "<1 2"),
        ("v", "[Not Available]|unknown|'--|None|.a|not reported|1", VALUE, "1"),
        ("v", "-999,0|−999|x|1", VALUE | {"missing": [-999, "X"]}, "1"),
        ("v;e", "9;1|1;9|2;0", EVENT | {"missing": "e=9"}, "9 2+"),
        ("v;e", "1;(999)|2;999-|3;-9.99E+02|4;1E+00|5;0E+00", EVENT | {"missing": -999}, "4 5+"),
        ("v", "9,999|1,000|1|2", VALUE | {"missing": [9999, 1], "decimal": "."}, "1000 2"),
        ("v", "-999|1", VALUE | {"not_missing": -999}, "-999 1"),
        ("v", "-1|0|-9|-4|2", VALUE, "-1 0 -9 -4 2"),
        ("v", "1|2|30|40|991|999", VALUE, "1 2 30 40 991 999"),
        ("v;e", "1;dead|2;Unknown|2;NE|3;none", EVENT | {"event_codes": "dead"}, "1 3+"),
        ("v;alive", "1;TRUE|2;FALSE", {"value": "v", "event": "alive", "event_codes": [0]}, "1+ 2"),
        ("v;k;j", "1;2;x|2;3;x|3;1.0;y|4;1;X", VALUE | {"where": {"k": [1, 2], "j": "x"}}, "1 4"),
        ("v;n", "1;2|2;0|3;|4;1", VALUE | {"count": "n"}, "1 1 4"),
        ("analyte;v", "Pb;1|Zn;2|Cu;3", VALUE | {"where": {"analyte": ["Pb", "Cu"]}}, "1 3"),
        ("analyte;v", "Pb;1|Zn;2", VALUE | {"strata": "analyte"}, "1 2"),
        ("analyte;units;v", "Zn;ppb;|Pb;mg/L;1|pb;mg/l;2|Pb;;3", VALUE, "1 2 3"),
        ("patient;endpoint;visit;v", "1;death;3;1|2;relapse;4;2", VALUE, "1 2"),
        ("id;site;v", "1;p;1|2;p;2|1;q;3|2;q;4", VALUE, "1 2 3 4"),
        ("id;param;v", "1;p;1|1;q;2", VALUE | {"independent": True}, "1 2"),
        ("s;e", "2020-02-28;2020-03-01|20200101;2020-01-01 12:00|;2020-01-01|01JAN2020;Jan 5, 2020", DATES, "2 0.5 4"),
        ("s;e", "01/02/2020;03/02/2020|13/02/2020;14.2.2020 6:00 PM", DATES, "2 1.75"),
        ("s;e", "01/02/2020;03/02/2020", DATES | {"date_order": "mdy"}, "60"),
        ("s;e", "50.1;50.4|20.2;20.5", DATES, "0.3 0.3"),
    ],
)
def test_cells(read, header, rows, options, expected):
    assert shown(read(header, rows, **options).x) == expected


@pytest.mark.parametrize(
    ("header", "rows", "options", "message"),
    [
        ("v", "ND|ND", VALUE, "no value was detected; give one with `limit`"),
        ("v;e", "ND;1|2;1", EVENT, "'ND' is not a number"),
        ("v;e", "<1;0|2;0", FLAG, "row 2.*'e' marks it detected"),
        ("v;e", "1;x|2;", FLAG, "`nondetect_codes`"),
        ("v", "-999|-888|0|1", VALUE, r"give missing=\['-999'\]"),
        ("v", "-999|-1.5|2", VALUE, "'-999' stands apart"),
        ("v", "1|2|3|4|5|9999|6", VALUE, "'9999' stands apart"),
        ("v;e", "-1;1|2;1", EVENT, "'-1' stands apart"),
        ("v;e", "1;1|2;9|3;0", EVENT | {"event_codes": "1"}, "'9' may be a code for unknown"),
        *[
            (f"v;{name}", "1;1|2;0", {"value": "v", "event": name}, "leaves open whether 1 marks an event")
            for name in ("alive", "IsAlive", "survived", "overall_survival", "event_free", "OS_CNSR", "rightcensored")
        ],
        ("v;n", "1;2.5", VALUE | {"count": "n"}, "not a whole number"),
        ("v;n", "1;1e12", VALUE | {"count": "n"}, "the limit is"),
        ("Patient ID;kind;v", "1;p;1|1;q;2|2;p;3|2;q;4", VALUE, r"where=\{'kind': 'p'\}"),
        ("USUBJID;PARAMCD;AVISIT;v", "1;p;1;1|1;p;2;1|1;q;1;2|1;q;2;2", VALUE, "'PARAMCD' tells apart"),
        ("analyte;v", "Pb;1|Zn;200|Pb;2", VALUE, r"mix several of 'analyte' \(Pb, Zn\).*where=\{'analyte': 'Pb'\}"),
        ("sample id;pollutant;v", "1;Pb;1|2;Zn;200", VALUE, "mix several of 'pollutant'"),
        ("v;units", "1;mg/L|2;µg/L", VALUE, "mix several of 'units'"),
        ("v;unit", "1;months|2;years", VALUE, "mix several of 'unit'"),
        ("v;endpoint", "1;OS|2;PFS", VALUE, "mix several of 'endpoint'.*independent=True"),
        ("v;visit", "1;1|2;2", VALUE, "mix several of 'visit'"),
        ("v", "1", VALUE | {"where": "v>1"}, "is not a condition"),
        ("v", "1", VALUE | {"stratum": "v"}, "did you mean 'strata'"),
        ("s;e", "01/02/2020;03/02/2020", DATES, "day first .date_order='dmy'. or the month first"),
        ("s;e", "13/02/20;14/03/21", DATES, "or the year first"),
        ("s;e", "13/02/2020;14/02/2020|02/13/2020;03/03/2020", DATES, "row 3.*not a date with the day first"),
        ("s;e", "2020-02-30;2020-03-01", DATES, "not a whole date"),
        ("s;e", "2020-02;2020-03-01", DATES, "not a whole date"),
        ("s;e", "1022020;15032020", DATES, "not a whole date"),
        ("s;e", "2020-03-02;2020-03-01", DATES, "before the start"),
        ("v", "1|2\0|3", VALUE, "line 3 holds a NUL byte"),
    ],
)
def test_refusals(read, header, rows, options, message):
    with pytest.raises(InputError, match=message):
        read(header, rows, **options)


@pytest.mark.parametrize(
    ("header", "rows", "note"),
    [
        ("v;Freq", "1;3", "count='Freq'"),
        ("v;remark", "1;<|2;", "nondetect='remark'"),
        ("v;unit", "1;ICU|2;ward", "mix several of 'unit'"),
        ("v;id", "1;7|2;7|3;8", "'id' repeats"),
        ("v;id", "1;7", r"paired, give strata=['id']"),
    ],
)
def test_a_column_that_may_matter_is_pointed_out(read, header, rows, note):
    assert note in " ".join(read(header, rows, value="v").notes)


FORMATS = [
    "%Y-%m-%d",
    "%Y%m%d",
    "%Y/%m/%d",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d.%m.%y",
    "%m-%d-%y",
    "%d%b%Y",
    "%d-%b-%y",
    "%B %d, %Y",
]
SPELLS = st.lists(st.tuples(st.dates(date(1970, 1, 1), date(2050, 1, 1)), st.integers(0, 4000)), min_size=1, max_size=4)


@given(SPELLS, st.sampled_from(FORMATS))
def test_dates_in_any_order_are_read_rightly_or_refused(read, spells, form):
    rows = "|".join(f"{start:{form}};{start + timedelta(days):{form}}" for start, days in spells)
    try:
        arms = read("s;e", rows, **DATES)
    except InputError:
        assert form[:2] in ("%d", "%m")
        assert "%b" not in form
        arms = read("s;e", rows, **DATES, date_order="dmy" if form.startswith("%d") else "mdy")
    assert arms.x.lower.tolist() == [days for _, days in spells]


@pytest.mark.parametrize("ending", ["4,\n12+,\n", "4\n12+\n"])
def test_a_column_for_each_arm(tmp_path, ending):
    (tmp_path / "wide.csv").write_text(f"old,new\n1,<2\nNA,3\n{ending}")
    arms = efbench.read_arms(tmp_path / "wide.csv", x="new", y="Old")
    assert (arms.labels, shown(arms.x), shown(arms.y)) == (("new", "old"), "<2 3", "1 4 12+")
    assert [rows.rows for rows in arms.left_out] == [[3]]


def test_analytes_are_not_pooled_in_a_column_for_each_arm_or_in_a_screen():
    frame = pd.DataFrame(
        {"analyte": ["Pb", "Zn"] * 2, "old": [1, 200, 2, 300], "new": [2, 100, 3, 400], "g": list("aabb")}
    )
    with pytest.raises(InputError, match="mix several of 'analyte'"):
        efbench.read_arms(frame, x="old", y="new")
    with pytest.raises(InputError, match="mix several of 'analyte'"):
        efbench.read_features(frame, group="g")


@pytest.mark.parametrize("form", ["<{}", "ND ({})", "nd<{}", "<LOD {}", "{} U"])
def test_a_limit_among_words_has_the_files_decimal_mark(read, form):
    for limit, other, meant in [("1,250", "2,5", 1.25), ("1.250", "2.345,5", 1250), ("1,250", "2,345.5", 1250)]:
        assert read("t", f"{form.format(limit)}|{other}", value="t").x.upper[0] == pytest.approx(meant)
    assert read("t", f"{form.format('0,5')}|1,250", value="t").y.upper == [1.25]
    with pytest.raises(InputError, match="may have a decimal mark or a thousands separator"):
        read("t", f"{form.format('1,250')}|3", value="t")


def test_a_comma_in_an_option_is_read_as_in_the_file(read):
    table = "t;dose", "ND;1,250|7;1250|9,999;1,250|2,5;1,250"
    for limit in ("1,234", 1.234):
        arms = read(*table, value="t", decimal=",", limit=limit, where={"dose": "1,250"}, missing=["9,999"])
        assert arms.x.upper == pytest.approx([1.234, 2.5])
    with pytest.raises(InputError, match="limit='1,234' may have a decimal mark"):
        read(*table, value="t", limit="1,234")


TRIAL = pd.DataFrame(
    {
        "arm": [1.0, 1, 1, 2, 2],
        "t": [0, 1.234, np.nan, 987, 5],
        "e": [1.0, 0, 1, 1, 0],
        "s": [date(2020, 1, 1)] * 5,
        "d": [date(2020, 1, day) for day in range(2, 7)],
    }
)
WRITERS = {
    "xpt": pyreadstat.write_xport,
    "sav": pyreadstat.write_sav,
    "dta": pyreadstat.write_dta,
    "por": pyreadstat.write_por,
    "zsav": partial(pyreadstat.write_sav, compress=True),
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_files_of_statistical_packages(tmp_path, suffix):
    WRITERS[suffix](TRIAL, path := tmp_path / f"trial.{suffix}")
    arms = efbench.read_arms(path, group="arm", value="t", event="e")
    assert (arms.labels, shown(arms.x), shown(arms.y)) == (("1", "2"), "0 1.234+", "987 5+")
    assert arms.left_out[0].rows == [3]
    assert shown(efbench.read_arms(path, group="arm", start="s", end="d").x) == "1 2 3"
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(InputError, match="cannot be read as a"):
        efbench.read_arms(path, group="arm", value="t")


def test_a_transport_file_that_was_cut_short_is_refused(tmp_path):
    pyreadstat.write_xport(TRIAL, path := tmp_path / "trial.xpt")
    path.write_bytes(path.read_bytes()[:-60])
    with pytest.raises(InputError, match="cut short"):
        efbench.read_arms(path, group="arm", value="t")


def test_a_column_whose_name_was_lost_is_passed_over(tmp_path):
    pyreadstat.write_sav(TRIAL.rename(columns={"e": "lost"}), path := tmp_path / "trial.sav")
    path.write_bytes(path.read_bytes().replace(b"LOST    ", b" " * 8))
    assert efbench.read_arms(path, group="arm", value="t").labels == ("1", "2")


def sas_with_catalogue(folder):
    """TRIAL with the labels below. pyreadstat cannot write these files, so ReadStat's C library did."""
    with ZipFile(FILES / "sas-catalogue.zip") as both:
        both.extractall(folder)


@pytest.mark.parametrize("suffix", ["sav", "zsav", "dta", "sas7bdat"])
def test_value_labels(tmp_path, suffix):
    labels = {"arm": {1: "placebo", 2: "drug"}, "e": {0: "dead", 1: "alive"}, "t": {987: "Don't know"}}
    path = tmp_path / f"trial.{suffix}"
    if suffix == "sas7bdat":
        sas_with_catalogue(tmp_path)
    else:
        WRITERS[suffix](TRIAL, path, variable_value_labels=labels)
    with pytest.raises(InputError, match="is labelled 'alive'"):
        efbench.read_arms(path, group="arm", value="t", event="e")
    for x, code in [("Placebo", "dead"), (1, 0)]:
        arms = efbench.read_arms(path, group="arm", x=x, value="t", event="e", event_codes=[code])
        assert (arms.labels, shown(arms.x), shown(arms.y)) == (("placebo", "drug"), "0+ 1.234", "5")


@pytest.mark.parametrize("written", ["ARMF.", "ARMF8.", "armf12.2"])
def test_a_sas_format_has_its_labels_at_any_width(tmp_path, written):
    sas_with_catalogue(tmp_path)
    pyreadstat.write_xport(TRIAL, path := tmp_path / "trial.xpt", variable_format={"arm": written, "t": "DAYS8."})
    arms = efbench.read_arms(path, group="arm", value="t")
    assert (arms.labels, shown(arms.x)) == (("drug", "placebo"), "5")


def test_a_catalogue_of_the_files_own_name_comes_first_and_a_damaged_one_is_named(tmp_path):
    sas_with_catalogue(tmp_path)
    (tmp_path / "formats.sas7bcat").rename(tmp_path / "trial.sas7bcat")
    (tmp_path / "formats.sas7bcat").write_bytes(b"damaged")
    assert efbench.read_arms(tmp_path / "trial.sas7bdat", group="arm", value="t").labels == ("drug", "placebo")
    (tmp_path / "trial.sas7bcat").unlink()
    with pytest.raises(InputError, match=r"formats\.sas7bcat cannot be read as a SAS catalogue"):
        efbench.read_arms(tmp_path / "trial.sas7bdat", group="arm", value="t")


def test_a_dataframe_of_any_types():
    frame = pd.DataFrame(
        {
            "t": np.array([0.1, np.nan, 3, 4], np.float32),
            "e": pd.array([True, False, None, False], dtype="boolean"),
            "wait": pd.to_timedelta([1, 2, 36, 48], unit="h"),
        },
        index=pd.CategoricalIndex(["a", "a", "b", "b"], name="arm"),
    )
    arms = efbench.read_arms(frame, group="arm", value="t", event="e")
    assert (arms.x.lower.tolist(), shown(arms.y)) == ([0.1], "4+")
    assert shown(efbench.read_arms(frame, group="arm", value="wait").y) == "1.5 2"
    with pytest.raises(InputError, match=r"the DataFrame, column 't' holds 3 arms.*choose two with `x` and `y`"):
        efbench.read_arms(frame, group="t", value="wait")
    with pytest.raises(InputError, match="path or a pandas DataFrame, not list"):
        efbench.read_arms([1, 2], group="arm", value="t")


def test_a_workbook_is_read_as_its_number_formats_show_it(tmp_path):
    cells = [
        (0.05, '"<"0.00'), (12, '0"+"'), (7, r"0\+"), (0.01, '[<0.05]"<0.05";0.00'), (0.3, '[<0.05]"<0.05";0.00'),
        (0, '0.0;-0.0;"ND"'), (2, '0.0;-0.0;"ND"'), (3, "+0;-0"), (4, "0.00E+00"), (6, r"\≤General"), (8, '0" mg"'),
    ]  # fmt: skip
    book = openpyxl.Workbook()
    book.active.append(["g", "v"])
    for row, (value, form) in enumerate(cells, 2):
        book.active.append(["a", value])
        book.active.cell(row, 2).number_format = form
    book.active.append(["b", 1])
    book.save(tmp_path / "data.xlsx")
    arms = efbench.read_arms(tmp_path / "data.xlsx", group="g", value="v")
    assert shown(arms.x) == "<0.05 12+ 7+ <0.05 0.3 <0.3 2 3 4 ≤6 8"


def test_a_pilot_takes_the_same_options_and_is_advised_in_a_study_files_terms(tmp_path):
    (tmp_path / "pilot.csv").write_text("id,param,v,n\n1,p,1,2\n1,q,5,1\n2,p,-999,1\n2,q,6,1\n3,p,3,1\n")
    pilot = {"family": "empirical", "file": str(tmp_path / "pilot.csv"), "column": "v"}
    with pytest.raises(ValueError, match=r'`where: \{"param": "p"\}`'):
        Empirical.model_validate(pilot)
    law = Empirical.model_validate(pilot | {"where": {"param": "p"}, "missing": [-999], "count": "n"})
    assert [part.tolist() for part in law.atoms()] == [[1, 3], [2 / 3, 1]]
    study = {"reps": 20, "scenarios": [{"n": 5, "x": law.model_dump(context="written")}], "methods": ["wilcoxon"]}
    assert len(efbench.run_study(study, out=tmp_path / "out", jobs=1, report=False).summary) == 1
