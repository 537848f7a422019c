"""The time from a start to an end, each written as a date or as a number."""

import re
from datetime import UTC, datetime, timedelta

import numpy as np

from efbench.arrays import Floats
from efbench.errors import InputError
from efbench.io.fields import NumberReader
from efbench.io.table import Column
from efbench.io.vocabulary import is_missing, tidy
from efbench.spelling import option

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_CLOCK = r"(?:[ T:,]+(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? ?([ap]m)?)?"
_PARTS = re.compile(rf"(\d{{1,4}}|[a-z]+)[-/. ]+(\d\d?|[a-z]+)[-/., ]+(\d{{4}}|\d\d?){_CLOCK}", re.IGNORECASE)
_JOINED = re.compile(r"(?<=\d)(?=[a-z]{3})|(?<=[a-z]{3})(?=\d)|(?<=\d)(?:st|nd|rd|th)\b", re.IGNORECASE)
_ISO = re.compile(r"(?:1[89]|2[01])\d\d(-?)\d\d\1\d\d(?!\d)")
_ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
_EPOCH, _DAY = datetime(1970, 1, 1, tzinfo=UTC), timedelta(days=1)


def durations(start: Column, end: Column) -> Floats:
    """In days if they are dates, and NaN where either is missing."""
    table, reader = start.table, NumberReader(start.table)
    written = {text: tidy(text) for column in (start, end) for text in dict.fromkeys(column.texts)}
    written = {text: plain for text, plain in written.items() if not is_missing(plain)}
    # Six digits or eight are a date without its separators, where a difference of numbers would be nonsense.
    packed = all(re.fullmatch(r"\d{5,8}", plain) for plain in written.values()) and any(
        len(plain) > 5 for plain in written.values()
    )
    if not packed and not any(_ISO.match(plain) or _parts(plain) for plain in written.values()):
        first, last = (reader.read(column).values for column in (start, end))
        table.notes.append(f"the time is {end.name!r} less {start.name!r}, which hold numbers and not dates")
    else:
        days = _days(start, end, written)
        first, last = (np.array([days.get(text, np.nan) for text in column.texts]) for column in (start, end))
        table.notes.append(f"the time is the days from {start.name!r} to {end.name!r}")
    end.refuse(last < first, f"is before the start in {start.name!r}")
    # Days since 1970 carry an error near 1e-12, which would part equal times.
    return np.asarray(np.round(last - first, 9))


def _days(start: Column, end: Column, written: dict[str, str]) -> dict[str, float]:
    """Each text's day, in the one order of day, month and year that fits every cell."""
    named = start.table.reading.date_order
    fixed = {text: day for text, plain in written.items() if (day := _iso_day(plain)) is not None}
    parts = {text: _parts(plain) for text, plain in written.items() if text not in fixed}
    readings = {
        order: {text: _day(found, order) if found else None for text, found in parts.items()}
        for order in ([named] if named else _ORDERS)
    }
    valid = {order: {text: day for text, day in days.items() if day is not None} for order, days in readings.items()}
    best = max(valid, key=lambda order: len(valid[order]))
    if odd := [text for text in parts if text not in valid[best]]:
        other_order = named or any(odd[0] in days for days in valid.values())
        cause = f"is not a date with the {_ORDERS[best]}" if other_order else "is not a whole date, such as 2024-01-31"
        raise _error(start, end, odd[0], cause)
    fitting = [order for order, days in valid.items() if len(days) == len(parts)]
    if doubtful := [text for text in parts if len({valid[order][text] for order in fitting}) > 1]:
        ways = " or ".join(f"the {_ORDERS[order]} ({option('date_order', order)})" for order in fitting)
        raise _error(start, end, doubtful[0], f"may have {ways}, and no other cell settles which")
    return fixed | valid[best]


def _error(start: Column, end: Column, text: str, cause: str) -> InputError:
    column = start if text in start.texts else end
    return column.error(column.texts.index(text), cause)


def _iso_day(text: str) -> float | None:
    try:
        moment = datetime.fromisoformat(text) if _ISO.match(text) else None
    except ValueError:
        return None
    return None if moment is None else (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) / _DAY


def _parts(text: str) -> re.Match[str] | None:
    return _PARTS.fullmatch(_JOINED.sub(" ", text))


def _day(parts: re.Match[str], order: str) -> float | None:
    """A month's name or a year in full settles the order, whichever is asked for."""
    first, second, third, hours, minutes, seconds, half = parts.groups()
    if first.isalpha():
        order = "mdy"
    elif len(first) == 4:
        order = "ymd"
    elif second.isalpha():
        order = "dmy"
    day, month, year = ((first, second, third)[order.index(letter)] for letter in "dmy")
    if len(year) not in (2, 4) or len(day) > 2:
        return None
    try:
        months = [number for number, name in enumerate(_MONTHS, 1) if len(month) > 2 and name.startswith(month.lower())]
        full_year = datetime.strptime(year, "%y").year if len(year) == 2 else int(year)
        hour = int(hours or 0) % 12 + 12 * (half.lower() == "pm") if half else int(hours or 0)
        moment = datetime(full_year, months[0] if months else int(month), int(day), hour, int(minutes or 0), tzinfo=UTC)
    except ValueError:
        return None
    return (moment + timedelta(seconds=float(seconds or 0)) - _EPOCH) / _DAY
