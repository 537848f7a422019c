"""The files that are derived from a folder's replicates."""

from contextlib import nullcontext
from hashlib import sha256
from pathlib import Path

from efbench.owned import OwnedFiles
from efbench.report.common.escape import results_csv
from efbench.report.unrecorded import adopt_study
from efbench.study.measures.results import StudyResults
from efbench.study.store.folder import PLAN_FILE, locked, plan_json
from efbench.version import __version__
from efbench.words import notify


class StudyOutputs:
    def __init__(self, folder: Path) -> None:
        """Refuses a folder whose summary.csv is the user's."""
        self.folder = folder
        self._summary, self._report = OwnedFiles(folder, "summary", "summary.csv"), OwnedFiles(folder, "report")
        # Other shards may be at work in a results folder. In any other, a refusal leaves nothing behind.
        with locked(folder, "report") if (folder / PLAN_FILE).exists() else nullcontext():
            adopt_study(self._summary, self._report)
            self._summary.check()

    @property
    def exist(self) -> bool:
        return not (self._summary.empty and self._report.empty)

    def clear(self) -> None:
        """For when the folder is about to hold other results than these files show."""
        with locked(self.folder, "report"):
            self._report.clear()
            self._summary.clear()

    def write(self, results: StudyResults, report: bool, afresh: bool = False) -> None:
        """A report that already shows these results is kept, unless it is asked for `afresh`. Any other goes."""
        summary = results_csv(results.summary)
        subject = sha256(ascii((summary, plan_json(results.plan), results.notes, __version__)).encode()).hexdigest()
        self.folder.mkdir(parents=True, exist_ok=True)
        with locked(self.folder, "report"):
            if not (pages := self._report.showing(subject)):
                self._report.clear()
            looks = {"looks.csv": results_csv(results.looks)} if results.plan.most_looks > 1 else {}
            self._summary.write({"summary.csv": summary, "timings.csv": results_csv(results.timings), **looks})
            if report and (afresh or not pages):
                from efbench.report.study.page import report_files

                pages = list(self._report.write(report_files(results), subject).values())
        if report:
            notify(f"the report is {pages[0]}")
