"""A results folder's study, read again from the text that its plan keeps: later edits of the file do not matter."""

from pathlib import Path

from efbench.errors import InputError
from efbench.generate.design import Design
from efbench.io.document import Document
from efbench.study.plan import Cell, Plan
from efbench.study.spec.from_dict import DICT_PATH
from efbench.study.spec.keys import ENTERED, cell_key
from efbench.study.spec.nulls import Boundary
from efbench.study.spec.scenarios import Scenario


def stored_study(plan: Plan) -> Document:
    path = Path(plan.source)
    return Document.parse(path, plan.text, written=path.name != DICT_PATH.name)


class StoredDesigns:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._scenarios: dict[str, dict[str, Design]] = {}

    def __getitem__(self, cell: Cell) -> Design:
        if cell.scenario not in self._scenarios:
            self._scenarios[cell.scenario] = self._read(cell.scenario)
        if (design := self._scenarios[cell.scenario].get(cell.key.removesuffix(ENTERED))) is None:
            raise InputError(
                "a file or a generator that defines this cell has changed since the run, so its data would too"
            )
        return design

    def _read(self, name: str) -> dict[str, Design]:
        plan = self._plan
        index, stored = next(pair for pair in enumerate(plan.scenarios) if pair[1].name == name)
        if stored.source and stored.text:
            scenario = Scenario.from_file(Document.parse(Path(stored.source), stored.text))
        else:
            scenario = Scenario.read(stored_study(plan), index)
        points = scenario.points(Boundary(plan.hypothesis, plan.alternative))
        return {cell_key(point.design, plan.seed).removesuffix(ENTERED): point.design for point in points}
