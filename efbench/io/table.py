"""Find the table in a file: its header, and its cells as text by column."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path

import numpy as np

from efbench.arrays import Bools, Ints
from efbench.errors import InputError, unknown
from efbench.io.rows import Format, TextLines, locate, sheets
from efbench.words import counted, listing

MAX_ROWS = 5_000_000
MAX_CELLS = 50_000_000
_HEADER_WITHIN = 100
_TOTALS = {"total", "totals", "grand total", "sum", "mean", "average"}


@dataclass(frozen=True)
class LeftOut:
    reason: str
    rows: list[int]
    """Numbered as a spreadsheet numbers them."""

    def __str__(self) -> str:
        noun = "rows" if len(self.rows) > 1 else "row"
        return f"{counted(len(self.rows), 'row')} {self.reason} ({noun} {listing(self.rows)})"


@dataclass
class Table:
    place: str
    """The file and sheet, for messages."""
    header: list[str]
    texts: np.ndarray
    """Text, of shape (rows, columns)."""
    rows: Ints
    decimal: str | None
    left_out: list[LeftOut] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """Each way in which cells were taken other than literally."""

    def column(self, name: str) -> "Column":
        return Column(self, _position(self.header, name, self.place))

    def without(self, unwanted: Bools, reason: str) -> "Table":
        """The other rows, with a record of why these went."""
        if not unwanted.any():
            return self
        left_out = [*self.left_out, LeftOut(reason, self.rows[unwanted].tolist())]
        return replace(self, texts=self.texts[~unwanted], rows=self.rows[~unwanted], left_out=left_out)


@dataclass(frozen=True)
class Column:
    table: Table
    position: int

    @property
    def name(self) -> str:
        return self.table.header[self.position]

    @property
    def texts(self) -> list[str]:
        return list(self.table.texts[:, self.position])

    def error(self, index: int, cause: str) -> InputError:
        text = self.table.texts[index, self.position].strip()
        return InputError(
            f"{self.table.place}, row {self.table.rows[index]}, column {self.name!r}: {text[:60]!r} {cause}"
        )

    def refuse(self, faulty: Bools, cause: str) -> None:
        if faulty.any():
            raise self.error(int(faulty.argmax()), cause)


def tidy(text: str) -> str:
    """Without stray spaces or invisible characters."""
    if not text.isprintable():
        text = "".join(character for character in text if unicodedata.category(character) != "Cf" and character != "\0")
    return " ".join(unicodedata.normalize("NFC", text).split())


def fold(text: str) -> str:
    """The form in which two spellings of a name are equal."""
    return unicodedata.normalize("NFKC", tidy(text)).casefold()


def read_table(file: str | Path, names: Sequence[str], form: Format, *, every_column: bool = False) -> Table:
    """Read the table whose header holds `names`, and keep those columns or all."""
    place, rows = _choose_sheet(str(file), sheets(locate(file), form), names)
    top = _top(rows)
    if not any(map(_filled, top)):
        raise InputError(f"{place} is empty")
    start = _header_index(top, names)
    header = [tidy(text) for text in top[start]]
    named = {_position(header, name, place) for name in names}
    kept = list(range(len(header))) if every_column else sorted(named)
    table = _collect(place, header, kept, enumerate(chain(top[start + 1 :], rows), start + 2))
    table.decimal = form.decimal
    if above := [number for number, row in enumerate(top[:start], 1) if _filled(row)]:
        table.left_out.insert(0, LeftOut("above the header", above))
    return table


def _top(rows: TextLines) -> list[Sequence[str]]:
    """The rows among which the header is sought; fewer where they are very wide."""
    top, size = [], 0
    for row in islice(rows, _HEADER_WITHIN):
        top.append(row)
        size += len(row)
        if size > 50_000 and len(top) >= 10:
            break
    return top


def _choose_sheet(file: str, found: dict[str, TextLines], names: Sequence[str]) -> tuple[str, TextLines]:
    tops = {sheet: _top(rows) for sheet, rows in found.items()}
    matches = {sheet: max((_matches(row, names) for row in top), default=-1) for sheet, top in tops.items()}
    complete = [sheet for sheet, count in matches.items() if count == len(names)]
    if len(complete) > 1:
        raise InputError(f"{file}: the sheets {listing(list(map(repr, complete)))} all fit; choose one with --sheet")
    sheet = max(matches, key=matches.__getitem__)
    return f"{file}, sheet {sheet!r}" if sheet else file, chain(tops[sheet], found[sheet])


def _header_index(top: list[Sequence[str]], names: Sequence[str]) -> int:
    """The first of the fullest rows among those that hold the most `names`; a title may hold one too."""
    matches = [_matches(row, names) for row in top]
    most = max(matches)
    return max((index for index, count in enumerate(matches) if count == most), key=lambda index: _filled(top[index]))


def _matches(row: Sequence[str], names: Sequence[str]) -> int:
    texts = {fold(text) for text in row}
    return sum(fold(name) in texts for name in names)


def _filled(row: Sequence[str]) -> int:
    return sum(1 for text in row if text.strip())


def _position(header: list[str], name: str, place: str) -> int:
    """An exact match wins, since `t` and `T` may both be columns."""
    for spelling in (tidy, fold):
        wanted = spelling(name)
        found = [position for position, text in enumerate(header) if spelling(text) == wanted]
        if len(found) > 1:
            raise InputError(f"{place}: columns {listing([at + 1 for at in found])} are all named {name!r}; rename one")
        if found:
            return found[0]
    shown = [repr(text[:40])[1:-1] for text in header if text]
    unsplit = len(shown) == 1 or set(",;|") & set("".join(shown))
    hint = " (if that is not the header, give --delimiter)" if unsplit else encoding_hint(name)
    raise InputError(f"{place}: {unknown('column', name, shown)[:400]}{hint}")


def encoding_hint(name: str) -> str:
    """For a name that was not found: a few accents may be too little to tell one encoding from another."""
    return "" if name.isascii() else " (if letters look garbled, give --encoding, such as cp1252)"


def _collect(place: str, header: list[str], kept: list[int], body: Iterable[tuple[int, Sequence[str]]]) -> Table:
    width, pick = len(header), itemgetter(*kept)
    needed = max(position for position in kept if header[position]) + 1
    limit = min(MAX_ROWS, MAX_CELLS // len(kept))
    picked, numbers, lone, short = [], [], [], []
    before = last = ""
    for number, row in body:
        if number > limit:
            raise InputError(f"{place} is past the limit of {MAX_ROWS:,} rows or {MAX_CELLS:,} cells in use")
        if not "".join(row).strip():
            continue
        if len(row) != width:
            if len(row) == 1:
                lone.append(number)
                continue
            if len(row) < needed or _filled(row[width:]):
                cause = "look for a missing, stray or unquoted separator"
                raise InputError(f"{place}, row {number} has {len(row)} cells and the header {width}; {cause}")
            if any(header[len(row) :]):
                short.append(number)
            row = [*row, *[""] * (width - len(row))]
        picked.append(pick(row))
        numbers.append(number)
        before, last = last, row[0]
    if not picked:
        raise InputError(f"{place} has no rows below its header")
    texts = np.array(picked, dtype=object).reshape(len(picked), len(kept))
    table = Table(place, [header[position] for position in kept], texts, np.array(numbers), None)
    if lone:
        table.left_out.append(LeftOut("with a single cell", lone))
    if short:
        rows = counted(len(short), "row")
        table.notes.append(f"{rows} shorter than the header: the last cells were taken as empty ({listing(short)})")
    is_total = fold(last).rstrip(":") in _TOTALS and fold(last) != fold(before)
    return table.without((table.rows == numbers[-1]) & is_total, f"headed {tidy(last)!r}")
