"""Find one replicate again: its data, its results and why it failed."""

from pathlib import Path

import numpy as np
import pandas as pd

from efbench.data.arms import TwoArms
from efbench.errors import InputError, unknown
from efbench.generate.design import Design, Errors
from efbench.io.document import Document
from efbench.methods.contract import Status
from efbench.study.execution.worker import run_span
from efbench.study.plan import Cell, MethodPlan
from efbench.study.spec.keys import cell_key, stream
from efbench.study.spec.load import resolve
from efbench.study.spec.nulls import Boundary
from efbench.study.spec.scenarios import Scenario
from efbench.study.store.folder import load_plan
from efbench.study.store.reader import Reader, long_form, whole_cells
from efbench.study.store.replicates import Span, SpanValues, Store
from efbench.words import last_line

_SHOWN = ("statistic", "pvalue", "estimate", "lower", "upper", "truth", "floor", "horizon", "status", "rule", "error")


class Replay:
    def __init__(self, folder: Path, labels: list[str]) -> None:
        """`labels` chooses methods; none means all."""
        self.plan = load_plan(folder)
        self.store = Store([folder])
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

    def draw(self, cell: Cell, replicate: int) -> tuple[TwoArms, Errors]:
        if not 0 <= replicate < cell.reps:
            raise InputError(f"this cell's replicates run from 0 to {cell.reps - 1}, not {replicate}")
        return self._design(cell).draw(stream(cell.key), replicate, replicate + 1)

    def _study(self) -> Document:
        return Document.parse(Path(self.plan.source), self.plan.text)

    def _design(self, cell: Cell) -> Design:
        """From the stored text, so that later edits of the study do not matter."""
        index, stored = next(pair for pair in enumerate(self.plan.scenarios) if pair[1].name == cell.scenario)
        if stored.source and stored.text:
            scenario = Scenario.from_file(Document.parse(Path(stored.source), stored.text))
        else:
            scenario = Scenario.read(self._study(), index)
        for point in scenario.points(Boundary(self.plan.hypothesis, self.plan.alternative)):
            if cell_key(point.design, self.plan.seed) == cell.key:
                return point.design
        raise InputError("this cell's pilot file or plug-in generator has changed since the run, so its data would too")

    def stored(self, cell: Cell, replicate: int) -> pd.DataFrame:
        whole = Span(cell.key, self._keys, 0, cell.reps)
        reader = Reader(self.store, self.plan, [whole])
        return self._table(next(reader.read([whole._replace(start=replicate, stop=replicate + 1)], _SHOWN, True)))

    def rerun(self, cell: Cell, replicate: int, arms: TwoArms, errors: Errors) -> pd.DataFrame:
        """With today's code, in this process. A p-value that comes from the cell's pool is left blank."""
        study = resolve(self._study())
        keys = {method.label: method.key for method in study.plan.methods}
        span = Span(cell.key, self._keys, replicate, replicate + 1)
        stored = SpanValues.empty(span)
        for position, method in enumerate(self.methods):
            computed = run_span(study.workload, span._replace(methods=(keys[method.label],)), arms, errors)
            for name, values in computed.columns.items():
                stored[name][position] = values
        return self._table(stored)

    def _table(self, stored: SpanValues) -> pd.DataFrame:
        table = pd.DataFrame(long_form([[stored]], _SHOWN, [method.label for method in self.methods]))
        return table.drop(columns=["span", "replicate"])


def data_table(batch: TwoArms) -> pd.DataFrame:
    """The intervals (lower, upper] of a batch of one, as `efbench compare` reads them."""
    arms = {"X": batch.x[0], "Y": batch.y[0]}
    return pd.concat(pd.DataFrame({"arm": name, "lower": arm.lower, "upper": arm.upper}) for name, arm in arms.items())
