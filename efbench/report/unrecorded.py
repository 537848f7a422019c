"""Tell efbench's outputs from the user's files in a folder that has no record of them, as release 0.1.0 kept none.

The evidence is a summary's numbers, the names that a page gives, how each file ends and when it was written. A copy
is kept of any file that is taken for ours on less than its content.
"""

import io
import re
from collections.abc import Iterable
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd

from efbench.owned import OwnedFiles
from efbench.report.common.escape import results_csv
from efbench.study.measures.results import StudyResults
from efbench.study.store.folder import PLAN_FILE, load_plan
from efbench.study.store.replicates import Store

_MOMENT = 5.0
"""Seconds within which files were written or copied together."""
_DRAWING = 0.2
"""Drawing the figures takes longer than this, so a report whose files are closer in time is a copy."""
_ENDINGS = {
    ".html": ("</html>",),
    ".svg": ("</svg>",),
    ".pdf": ("%%EOF",),
    ".tex": (r"\end{table}", r"\endgroup", r"\end{document}"),
}
_FIGURE = re.compile(r"(distributions|size|uniformity|power|difference|nested-loop|zip)((-cells)?-\d)?\.(svg|pdf)")


def adopt_study(summary: OwnedFiles, report: OwnedFiles) -> None:
    folder = summary.folder
    stamps = [path for path in folder.glob(".report-*") if re.fullmatch(r"\.report-[0-9a-f]{16}", path.name)]
    if not (stamps or (folder / PLAN_FILE).exists()):
        return
    if not summary.recorded:
        summary.adopt(_summary_files(folder))
    if not report.recorded:
        report.adopt(dict.fromkeys(_report_files(folder, stamps), False))
    for stamp in stamps:
        stamp.unlink(missing_ok=True)


def adopt_fit(fit: OwnedFiles) -> None:
    folder = fit.folder
    if fit.recorded or '"efbench_version"' not in _text(folder / "summary.json")[:100]:
        return
    figures = _named_figures(folder)
    times = _times(folder, ["summary.json", "draws.nc", "report.html", *figures])
    # The page was written last, straight after the figures.
    drawn = median([times[name] for name in figures if name in times] or times.values())
    last = max(drawn + _DRAWING, min(times.get("report.html", drawn), drawn + 6 * _MOMENT))
    last = drawn + _MOMENT if max(times.values()) - min(times.values()) < _DRAWING else last
    fit.adopt({name: False for name, time in times.items() if time <= last})


def _summary_files(folder: Path) -> dict[str, bool]:
    times = _times(folder, ["summary.csv", "timings.csv"])
    if not _text(folder / "timings.csv").partition("\n")[0].endswith("seconds_per_test,seconds_mcse,timed,cell"):
        times.pop("timings.csv", None)
    if "summary.csv" not in times:
        return dict.fromkeys(times, False)
    # timings.csv was written straight after summary.csv, so an edit of either sets the two apart.
    gap = times.get("timings.csv", np.nan) - times["summary.csv"]
    found = {"timings.csv": False} if gap <= _MOMENT else {}
    if _is_the_stored_summary(folder):
        return found | {"summary.csv": True}
    return found | {"summary.csv": False} if 0 <= gap <= _MOMENT else found


def _is_the_stored_summary(folder: Path) -> bool:
    text = _text(folder / "summary.csv")
    try:
        given = pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)
        # `report --alpha` may have written it, and a null's adjusted power is the alpha in use.
        alpha = next((float(power) for power in given.adjusted_power[given.is_null == "True"] if power), None)
        ours = results_csv(StudyResults(load_plan(folder), Store([folder]), alpha).summary)
    except (AttributeError, ValueError):  # It is no summary, or there is no plan to judge it by.
        return False
    expected = pd.read_csv(io.StringIO(ours), dtype=str, keep_default_na=False)
    if len(given) != len(expected) or list(given) != [name for name in expected if name in given]:
        return False
    whole = {"scenario", "method", "rejection_rate", "adjusted_difference_mcse", "cell"} <= set(given)
    return whole and results_csv(given) == text and all(_agree(given[name], expected[name]) for name in given)


def _agree(given: pd.Series, expected: pd.Series) -> bool:
    """The last digit of a number may depend on the processor."""
    first, second = (pd.to_numeric(column, errors="coerce").astype(float) for column in (given, expected))
    return bool(((given == expected) | np.isclose(first, second, rtol=1e-9, atol=1e-14)).all())


def _report_files(folder: Path, stamps: list[Path]) -> list[str]:
    listed = re.findall(r"\\input\{([\w-]+)\}", _text(folder / "tables/all.tex"))
    names = [f"tables/{name}.{suffix}" for name in listed for suffix in ("csv", "md", "tex")]
    names += ["tables/all.tex"] if listed else []
    if "<footer>Written by efbench" in _text(folder / "report.html"):
        names += ["report.html", *_named_figures(folder)]
    elif stamps:
        names += [f"figures/{path.name}" for path in folder.glob("figures/*") if _FIGURE.fullmatch(path.name)]
    if not (times := _times(folder, names)):
        return []
    usual = median(times.values())
    # The stamp was written last.
    last = max((stamp.stat().st_mtime for stamp in stamps), default=usual)
    return [name for name, time in times.items() if time <= (last if last > usual + _DRAWING else usual + _MOMENT)]


def _named_figures(folder: Path) -> list[str]:
    names = re.findall(r'<span class="file">(figures/[\w-]+)\.pdf</span>', _text(folder / "report.html"))
    return [f"{name}.{suffix}" for name in names for suffix in ("svg", "pdf")]


def _times(folder: Path, names: Iterable[str]) -> dict[str, float]:
    """When each was last written, of those that end as efbench's files do."""
    paths = {name: path for name in names if (path := folder / name).is_file() and not path.is_symlink()}
    return {
        name: path.stat().st_mtime
        for name, path in paths.items()
        if _text(path).rstrip().endswith(_ENDINGS.get(path.suffix, ""))
    }


def _text(path: Path) -> str:
    return path.read_bytes().decode(errors="replace") if path.is_file() else ""
