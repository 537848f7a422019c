import csv
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from playwright.sync_api import sync_playwright

from efbench.api import load_results
from efbench.report.common.style import method_pens
from efbench.report.study import tables
from efbench.report.study.grid import Grid
from efbench.report.study.outputs import StudyOutputs
from tests.report.studies import run, shifts

HTML = "<img src=x onerror=alert(1)>"
LABELS = [HTML, r"_$\frac$ 5% a&b #1 {^~|", "=1+1", "[é λ≤ 中文 \"'`*]"]
SCENARIO = r"</svg><script>\input{x}$"


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    """A report with hostile names, every kind of figure, excess size and failures."""
    folder = tmp_path_factory.mktemp("hostile")
    methods = zip(("cocksure", "scaled-z", "exact-z", "broken"), LABELS, strict=True)
    scenarios = [shifts(*(step / 20 for step in range(42)), name=SCENARIO), shifts(1, n=5, name="@" + "long name " * 8)]
    names = {"name": "</title><script>alert(1)</script>", "description": HTML}
    run(folder, [{"method": m, "label": label} for m, label in methods], scenarios, report=True, reps=200, **names)
    return folder / "out"


def chromium():
    return next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)


@pytest.mark.skipif(not chromium(), reason="no Chromium on PATH")
def test_the_page_renders_offline_with_names_as_text(out):
    requests, complaints = [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium()).new_page(viewport={"width": 1100, "height": 800})
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.goto((out / "report.html").as_uri())
        assert (requests, complaints) == ([(out / "report.html").as_uri()], [])
        assert page.title() == "</title><script>alert(1)</script>"
        assert page.locator("script, img").count() == 0
        assert page.locator("h2").first.inner_text() == "Findings"
        assert page.locator("figure svg").count() == len(list((out / "figures").glob("*.svg")))
        assert set(LABELS) <= set(page.locator("th").all_text_contents())
        ids = page.evaluate("[...document.querySelectorAll('[id]')].map(element => element.id)")
        assert len(ids) == len(set(ids))
        links = re.findall(r'(?:href="|url\()#([\w-]+)', page.content())
        assert set(links) <= set(ids)
        assert page.evaluate("document.documentElement.scrollWidth") <= 1100


def test_every_figure_is_written_as_svg_and_pdf_with_names_as_text(out):
    names = {"distributions", "size", "uniformity", "power-1", "power-cells-1", "difference", "nested-loop-1", "zip"}
    assert {path.name for path in (out / "figures").iterdir()} == {f"{n}.{s}" for n in names for s in ("svg", "pdf")}
    for name in ("size", "power-1", "power-cells-1", "difference", "nested-loop-1"):
        texts = [text.strip() for text in ElementTree.parse(out / "figures" / f"{name}.svg").getroot().itertext()]
        assert f"{LABELS[1]} †" in texts
        assert (out / "figures" / f"{name}.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="no pdflatex on PATH")
def test_the_latex_compiles_within_the_page(out, tmp_path):
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", f"-output-directory={tmp_path}", "all.tex"]
    done = subprocess.run(command, cwd=out / "tables", capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-1500:]
    assert "Overfull" not in done.stdout


def test_markdown_and_csv_keep_names_as_text(out):
    tokens = MarkdownIt("commonmark").enable("table").parse((out / "tables" / "power.md").read_text(encoding="utf-8"))
    pieces = [piece for token in tokens for piece in token.children or ()]
    assert {piece.type for piece in pieces} == {"text"}
    assert {*LABELS, SCENARIO, "200 failed"} <= {piece.content for piece in pieces}
    for path in (out / "tables").glob("*.csv"):
        with path.open(encoding="utf-8", newline="") as text:
            assert not [cell for row in csv.reader(text) for cell in row if cell.startswith(("=", "@"))]


def test_a_long_table_is_cut_and_says_so_but_its_csv_is_whole(out, monkeypatch):
    monkeypatch.setattr(tables, "MAX_ENTRIES", 60)
    power = next(table for table in tables.study_tables(Grid(load_results(out))) if table.name == "power")
    assert (len(power.rows), len(power.data)) == (10, 42)
    assert "first 10 of 42 rows" in power.note


def test_a_report_with_nothing_to_show_replaces_an_earlier_one_and_spares_the_users_files(out, tmp_path):
    shutil.copytree(out, tmp_path / "report")
    (tmp_path / "report" / "figures" / "mine.pdf").touch()
    StudyOutputs(tmp_path / "report").write(run(tmp_path, ["broken"], [shifts(0)], reps=1), report=True)
    assert "Size is unknown." in (tmp_path / "report/report.html").read_text(encoding="utf-8")
    assert {path.stem for path in (tmp_path / "report" / "figures").iterdir()} == {"mine", "distributions"}


def test_methods_look_different_and_the_main_ones_keep_their_look():
    many = method_pens([*"abcdefghij", "wilcoxon", "ef-dp"])
    assert len({pen.colour for pen in many.values()}) == 12
    assert many["ef-dp"] == method_pens(["ef-dp"])["ef-dp"]
    assert len(set(method_pens([str(number) for number in range(100)]).values())) == 100
