"""Cut the missing work into chunks of about equal time, from the costs measured so far."""

from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import replace

from efbench.data.sample import Censoring
from efbench.study.load import Workload
from efbench.study.store import Piece
from efbench.study.worker import DRAWING, Chunk, Costs, Outcome

CHUNK_SECONDS = 0.4
_FIRST_REPLICATES = 4
_MOST_TESTS = 65_536
_PIECE_SECONDS = 5e-4

Kind = tuple[str, Censoring, bool]


class Schedule:
    """joblib takes chunks from it in another thread, so only a deque's atomic steps change the queue."""

    def __init__(self, workload: Workload) -> None:
        self.workload = workload
        self.queue: deque[Piece] = deque()
        self._measured: Costs = {}
        self._per_value: dict[Kind, float] = {}
        self._values_left: Counter[Kind] = Counter()

    def kind(self, cell: str, method: str) -> Kind:
        """Cells of one kind run the same code, at a cost that is taken as proportional to their size."""
        design = self.workload.designs[cell]
        return method, design.kinds, design.continuous

    def values(self, cell: str) -> int:
        design = self.workload.designs[cell]
        return design.n_x + design.n_y

    def start(self, pieces: Iterable[Piece]) -> None:
        self.queue, self._values_left = deque(pieces), Counter()
        for piece in self.queue:
            for method in piece.methods:
                self._values_left[self.kind(piece.cell, method)] += self.values(piece.cell) * (piece.stop - piece.start)

    def cost(self, cell: str, method: str) -> float | None:
        per_value = self._per_value.get(self.kind(cell, method))
        return self._measured.get((cell, method)) or (per_value and per_value * self.values(cell))

    def learn(self, outcome: Outcome) -> None:
        self._measured.update(outcome.measured)
        for (cell, method), cost in outcome.measured.items():
            self._per_value[self.kind(cell, method)] = cost / self.values(cell)
        for rows in outcome.rows:
            segment = rows.segment
            self._values_left[self.kind(segment.cell, segment.method)] -= self.values(segment.cell) * segment.size

    def chunk_of(self, pieces: list[Piece]) -> Chunk:
        pairs = [(piece.cell, method) for piece in pieces for method in piece.methods]
        designs = {cell: self.workload.designs[cell] for cell, _ in pairs}
        methods = {method: self.workload.methods[method] for _, method in pairs}
        expected = {pair: cost for pair in pairs if (cost := self.cost(*pair))}
        return Chunk(replace(self.workload, designs=designs, methods=methods), pieces, expected)

    def next_chunk(self) -> Chunk:
        pieces, seconds, tests = [], CHUNK_SECONDS, _MOST_TESTS
        while self.queue and seconds > 0 and tests > 0:
            piece = self.queue.popleft()
            costs = [self.cost(piece.cell, method) for method in (DRAWING, *piece.methods)]
            each = sum(cost or CHUNK_SECONDS / _FIRST_REPLICATES / len(costs) for cost in costs)
            affordable = max(1, min(int(seconds / each), tests // len(piece.methods)))
            pieces.append(piece._replace(stop=self._stop(piece, affordable)))
            if pieces[-1] != piece:
                self.queue.appendleft(piece._replace(start=pieces[-1].stop))
                break
            seconds -= each * (piece.stop - piece.start) + _PIECE_SECONDS
            tests -= piece.size
        return self.chunk_of(pieces)

    def _stop(self, piece: Piece, affordable: int) -> int:
        """Where to cut a piece: at the end of a block if it can be, since a block that is cut is drawn twice."""
        stop = piece.start + affordable
        aligned = stop - stop % self.workload.designs[piece.cell].block
        return piece.stop if stop >= piece.stop else aligned if aligned > piece.start else stop

    def seconds_left(self) -> float:
        """On one core, leaving out the kinds of work not yet timed."""
        return sum(self._per_value.get(kind, 0) * values for kind, values in self._values_left.items())
