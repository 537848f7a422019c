"""Each row's observation, from the columns that hold it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from efbench.arrays import Bools, Floats
from efbench.data.limits import just_below
from efbench.data.sample import Sample
from efbench.errors import InputError
from efbench.io.dates import durations
from efbench.io.fields import Mark, NumberReader, Numbers, as_number, given_number
from efbench.io.flags import read_events, read_nondetects
from efbench.io.reading import Reading
from efbench.io.table import Column, Table
from efbench.spelling import option
from efbench.words import counted

Gaps = dict[str, Bools]
"""By reason, the rows that have no observation."""


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """The names of the columns."""

    value: str | None = None
    event: str | None = None
    event_codes: Sequence[str] = ()
    lower: str | None = None
    upper: str | None = None
    start: str | None = None
    end: str | None = None

    def columns(self, reading: Reading) -> list[str]:
        """Refuses a choice that does not make one outcome."""
        if self.event_codes and self.event is None:
            raise InputError(f"{option('event_codes')} needs {option('event')}")
        given = {role: name for role, name in vars(self).items() if isinstance(name, str)}
        if set(given) - {"event"} not in ({"value"}, {"start", "end"}) and set(given) != {"lower", "upper"}:
            value, event, start, end, lower, upper = map(option, ("value", "event", "start", "end", "lower", "upper"))
            raise InputError(
                f"name the outcome with {value}, or with {start} and {end}, either with {event} if there is one; "
                f"or with {lower} and {upper}"
            )
        if self.value is None and (reading.nondetect is not None or reading.limit is not None):
            raise InputError(f"{option('nondetect')} and {option('limit')} go with {option('value')}")
        flags = [] if reading.nondetect is None else [reading.nondetect]
        return [*given.values(), *flags, *limit_columns(reading)]

    def read(self, table: Table) -> tuple[Sample, Gaps]:
        reader = NumberReader(table)
        if self.lower is not None and self.upper is not None:
            return _intervals(reader, table.column(self.lower), table.column(self.upper))
        if self.start is not None and self.end is not None:
            start, column = table.column(self.start), table.column(self.end)
            times = durations(start, column)
            sample, gaps = Sample(times, times), {f"with no {start.name!r} or {column.name!r}": np.isnan(times)}
        else:
            column, flag = table.column(str(self.value)), table.reading.nondetect
            numbers = reader.read(column, censored=True, times=self.event is not None)
            nondetects = None if flag is None else table.column(flag)
            sample, gaps = measured(column, numbers, nondetects, read_limits(reader, table))
        return (sample, gaps) if self.event is None else self._with_events(column, self.event, sample, gaps)

    def _with_events(self, value: Column, name: str, sample: Sample, gaps: Gaps) -> tuple[Sample, Gaps]:
        event = value.table.column(name)
        events, above, below = read_events(event, self.event_codes), sample.upper == np.inf, sample.lower == -np.inf
        value.refuse(above & (events == 1), f"is right-censored, but {event.name!r} marks an event")
        value.refuse(below & (events == 0), f"is left-censored, but {event.name!r} marks no event")
        unknown = {f"with no {event.name!r}": np.isnan(events) & ~above & ~below}
        return Sample(sample.lower, np.where(events == 0, np.inf, sample.upper)), gaps | unknown


def limit_columns(reading: Reading) -> list[str]:
    return [] if reading.limit is None or as_number(reading.limit) is not None else [reading.limit]


def read_limits(reader: NumberReader, table: Table) -> Floats | float:
    """The detection limits that the user gave; NaN where there is none."""
    limit, decimal = table.reading.limit, table.reading.decimal
    if limit is None:
        return np.nan
    if (number := given_number(limit, decimal)) is None:
        return reader.read(table.column(limit), censored=True).values
    if decimal is None and number != given_number(limit, ","):
        raise InputError(f"{option('limit', limit)} may have a decimal mark or a thousands separator; write no comma")
    return number


def measured(column: Column, numbers: Numbers, flag: Column | None, limits: Floats | float) -> tuple[Sample, Gaps]:
    """A column of values, of which marks, words or a `flag` say that some lie beyond a limit."""
    gaps: Gaps = {}
    if flag is not None:
        numbers, gaps[f"with no {flag.name!r}"] = _flagged(column, numbers, flag, limits)
    gaps = {f"with no {column.name!r}": numbers.missing} | gaps
    if not numbers.marks.any():
        return Sample(numbers.values, numbers.values), gaps
    values, below, above = numbers.values, numbers.marked(Mark.BELOW), numbers.marked(Mark.ABOVE)
    values = np.where(below & np.isnan(values), limits, values)
    detected = values[numbers.marked(Mark.EXACT) & ~np.any(list(gaps.values()), axis=0)]
    for rows, side, end in ((below, "below the smallest", np.min), (above, "above the largest", np.max)):
        if (unstated := rows & np.isnan(values)).any():
            if not detected.size:
                column.refuse(unstated, f"has no limit, and no value was detected; give one with {option('limit')}")
            values[unstated] = end(detected)
            cells = counted(int(unstated.sum()), "cell")
            note = f"in {column.name!r}, {cells} with no limit went {side} detected value, {end(detected):g}"
            column.table.notes.append(note)
    upper = np.where(below, just_below(values), np.where(above, np.inf, values))
    return Sample(np.where(below | numbers.marked(Mark.AT_MOST), -np.inf, values), upper), gaps


def _flagged(column: Column, numbers: Numbers, flag: Column, limits: Floats | float) -> tuple[Numbers, Bools]:
    """The numbers with the flag's marks, and the rows where it leaves open whether the value was detected."""
    flags, plain = read_nondetects(flag), numbers.marked(Mark.EXACT)
    column.refuse(numbers.marked(Mark.BELOW) & (flags == 0), f"is below a limit, but {flag.name!r} marks it detected")
    column.refuse(numbers.marked(Mark.ABOVE) & (flags == 1), f"is right-censored, but {flag.name!r} marks a non-detect")
    below = plain & (flags == 1)
    # Beside a flag, 0 or half the limit often stands in for the value.
    stands_in = ~np.isnan(limits) | ((numbers.values == 0) & ~(numbers.values < 0).any())
    values, marks = np.where(below & stands_in, np.nan, numbers.values), np.where(below, Mark.BELOW, numbers.marks)
    return replace(numbers, values=values, marks=marks), plain & np.isnan(flags)


def _intervals(reader: NumberReader, left: Column, right: Column) -> tuple[Sample, Gaps]:
    lower, upper = (reader.read(column, infinite=True, times=True) for column in (left, right))
    left.refuse(lower.values == np.inf, "cannot be a lower end")
    right.refuse(upper.values == -np.inf, "cannot be an upper end")
    left.refuse(lower.values > upper.values, f"is above the upper end in {right.name!r}")
    neither = lower.missing & upper.missing
    for column, ends, side in ((left, lower, "left"), (right, upper, "right")):
        if count := int((ends.missing & ~neither).sum()):
            left.table.notes.append(f"an empty {column.name!r} was taken as {side}-censored ({count:,} of the rows)")
    sample = Sample(np.where(lower.missing, -np.inf, lower.values), np.where(upper.missing, np.inf, upper.values))
    return sample, {"with neither end": neither}
