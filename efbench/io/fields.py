"""Numbers from cells as people type them."""

import re
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from math import isfinite, isnan

import numpy as np

from efbench.arrays import Bools, Floats, Ints
from efbench.errors import InputError
from efbench.io.table import Column, Table
from efbench.io.vocabulary import ABOVE_RANGE, MISSING_CODE, NONDETECT, is_missing
from efbench.spelling import option

_PLAIN = str.maketrans("−≦⩽≥’\xa0\u202f\u2009＜＞＋－．，", "-≤≤>'   <>+-.,", "\u200b\ufeff")
_THOUSANDS = r"[+-]?[1-9]\d{0,2}"
_IN_DOUBT = re.compile(rf"{_THOUSANDS}([.,])\d{{3}}")
_GROUPED = re.compile(rf"({_THOUSANDS}([., '])\d{{3}}(?:\2\d{{3}})*)(?!\2)(?:[.,](\d+))?")
_OTHER = {".": ",", ",": "."}
_UNDETECTED = "UJ?|ND"
# ND (<0.5), <LOD 0.5 and a laboratory's 0.5 U
_WORD_AND_LIMIT = re.compile(
    rf"(?:{NONDETECT.pattern})[ :=(\[<]*(?P<after>[\d.,]+)[)\]]?|<? ?(?P<before>[\d.,]+) ?(?:{_UNDETECTED})",
    re.IGNORECASE,
)


class Mark(IntEnum):
    """What a cell says besides its number."""

    EXACT = 0
    ABOVE = 1
    """12+ or >12"""
    BELOW = 2
    """<5 or ND"""
    AT_MOST = 3
    """≤5"""
    TEXT = 4


class AmbiguousError(InputError):
    """A cell has two readings. The user's answer holds for the whole file, so no part of it is read without one."""


def _text_like(pattern: str) -> re.Pattern[str]:
    """A line with such a number, alone or among the signs and words that mark it as censored."""
    before, after = rf"(?:(?=\D) *(?i:{NONDETECT.pattern}))?", rf"(?: ?(?i:{_UNDETECTED}))?"
    return re.compile(rf"^{before}[^\w\n.,]*{pattern}{after}[^\w\n.,]*$", re.MULTILINE)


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
    """NaN where a cell is missing, is text, or is a word such as ND."""
    marks: Ints

    def marked(self, mark: Mark) -> Bools:
        return np.asarray(self.marks == mark)

    @property
    def missing(self) -> Bools:
        return np.isnan(self.values) & self.marked(Mark.EXACT)


class NumberReader:
    """Reads a table's columns. Whether 1,234 is about one or a thousand is settled by the other cells, or refused."""

    def __init__(self, table: Table) -> None:
        self._table = table

    def scan(self, column: Column) -> Numbers:
        """Mark text, and do not refuse it."""
        texts = _with_telling_labels(column)
        joined = "\n".join(texts)
        doubt = _first_in_doubt(texts, joined)
        decimal = self._table.reading.decimal or (self._decimal_mark(column, joined, *doubt) if doubt else None)
        if "_" not in joined and decimal != ",":  # float() reads 1_2 as 12
            try:
                return Numbers(np.array(texts, dtype=np.float64), np.zeros(len(texts), np.int64))
            except ValueError:
                pass
        parsed = {text: _parse(text, decimal) for text in set(texts)}
        values, marks = np.array([parsed[text] for text in texts], dtype=np.float64).reshape(-1, 2).T
        return Numbers(values.copy(), marks.astype(np.int64))

    def read(self, column: Column, *, censored: bool = False, infinite: bool = False, times: bool = False) -> Numbers:
        return check_numbers(column, self.scan(column), censored=censored, infinite=infinite, times=times)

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
        advice = f"name the decimal mark with {option('decimal', '.')} or {option('decimal', ',')}"
        raise column.error(index, f"may have a decimal mark or a thousands separator; {advice}", AmbiguousError)


def check_numbers(
    column: Column, numbers: Numbers, *, censored: bool = False, infinite: bool = False, times: bool = False
) -> Numbers:
    """Refuse what the column cannot hold. `times` are those that go with an event, or the ends of intervals."""
    hint = " (write a censored value as 12+, >12 or <0.05)" if censored else ""
    if (text := numbers.marked(Mark.TEXT)).any():
        cell = column.texts[text.argmax()].strip()[:60]
        column.refuse(text, f"is not a number{hint}; if it stands for a missing one, give {option('missing', [cell])}")
    if times or not censored:
        words = np.isnan(numbers.values) & ~numbers.missing
        column.refuse(words, f"is not a number; if it stands for a missing one, give it with {option('missing')}")
    if not censored:
        column.refuse(~numbers.marked(Mark.EXACT), "is a censored value, which this column cannot hold")
    if not infinite:
        column.refuse(np.isinf(numbers.values), f"is infinite{hint}")
    _refuse_missing_codes(column, np.where(numbers.marked(Mark.EXACT), numbers.values, np.nan), numbers.values, times)
    return numbers


