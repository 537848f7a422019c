"""Numbers and event flags from cells as people type them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isnan

import numpy as np

from efbench.arrays import Bools, Floats
from efbench.data.sample import Sample
from efbench.errors import InputError
from efbench.io.table import Column, Table, fold
from efbench.words import listing

_MISSING = frozenset({"", "na", "n/a", "n.a.", "#n/a", "nan", "null", "missing", ".", "-", "–", "—", "?"})
_FLAGS = dict.fromkeys(("1", "true", "t", "yes", "y"), 1.0) | dict.fromkeys(("0", "false", "f", "no", "n"), 0.0)
_PLAIN = str.maketrans("−≤≥’\xa0\u202f\u2009＜＞＋－．，", "-<>'   <>+-.,", "\u200b\ufeff")
_THOUSANDS = r"[+-]?[1-9]\d{0,2}"
_IN_DOUBT = re.compile(rf"{_THOUSANDS}([.,])\d{{3}}")
_GROUPED = re.compile(rf"({_THOUSANDS}([., '])\d{{3}}(?:\2\d{{3}})*)(?!\2)(?:[.,](\d+))?")
_OTHER = {".": ",", ",": "."}
_EXACT, _ABOVE, _BELOW, _TEXT = range(4)


def _text_like(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"^[^\w\n.,]*{pattern}[^\w\n.,]*$", re.MULTILINE)


# By decimal mark: a cell such as 12,5 that uses it, and one such as 1.234,5 that groups thousands with the other.
_USES = {
    mark: _text_like(rf"(?![1-9]\d{{0,2}}[{mark}]\d{{3}}(?![\deE]))\d*[{mark}]\d+(?:[eE].?\d+)?") for mark in _OTHER
}
_PROVES = {
    mark: _text_like(rf"[1-9]\d{{0,2}}(?:[{other}]\d{{3}})+(?:[{mark}]\d+|[{other}]\d{{3}})")
    for mark, other in _OTHER.items()
}
_DOUBTFUL = {mark: _text_like(rf"[1-9]\d{{0,2}}[{mark}]\d{{3}}") for mark in ",."}
_HUNDREDS = _text_like(r"[1-9]\d\d")


@dataclass(frozen=True)
class Numbers:
    values: Floats
    """NaN where a cell is missing or is text."""
    above: Bools
    """Written as 12+ or >12."""
    below: Bools
    text: Bools

    @property
    def missing(self) -> Bools:
        return np.isnan(self.values) & ~self.text

    def sample(self) -> Sample:
        if not (self.above | self.below).any():
            return Sample(self.values, self.values)
        return Sample(np.where(self.below, -np.inf, self.values), np.where(self.above, np.inf, self.values))


class NumberReader:
    """Reads a table's columns. Whether 1,234 is about one or a thousand is settled by the other cells, or refused."""

    def __init__(self, table: Table) -> None:
        self._table = table

    def scan(self, column: Column) -> Numbers:
        """Mark text, and do not refuse it."""
        texts = column.texts
        joined = "\n".join(texts)
        doubt = _first_in_doubt(texts, joined)
        decimal = self._table.decimal or (self._decimal_mark(column, joined, *doubt) if doubt else None)
        if "_" not in joined and decimal != ",":  # float() reads 1_2 as 12
            try:
                return Numbers(np.array(texts, dtype=np.float64), *np.zeros((3, len(texts)), dtype=bool))
            except ValueError:
                pass
        parsed = {text: _parse(text, decimal) for text in set(texts)}
        values, kinds = np.array([parsed[text] for text in texts]).reshape(-1, 2).T
        return Numbers(values.copy(), kinds == _ABOVE, kinds == _BELOW, kinds == _TEXT)

    def read(self, column: Column, *, censored: bool = False, infinite: bool = False) -> Numbers:
        return check_numbers(column, self.scan(column), censored=censored, infinite=infinite)

    @cached_property
    def _marks_of_table(self) -> tuple[set[str], set[str]]:
        return _marks("\n".join(self._table.texts.ravel()))

    def _decimal_mark(self, column: Column, joined: str, index: int, separator: str) -> str:
        used, proven = _marks(joined)
        if not (used or proven):
            used, proven = self._marks_of_table
            # 1.234 is the usual way to write a fraction, but not among whole numbers such as 987.
            used = set() if _HUNDREDS.search(joined) else used or {"."}
        if len(proven) == 1 and used <= proven:
            return next(iter(proven))
        if used == {separator} and not proven:
            return separator
        raise column.error(
            index,
            "may have a decimal mark or a thousands separator; name the decimal mark with --decimal . or --decimal ,",
        )


