"""A user's table: its cells as text by column, and a record of the rows left out."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from efbench.arrays import Bools, Floats, Ints
from efbench.errors import InputError, unknown
from efbench.io.reading import Reading
from efbench.io.vocabulary import fold, tidy
from efbench.spelling import option
from efbench.words import counted, listing


@dataclass(frozen=True)
class LeftOut:
    reason: str
    rows: list[int]
    """Numbered as a spreadsheet numbers them."""
    noun: str = "row"

    def __str__(self) -> str:
        nouns = f"{self.noun}s" if len(self.rows) > 1 else self.noun
        return f"{counted(len(self.rows), self.noun)} {self.reason} ({nouns} {listing(self.rows)})"


@dataclass(eq=False)
class Table:
    place: str
    """The file and sheet, for messages."""
    header: list[str]
    texts: np.ndarray
    """Text, of shape (rows, columns)."""
    rows: Ints
    reading: Reading
    labels: dict[str, dict[str, str]] = field(default_factory=dict)
    """By column, the label that SAS, SPSS or Stata gives each code."""
    turned: bool = False
    """The file has these rows as its columns."""
    limits: Floats | None = None
    """Where the file has features in rows and a column of detection limits, the limit of each column here."""
    borrowed: dict[str, str] = field(default_factory=dict)
    """By name, the place of each column that came from a second file."""
    reread: Callable[[], "Table"] | None = None
    """Reads the file's other columns too, where only some were kept."""
    left_out: list[LeftOut] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """Each way in which cells were taken other than literally."""

    def column(self, name: str) -> "Column":
        return Column(self, position_of(self.header, name, self.place))

    def columns(self) -> list["Column"]:
        return [Column(self, position) for position in range(len(self.header))]

    def with_every_column(self) -> "Table":
        if self.reread is None:
            return self
        whole = self.reread()
        texts = whole.texts[np.searchsorted(whole.rows, self.rows)]
        return replace(self, header=whole.header, texts=texts, reread=None)

    @property
    def nouns(self) -> tuple[str, str]:
        """What the file's user calls a row and a column of this table."""
        return ("column", "row") if self.turned else ("row", "column")

    def without(self, unwanted: Bools, reason: str) -> "Table":
        """The other rows, with a record of why these went."""
        if not unwanted.any():
            return self
        left_out = [*self.left_out, LeftOut(reason, self.rows[unwanted].tolist(), self.nouns[0])]
        return replace(self.taking(~unwanted), left_out=left_out)

    def taking(self, rows: Bools | Ints) -> "Table":
        return replace(self, texts=self.texts[rows], rows=self.rows[rows])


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

    @property
    def place(self) -> str:
        return self.table.borrowed.get(self.name) or f"{self.table.place}, {self.table.nouns[1]} {self.name!r}"

    @property
    def labels(self) -> dict[str, str]:
        return self.table.labels.get(self.name, {})

    def label(self, text: str) -> str:
        """A cell's value label, or else the cell."""
        return self.labels.get(text, text)

    def described(self, text: str) -> str:
        return f"{tidy(text)!r} ({self.labels[text]})" if text in self.labels else repr(tidy(text)[:40])

    def where(self, holds: Callable[[str], bool]) -> Bools:
        """The rows of whose cell something holds."""
        texts = self.texts
        chosen = set(filter(holds, set(texts)))
        return np.array([text in chosen for text in texts], dtype=bool)

    def error(self, index: int, cause: str, kind: type[InputError] = InputError) -> InputError:
        text, (row, column) = self.table.texts[index, self.position].strip(), self.table.nouns
        return kind(
            f"{self.table.place}, {row} {self.table.rows[index]}, {column} {self.name!r}: {text[:60]!r} {cause}"
        )

    def refuse(self, faulty: Bools, cause: str) -> None:
        if faulty.any():
            raise self.error(int(faulty.argmax()), cause)


def position_of(header: list[str], name: str, place: str) -> int:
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
    hint = f" (if that is not the header, give {option('delimiter')})" if unsplit else encoding_hint(name)
    raise InputError(f"{place}: {unknown('column', name, shown)[:400]}{hint}")


def encoding_hint(name: str) -> str:
    """For a name that was not found: a few accents may be too little to tell one encoding from another."""
    return "" if name.isascii() else f" (if letters look garbled, give {option('encoding')}, such as cp1252)"


def without_gaps(table: Table, gaps: dict[str, Bools]) -> tuple[Table, Bools]:
    """Each row is left out for its first reason. Also returns which rows are kept."""
    kept = np.ones(len(table.rows), dtype=bool)
    for reason, gap in gaps.items():
        table, kept = table.without(gap[kept], reason), kept & ~gap
    return table, kept
