"""The files that are derived from a folder's replicates."""

from hashlib import sha256
from pathlib import Path

import pandas as pd

from efbench.files import write_whole
from efbench.report.common.escape import spreadsheet_safe
from efbench.study.measures.results import StudyResults
from efbench.study.store.folder import locked, plan_json
from efbench.words import notify


def write_outputs(results: StudyResults, folder: Path, report: bool, afresh: bool = False) -> None:
    """A report that already shows these results is kept, unless it is asked for `afresh`."""
    folder.mkdir(parents=True, exist_ok=True)
    summary = _csv(results.summary)
    with locked(folder, "report"):
        write_whole(folder / "summary.csv", summary)
        write_whole(folder / "timings.csv", _csv(results.timings))
        if report:
            shown = sha256(summary + plan_json(results.plan) + repr(results.alpha).encode()).hexdigest()
            _write_report(results, folder, folder / f".report-{shown[:16]}", afresh)


def _write_report(results: StudyResults, folder: Path, stamp: Path, afresh: bool) -> None:
    page = folder / "report.html"
    if afresh or not (stamp.exists() and page.exists()):
        from efbench.report.study.page import write_report

        for earlier in folder.glob(".report-*"):
            earlier.unlink()
        write_report(results, folder)
        stamp.touch()
    notify(f"the report is {page}")


def _csv(table: pd.DataFrame) -> bytes:
    text: str = spreadsheet_safe(table).to_csv(index=False, float_format="%.12g", lineterminator="\n")
    return text.encode()
