"""Cut the missing work into tasks of about equal time, from the costs measured so far."""

from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from math import log, sqrt
from uuid import uuid4

from efbench.data.sample import Censoring
from efbench.generate.design import Design
from efbench.study.execution.worker import DRAWING, Costs, Outcome, Task
from efbench.study.spec.load import Workload
from efbench.study.store.replicates import Span

TASK_SECONDS = 0.4
_FIRST_REPLICATES = 4
_SAMPLE_REPLICATES = 16
_MOST_TESTS = 65_536
_SPAN_SECONDS = 5e-4

WorkKind = tuple[str, Censoring, bool]
CostClass = tuple[WorkKind, int]


def size_band(design: Design) -> int:
    """Within a band, a factor of 3 wide, cost is taken as proportional to size."""
    return round(log(design.n_x + design.n_y, 3))


class Schedule:
    def __init__(self, workload: Workload) -> None:
        self.workload = workload
        self.queue: deque[Span] = deque()
        self._crew = uuid4().hex
        self._measured: Costs = {}
        self._per_value: dict[WorkKind | CostClass, float] = {}
        self._values_left: Counter[CostClass] = Counter()

    def kind(self, cell: str, method: str) -> WorkKind:
        """Cells of one kind run the same code."""
        design = self.workload.designs[cell]
        return method, design.kinds, design.continuous

    def _band(self, cell: str, method: str) -> CostClass:
        return self.kind(cell, method), size_band(self.workload.designs[cell])

    def values(self, cell: str) -> int:
        design = self.workload.designs[cell]
        return design.n_x + design.n_y

    def start(self, spans: Iterable[Span]) -> None:
        """A little of each band goes first, so that the time left is soon known."""
        firsts: dict[CostClass, Span] = {}
        others = []
        for span in spans:
            band, start = self._band(span.cell, DRAWING), span.start
            if band not in firsts:
                start = min(span.stop, start + max(_SAMPLE_REPLICATES, (span.stop - start) // 50))
                firsts[band] = span._replace(stop=start)
            if start < span.stop:
                others.append(span._replace(start=start))
        self.queue, self._values_left = deque([*firsts.values(), *others]), Counter()
        for span in self.queue:
            for method in span.methods:
                self._values_left[self._band(span.cell, method)] += self.values(span.cell) * (span.stop - span.start)

    def cost(self, cell: str, method: str) -> float:
        """Seconds per replicate; 0 if nothing like it has been timed."""
        return self._measured.get((cell, method)) or self._rate(self._band(cell, method)) * self.values(cell)

    def _rate(self, band: CostClass) -> float:
        return self._per_value.get(band) or self._per_value.get(band[0], 0)

    def learn(self, outcome: Outcome) -> None:
        self._measured.update(outcome.measured)
        for (cell, method), cost in outcome.measured.items():
            band, rate = self._band(cell, method), cost / self.values(cell)
            self._per_value[band] = self._per_value[band[0]] = sqrt(rate * self._per_value.get(band, rate))
        for computed in outcome.computed:
            segment = computed.segment
            self._values_left[self._band(segment.cell, segment.method)] -= self.values(segment.cell) * segment.size

    def task_of(self, spans: list[Span]) -> Task:
        pairs = [(span.cell, method) for span in spans for method in span.methods]
        designs = {cell: self.workload.designs[cell] for cell, _ in pairs}
        methods = {method: self.workload.methods[method] for _, method in pairs}
        expected = {pair: cost for pair in pairs if (cost := self.cost(*pair))}
        names = {cell: self.workload.cell_name(cell) for cell in designs}
        workload = replace(self.workload, designs=designs, methods=methods, names=names)
        return Task(workload, spans, expected, self._crew if self._has_plugins else "")

    @cached_property
    def _has_plugins(self) -> bool:
        workload = self.workload
        generated = any(workload.runs_plugin(cell, None) for cell in workload.designs)
        return generated or any(workload.runs_plugin("", method) for method in workload.methods)

    def next_task(self) -> Task:
        spans, seconds, tests = [], TASK_SECONDS, _MOST_TESTS
        while self.queue and seconds > 0 and tests > 0:
            span = self.queue.popleft()
            costs = [self.cost(span.cell, method) for method in (DRAWING, *span.methods)]
            each = sum(cost or TASK_SECONDS / _FIRST_REPLICATES / len(costs) for cost in costs)
            affordable = max(1, min(int(seconds / each), tests // len(span.methods)))
            spans.append(span._replace(stop=self._stop(span, affordable)))
            if spans[-1] != span:
                self.queue.appendleft(span._replace(start=spans[-1].stop))
                break
            seconds -= each * (span.stop - span.start) + _SPAN_SECONDS
            tests -= span.size
        return self.task_of(spans)

    def _stop(self, span: Span, affordable: int) -> int:
        """Where to cut a span: at the end of a block if it can be, since a block that is cut is drawn twice."""
        stop = span.start + affordable
        aligned = stop - stop % self.workload.designs[span.cell].block
        return span.stop if stop >= span.stop else aligned if aligned > span.start else stop

    def seconds_left(self) -> float:
        """On one core, leaving out the kinds of work not yet timed."""
        return sum(self._rate(band) * values for band, values in self._values_left.items())
