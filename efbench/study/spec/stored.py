"""A results folder's study, read again from the text that its plan keeps: later edits of the file do not matter."""

from pathlib import Path

from efbench.errors import InputError
from efbench.generate.design import Design
from efbench.io.document import Document
from efbench.study.plan import Cell, Plan
from efbench.study.spec.keys import cell_key
from efbench.study.spec.nulls import Boundary
from efbench.study.spec.scenarios import Scenario


def stored_study(plan: Plan) -> Document:
    return Document.parse(Path(plan.source), plan.text)


def stored_design(plan: Plan, cell: Cell) -> Design:
    index, stored = next(pair for pair in enumerate(plan.scenarios) if pair[1].name == cell.scenario)
    if stored.source and stored.text:
        scenario = Scenario.from_file(Document.parse(Path(stored.source), stored.text))
    else:
        scenario = Scenario.read(stored_study(plan), index)
    for point in scenario.points(Boundary(plan.hypothesis, plan.alternative)):
        if cell_key(point.design, plan.seed) == cell.key:
            return point.design
    raise InputError("a file or a generator that defines this cell has changed since the run, so its data would too")
