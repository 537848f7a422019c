"""How far a run is, on stderr: a bar on a terminal, and a line now and then in a log."""

import sys
from datetime import timedelta
from time import monotonic
from typing import Any

from efbench.words import notify

_LOG_SECONDS = 30


class Progress:
    def __init__(self, total: int, shown: bool) -> None:
        self.total, self.done, self.shown = total, 0, shown
        self._began = self._logged = monotonic()
        self._bar: Any = None
        if shown and (sys.stderr.isatty() or "ipykernel" in sys.modules):
            from rich import progress
            from rich.console import Console

            columns = progress.BarColumn(), progress.TextColumn("{task.description}")
            self._bar = progress.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
            self._task = self._bar.add_task("starting", total=total)
            self._bar.start()

    def advance(self, tests: int, seconds_left: float) -> None:
        self.done += tests
        left = f", about {timedelta(seconds=round(seconds_left))} left" if seconds_left >= 1 else ""
        state = f"{self.done:,} of {self.total:,} tests{left}"
        if self._bar:
            self._bar.update(self._task, completed=self.done, description=state)
        elif self.shown and monotonic() - self._logged >= _LOG_SECONDS:
            self._logged = monotonic()
            notify(state)

    def close(self) -> None:
        if self._bar:
            self._bar.stop()
        if self.shown:
            rest = f"; the same command runs the other {self.total - self.done:,}" if self.done < self.total else ""
            notify(f"ran {self.done:,} tests in {monotonic() - self._began:.1f} s{rest}")
