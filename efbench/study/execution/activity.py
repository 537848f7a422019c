"""What a worker is doing, kept where its parent can read it even once the worker has hung or died."""

from collections.abc import MutableSequence
from typing import NamedTuple

from efbench.study.spec.keys import method_seeds
from efbench.study.store.replicates import Span

_CALLS, _SPAN, _METHOD, _START, _STOP, _ANNOUNCED, _TOKEN, _EXCUSED, _SELF_KILLED = range(SLOTS := 9)


class Step(NamedTuple):
    """Replicates that one method is testing, or whose data are being drawn for all of the span's methods."""

    span: Span
    drawing: bool


class Activity:
    def __init__(self, slots: MutableSequence[int] | None = None) -> None:
        """`slots` are unsigned 64-bit numbers, which may lie in shared memory."""
        self._slots = [0] * SLOTS if slots is None else slots

    def begin(self, span: int, method: int | None, start: int, stop: int) -> None:
        """`span` and `method` are positions in the task; no method means that the data are being drawn."""
        calls = self._slots[_CALLS] + 1
        self._slots[:_TOKEN] = [calls, span, 0 if method is None else method + 1, start, stop, 0]

    def rest(self) -> None:
        self.begin(0, None, 0, 0)

    def announce(self, token: int) -> None:
        """Narrow the step to the replicate that a plug-in is called for: by its seed, or a generator's by number."""
        self._slots[_TOKEN], self._slots[_ANNOUNCED] = token, 1

    def excuse(self, seconds: float) -> None:
        """Time that went on importing and compiling, which is no replicate's."""
        self._slots[_EXCUSED] += round(seconds * 1e6)

    def note_self_kill(self) -> None:
        self._slots[_SELF_KILLED] = 1

    @property
    def excused(self) -> float:
        return self._slots[_EXCUSED] / 1e6

    @property
    def self_killed(self) -> bool:
        return bool(self._slots[_SELF_KILLED])

    @property
    def position(self) -> tuple[int, int]:
        """It changes whenever the worker moves on."""
        slots = self._slots[:]
        return slots[_CALLS], slots[_TOKEN] if slots[_STOP] - slots[_START] > 1 else 0

    def step(self, spans: list[Span]) -> Step | None:
        """Given the task's spans; None between steps."""
        _, place, method, start, stop, announced, token = self._slots[:_EXCUSED]
        # A worker that is writing its slots may leave them at odds for an instant.
        if start >= stop or place >= len(spans) or method > len(spans[place].methods):
            return None
        span = spans[place]
        if not span.start <= start < stop <= span.stop:
            return None
        methods = span.methods[method - 1 : method] if method else span.methods
        tokens = method_seeds(span.cell, methods[0], start, stop).tolist() if method else range(start, stop)
        if announced and token in tokens:
            start += tokens.index(token)
            stop = start + 1
        return Step(Span(span.cell, methods, start, stop), drawing=not method)
