"""How far some work is, on stderr: a bar on a terminal, and a line now and then in a log."""

import sys
from datetime import timedelta
from math import inf
from time import monotonic
from typing import Any, Self

from efbench.words import notify

_LOG_SECONDS = 30


class Progress:
    def __init__(self, total: int, shown: bool, unit: str = "tests", after: float = 0) -> None:
        """The bar appears only `after` so many seconds, for work that is often over at once."""
        self.total, self.done, self.shown, self.unit = total, 0, shown, unit
        self._began = self._logged = monotonic()
        self._bar: Any = None
        self._bar_due = self._began + after if shown and (sys.stderr.isatty() or "ipykernel" in sys.modules) else inf
        self._open_bar()

    def _open_bar(self) -> None:
        if not self._bar and monotonic() >= self._bar_due:
            from rich import progress
            from rich.console import Console

            columns = progress.BarColumn(), progress.TextColumn("{task.description}")
            self._bar = progress.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
            self._task = self._bar.add_task("starting", total=self.total)
            self._bar.start()

    def advance(self, count: int, seconds_left: float | None = None) -> None:
        """By default the rest is taken to go at the pace so far."""
        self.done += count
        if seconds_left is None:
            seconds_left = (monotonic() - self._began) * (self.total - self.done) / self.done
        left = f", about {timedelta(seconds=round(seconds_left))} left" if seconds_left >= 1 else ""
        state = f"{self.done:,} of {self.total:,} {self.unit}{left}"
        self._open_bar()
        if self._bar:
            self._bar.update(self._task, completed=self.done, description=state)
        elif self.shown and monotonic() - self._logged >= _LOG_SECONDS:
            self._logged = monotonic()
            notify(state)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

    def close(self) -> None:
        """End a run, and say how much of it was done."""
        self.__exit__()
        if self.shown:
            rest = f"; the same command runs the other {self.total - self.done:,}" if self.done < self.total else ""
            notify(f"ran {self.done:,} tests in {monotonic() - self._began:.1f} s{rest}")
