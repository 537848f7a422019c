"""A trial's calendar: when its patients enter, and what is known of them on a date."""

import numpy as np

from efbench.arrays import Floats
from efbench.kernels.jit import kernel


@kernel()
def enter(shares: Floats, dates: Floats, entry: Floats) -> None:
    """Turn uniform numbers into dates of entry, in place. By `dates[k]`, the share `shares[k]` has entered."""
    for row in range(entry.shape[0]):
        patients = entry[row]
        # From the last piece back, with dates negated so that no patient is taken twice.
        for piece in range(dates.size - 2, -1, -1):
            low, start = shares[piece], dates[piece]
            if shares[piece + 1] > low:
                slope = (dates[piece + 1] - start) / (shares[piece + 1] - low)
                for i in range(patients.size):
                    u = patients[i]
                    patients[i] = -(start + (u - low) * slope) if u >= low else u
        for i in range(patients.size):
            patients[i] = abs(patients[i])


@kernel()
def date_events(values: Floats, entry: Floats, dropout: Floats, start: int, dates: Floats) -> None:
    """Write the dates of one arm's events from column `start` on; infinite for a patient who drops out first."""
    for row in range(values.shape[0]):
        times, entered, leaves, dated = values[row], entry[row], dropout[row], dates[row, start:]
        for i in range(times.size):
            dated[i] = entered[i] + times[i] if times[i] <= leaves[i] else np.inf


@kernel()
def follow(
    values: Floats, entry: Floats, dropout: Floats, dates: Floats, lower: Floats, upper: Floats, counts: Floats
) -> None:
    """One arm as it is known on each row's date. The two rows of `counts` get its events and its patients by then.

    A patient who has not entered is censored at 0.
    """
    for row in range(values.shape[0]):
        times, entered, leaves, date = values[row], entry[row], dropout[row], dates[row]
        lowers, uppers = lower[row], upper[row]
        events = patients = 0
        for i in range(times.size):
            time, start, stays = times[i], entered[i], leaves[i]
            seen = (time <= stays) & (start + time <= date)
            lowers[i] = time if seen else max(min(stays, date - start), 0.0)
            uppers[i] = time if seen else np.inf
            events += seen
            patients += start <= date
        counts[0, row], counts[1, row] = events, patients
