"""No wait is silent for long."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from time import monotonic

from efbench.words import notify

PATIENCE = 10.0
"""Seconds until the first notice. Later ones come ever more rarely."""
_LONGEST_SILENCE = 600.0


@contextmanager
def waiting(what: Callable[[], str], patience: float | None = None) -> Iterator[Callable[[], None]]:
    """Say `what` is being waited for whenever the block goes long without calling the function that it is given."""
    usual = PATIENCE if patience is None else patience
    ended, since, due = threading.Event(), monotonic(), usual

    def progressed() -> None:
        nonlocal since, due, usual
        # Waits no longer than those that have come to an end are the work's usual pace.
        usual = min(max(usual, 2 * (monotonic() - since)), _LONGEST_SILENCE)
        since, due = monotonic(), usual

    def watch() -> None:
        nonlocal due
        while not ended.wait(min(PATIENCE, since + due - monotonic())):
            if (waited := monotonic() - since) >= due:
                so_far = f" ({timedelta(seconds=round(waited))} so far)" if waited >= 1 else ""
                notify(f"waiting for {what()}{so_far}")
                due = waited + min(max(waited, PATIENCE), _LONGEST_SILENCE)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield progressed
    finally:
        ended.set()