def check_numbers(column: Column, numbers: Numbers, *, censored: bool = False, infinite: bool = False) -> Numbers:
    hint = " (write a censored value as 12+, >12 or <0.05)" if censored else ""
    column.refuse(numbers.text, f"is not a number{hint}")
    if not censored:
        column.refuse(numbers.above | numbers.below, "is a censored value, which this column cannot hold")
    if not infinite:
        column.refuse(np.isinf(numbers.values), f"is infinite{hint}")
    return numbers


def _marks(joined: str) -> tuple[set[str], set[str]]:
    present = [mark for mark in _OTHER if mark in joined]
    used = {mark for mark in present if _USES[mark].search(joined)}
    return used, {_OTHER[mark] for mark in present if _PROVES[_OTHER[mark]].search(joined)}


def _first_in_doubt(texts: list[str], joined: str) -> tuple[int, str] | None:
    """The index and the separator of a cell such as 1,234; one with a comma if there is any."""
    for separator in ",.":
        if separator in joined and (found := _DOUBTFUL[separator].search(joined)):
            return next(index for index, text in enumerate(texts) if found[0] in text.split("\n")), separator
    return None


def _parse(text: str, decimal: str | None) -> tuple[float, int]:
    plain = (text if text.isascii() else text.translate(_PLAIN).replace("∞", "inf")).strip()
    if plain.lower() in _MISSING:
        return np.nan, _EXACT
    kind = _ABOVE if plain[0] == ">" or plain[-1] == "+" else _BELOW if plain[0] == "<" else _EXACT
    if kind != _EXACT:
        plain = plain[1:].removeprefix("=").lstrip() if plain[0] in "<>" else plain[:-1].rstrip()
    if (grouped := _GROUPED.fullmatch(plain)) and (grouped[2] != (decimal or ".") or not _IN_DOUBT.fullmatch(plain)):
        plain = f"{grouped[1].replace(grouped[2], '')}.{grouped[3] or 0}"
    try:
        value = float(plain.replace(",", "."))
    except ValueError:
        return np.nan, _TEXT
    return (np.nan, _TEXT) if "_" in plain or isnan(value) else (value, kind)


def label_key(text: str) -> str:
    """Spellings of one label share a key: Control and control, or 1 and 1.0."""
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", fold(text))


def is_missing(text: str) -> bool:
    return text.strip().lower() in _MISSING


def read_events(column: Column, codes: Sequence[str]) -> Floats:
    """1 for an event, 0 for a censored time and NaN where the cell is missing. `codes` are those that mean an event."""
    texts = column.texts
    keys = {text: label_key(text) for text in dict.fromkeys(texts)}
    present = sorted({key for key in keys.values() if key not in _MISSING})
    if codes:
        flags = _named_flags(column, present, [label_key(code) for code in codes])
    else:
        flags = _FLAGS
        if re.search(r"(?<![a-z])(cens|cnsr)", fold(column.name)):
            cause = "its name leaves open whether 1 marks an event or a censored time; name the event's code"
            raise InputError(f"{column.table.place}, column {column.name!r}: {cause} with --event-code")
        if odd := [text for text, key in keys.items() if key not in _FLAGS and key not in _MISSING]:
            cause = f"is not 1/0, TRUE/FALSE or yes/no; of {listing(present)}, name the event's code with --event-code"
            raise column.error(texts.index(odd[0]), cause)
    by_text = {text: flags.get(key, np.nan) for text, key in keys.items()}
    return np.array([by_text[text] for text in texts])


def _named_flags(column: Column, present: list[str], codes: list[str]) -> dict[str, float]:
    if absent := [code for code in codes if code not in present]:
        held = listing(list(map(repr, present)))
        raise InputError(f"{column.table.place}, column {column.name!r}: no cell is {absent[0]!r}; it holds {held}")
    if others := [repr(key) for key in present if key not in codes]:
        column.table.notes.append(f"in {column.name!r}, {listing(others)} was taken as censored")
    return {key: float(key in codes) for key in present}