def _refuse_missing_codes(column: Column, exact: Floats, values: Floats, times: bool) -> None:
    """Ask about a number such as -999 or 9999 that stands apart from the rest."""
    if not (finite := exact[np.isfinite(exact)]).size:
        return
    genuine = [as_number(code) for code in column.table.reading.not_missing]
    for end in (finite.min(), finite.max()):
        if end in genuine or not _is_code(end):
            continue
        rest = np.unique(values[np.isfinite(values) & (values != end)])
        # A file may have several codes, such as -999 and -888.
        rest = np.array([value for value in rest[:3] if value > -9 or not _is_code(value)] + rest[3:].tolist())
        if not rest.size:
            continue
        if end < 0:
            apart = (rest.min() >= 0 and (times or end < -1)) or (end <= -99 and end < -3 * np.abs(rest).max())
        else:
            apart = rest.size >= 5 and end > 3 * np.abs(rest).max()
        if apart:
            code = [f"{end:.15g}"]
            advice = f"if so give {option('missing', code)}, or else {option('not_missing', code)}"
            cause = f"stands apart from the other values, and may be a code for a missing one; {advice}"
            raise column.error(int((exact == end).argmax()), cause, AmbiguousError if end < 0 else InputError)


def _is_code(value: float) -> bool:
    return bool(MISSING_CODE.fullmatch(f"{value:.15g}"))


def as_number(text: str, decimal: str | None = None) -> float | None:
    """One plain finite number, or None."""
    value, mark = _parse(text, decimal)
    return value if mark == Mark.EXACT and isfinite(value) else None


def given_number(text: str, decimal: str | None) -> float | None:
    """The number in an option. A comma is read as in the file, but Python and YAML always write a point."""
    return as_number(text, decimal if "," in text else None)


def _with_telling_labels(column: Column) -> list[str]:
    """The cells, but with its label for a code that is labelled as missing or censored."""
    parsed = {code: _parse(label, None) for code, label in column.labels.items()}
    telling = {
        code: column.labels[code]
        for code, (_, mark) in parsed.items()
        if mark != Mark.TEXT and (mark != Mark.EXACT or is_missing(column.labels[code]))
    }
    return [telling.get(text, text) for text in column.texts] if telling else column.texts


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


def _parse(text: str, decimal: str | None) -> tuple[float, Mark]:
    plain = (text if text.isascii() else text.translate(_PLAIN).replace("∞", "inf")).strip()
    if plain[:1] in ("<", ">", "≤"):
        at_most = plain[0] == "≤" or plain.startswith("<=")
        mark = Mark.ABOVE if plain[0] == ">" else Mark.AT_MOST if at_most else Mark.BELOW
        value = _plain_number(plain[1:].removeprefix("=").lstrip(), decimal)
    elif plain.endswith("+"):
        value, mark = _plain_number(plain[:-1].rstrip(), decimal), Mark.ABOVE
    else:
        value, mark = _plain_number(plain, decimal), Mark.EXACT
    return _parse_words(plain, decimal) if isnan(value) else (value, mark)


def _plain_number(plain: str, decimal: str | None) -> float:
    if (grouped := _GROUPED.fullmatch(plain)) and (grouped[2] != (decimal or ".") or not _IN_DOUBT.fullmatch(plain)):
        plain = f"{grouped[1].replace(grouped[2], '')}.{grouped[3] or 0}"
    try:
        return np.nan if "_" in plain else float(plain.replace(",", "."))
    except ValueError:
        return np.nan


def _parse_words(plain: str, decimal: str | None) -> tuple[float, Mark]:
    if is_missing(plain) or plain.lower() == "none":
        return np.nan, Mark.EXACT
    if NONDETECT.fullmatch(plain):
        return np.nan, Mark.BELOW
    if ABOVE_RANGE.fullmatch(plain):
        return np.nan, Mark.ABOVE
    both = _WORD_AND_LIMIT.fullmatch(plain)
    if both and not isnan(limit := _plain_number(both["after"] or both["before"], decimal)):
        return limit, Mark.BELOW
    return np.nan, Mark.TEXT
