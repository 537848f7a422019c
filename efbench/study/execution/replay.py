"""Find one replicate again: its data, its results and why it failed."""

from pathlib import Path

import numpy as np
import pandas as pd

from efbench.errors import InputError, unknown
from efbench.generate.cohort import Look
from efbench.generate.design import Errors
from efbench.methods.contract import Status
from efbench.study.execution.worker import run_span
from efbench.study.plan import Cell, MethodPlan
from efbench.study.spec.keys import cell_key, stream
from efbench.study.spec.load import resolve
from efbench.study.spec.stored import StoredDesigns, stored_study
from efbench.study.store.folder import load_plan
from efbench.study.store.parquet import PROGRESS
from efbench.study.store.reader import Reader, long_form, whole_cells
from efbench.study.store.replicates import Span, SpanValues, Store
from efbench.words import counted, last_line

_RESULTS = ("statistic", "pvalue", "estimate", "lower", "upper", "truth", "floor", "horizon", "status", "rule", "error")
_SHOWN = (*PROGRESS, *_RESULTS)


class Replay:
    def __init__(self, folder: Path, labels: list[str]) -> None:
        """`labels` chooses methods; none means all."""
        self.plan = load_plan(folder)
        self.store, self._designs = Store([folder]), StoredDesigns(self.plan)
        known = {method.label: method for method in self.plan.methods}
        for label in labels:
            if label not in known:
                raise InputError(unknown("method", label, known))
        self.methods: list[MethodPlan] = [known[label] for label in labels or known]
        self._keys = tuple(method.key for method in self.methods)

    def cell(self, name: str) -> Cell:
        """By its number in the list of cells, or by the start of its key in summary.csv."""
        cells = self.plan.cells
        if name.isdecimal() and len(name) < 10 and 1 <= int(name) <= len(cells):
            return cells[int(name) - 1]
        found = {cell.key: cell for cell in reversed(cells) if name and cell.key.startswith(name)}
        if len(found) != 1:
            raise InputError(f"--cell takes a number from 1 to {len(cells)}, or a key from summary.csv, not {name!r}")
        return found.popitem()[1]

    def failures(self, limit: int) -> pd.DataFrame:
        """The first failed replicates, each with the last line of its error."""
        numbers = {cell.key: number for number, cell in reversed(list(enumerate(self.plan.cells, 1)))}
        spans = (span._replace(methods=self._keys) for span in whole_cells(self.plan))
        rows: list[tuple[int, int, str, str]] = []
        for stored in self.store.read(spans, ["error"]):
            for replicate, method in np.argwhere(stored["status"].T == Status.FAILED)[: limit - len(rows)]:
                cause = last_line(str(stored["error"][method, replicate]))
                rows.append(
                    (numbers[stored.span.cell], stored.span.start + replicate, self.methods[method].label, cause)
                )
            if len(rows) == limit:
                break
        return pd.DataFrame(rows, columns=["cell", "replicate", "method", "error"])

    def draw(self, cell: Cell, replicate: int) -> tuple[list[Look], Errors]:
        if not 0 <= replicate < cell.reps:
            raise InputError(f"this cell's replicates run from 0 to {cell.reps - 1}, not {replicate}")
        return self._designs[cell].looks(stream(cell.key), replicate, replicate + 1)

    def stored(self, cell: Cell, replicate: int) -> pd.DataFrame:
        whole = Span(cell.key, self._keys, 0, cell.reps)
        reader = Reader(self.store, self.plan, [whole])
        (stored,) = reader.read([whole._replace(start=replicate, stop=replicate + 1)], _SHOWN, True)
        return self._table(stored.looks(cell.looks))

    def rerun(self, cell: Cell, replicate: int, looks: list[Look], errors: Errors) -> pd.DataFrame:
        """With today's code, in this process. A p-value that comes from the cell's pool is left blank."""
        study = resolve(stored_study(self.plan))
        keys = {method.label: method.key for method in study.plan.methods}
        span = Span(cell_key(self._designs[cell], self.plan.seed), self._keys, replicate, replicate + 1)
        by_look = SpanValues.empty(span).looks(len(looks))
        for position, method in enumerate(self.methods):
            computed = run_span(study.workload, span._replace(methods=(keys[method.label],)), looks, errors)
            for number, (look, stored) in enumerate(zip(looks, by_look, strict=True)):
                own = {name: values[number] for name, values in computed.columns.items()}
                for name, value in (own | look.progress).items():
                    stored[name][position] = value
        return self._table(by_look)

    def _table(self, looks: list[SpanValues]) -> pd.DataFrame:
        """Every look of a trial has its rows, wherever the trial would have stopped."""
        labels = [method.label for method in self.methods]
        table = pd.DataFrame(long_form([[look] for look in looks], _SHOWN, labels))
        if len(looks) > 1:
            table.insert(0, "look", table["span"] + 1)
        return table.drop(columns=["span", "replicate"])


def data_table(looks: list[Look], number: int | None = None) -> pd.DataFrame:
    """One replicate's intervals (lower, upper] at a look, by default the last, as `efbench compare` reads them."""
    if number is not None and not 1 <= number <= len(looks):
        raise InputError(f"this cell has {counted(len(looks), 'look')}, so --look cannot be {number}")
    arms = looks[(number or len(looks)) - 1].data_set(0)[0]
    labels = np.repeat(["X", "Y"], [arms.x.n, arms.y.n])
    table = pd.DataFrame({"arm": labels, "lower": arms.pooled.lower, "upper": arms.pooled.upper})
    return table if arms.strata is None else table.assign(stratum=arms.strata + 1)
