"""Cut the missing work into chunks of about equal time, from the costs measured so far."""

from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import replace
from math import log, sqrt

from efbench.data.sample import Censoring
from efbench.generate.design import Design
from efbench.study.load import Workload
from efbench.study.store import Piece
from efbench.study.worker import DRAWING, Chunk, Costs, Outcome

CHUNK_SECONDS = 0.4
_FIRST_REPLICATES = 4
_SAMPLE_REPLICATES = 16
_MOST_TESTS = 65_536
_PIECE_SECONDS = 5e-4

Kind = tuple[str, Censoring, bool]
Band = tuple[Kind, int]


def size_band(design: Design) -> int:
    """Within a band, a factor of 3 wide, cost is taken as proportional to size."""
    return round(log(design.n_x + design.n_y, 3))


class Schedule:
    """joblib takes chunks from it in another thread, so only a deque's atomic steps change the queue."""

    def __init__(self, workload: Workload) -> None:
        self.workload = workload
        self.queue: deque[Piece] = deque()
        self._measured: Costs = {}
        self._per_value: dict[Kind | Band, float] = {}
        self._values_left: Counter[Band] = Counter()

    def kind(self, cell: str, method: str) -> Kind:
        """Cells of one kind run the same code."""
        design = self.workload.designs[cell]
        return method, design.kinds, design.continuous

    def _band(self, cell: str, method: str) -> Band:
        return self.kind(cell, method), size_band(self.workload.designs[cell])

    def values(self, cell: str) -> int:
        design = self.workload.designs[cell]
        return design.n_x + design.n_y

    def start(self, pieces: Iterable[Piece]) -> None:
        """A little of each band goes first, so that the time left is soon known."""
        firsts: dict[Band, Piece] = {}
        others = []
        for piece in pieces:
            band, start = self._band(piece.cell, DRAWING), piece.start
            if band not in firsts:
                start = min(piece.stop, start + max(_SAMPLE_REPLICATES, (piece.stop - start) // 50))
                firsts[band] = piece._replace(stop=start)
            if start < piece.stop:
                others.append(piece._replace(start=start))
        self.queue, self._values_left = deque([*firsts.values(), *others]), Counter()
        for piece in self.queue:
            for method in piece.methods:
                self._values_left[self._band(piece.cell, method)] += self.values(piece.cell) * (
                    piece.stop - piece.start
                )

    def cost(self, cell: str, method: str) -> float:
        """Seconds per replicate; 0 if nothing like it has been timed."""
        return self._measured.get((cell, method)) or self._rate(self._band(cell, method)) * self.values(cell)

    def _rate(self, band: Band) -> float:
        return self._per_value.get(band) or self._per_value.get(band[0], 0)

    def learn(self, outcome: Outcome) -> None:
        self._measured.update(outcome.measured)
        for (cell, method), cost in outcome.measured.items():
            band, rate = self._band(cell, method), cost / self.values(cell)
            self._per_value[band] = self._per_value[band[0]] = sqrt(rate * self._per_value.get(band, rate))
        for rows in outcome.rows:
            segment = rows.segment
            self._values_left[self._band(segment.cell, segment.method)] -= self.values(segment.cell) * segment.size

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
        return sum(self._rate(band) * values for band, values in self._values_left.items())
