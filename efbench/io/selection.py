"""The rows that the user chose, with the user's own missing codes made empty."""

from collections.abc import Sequence

from efbench.arrays import Bools
from efbench.errors import InputError
from efbench.io.fields import as_number, given_number
from efbench.io.table import Column, Table, encoding_hint
from efbench.io.vocabulary import code_key, fold
from efbench.words import listing


def select(table: Table) -> Table:
    for name, values in table.reading.where.items():
        table = _keep(table.column(name), values)
    if table.reading.missing:
        for column in table.columns():
            empty_missing(column)
    return table


def empty_missing(column: Column) -> None:
    if codes := _missing_codes(column):
        column.table.texts[_holding(column, codes), column.position] = ""


def _keep(column: Column, values: list[str]) -> Table:
    for value in values:
        if not _holding(column, [value]).any():
            held = listing(sorted({column.described(text) for text in set(column.texts)}), most=12)
            among = " of those chosen" if any(rows.reason.startswith("where") for rows in column.table.left_out) else ""
            raise InputError(f"{column.place}: no row{among} has {value!r}; it holds {held}{encoding_hint(value)}")
    reason = f"where {column.name!r} is not {' or '.join(map(repr, values))}"
    # Letter case may be all that tells two values apart, as with the genotypes AA, Aa and aa.
    spellings = {text.strip() for text in set(column.texts)}
    by_case = set(values) <= spellings and len(set(map(fold, spellings - {""}))) == 1
    chosen = column.where(lambda text: text.strip() in values) if by_case else _holding(column, values)
    return column.table.without(~chosen, reason)


def _missing_codes(column: Column) -> list[str]:
    """A code written as COL=CODE is for that column alone."""
    parts = [code.rpartition("=") for code in column.table.reading.missing]
    return [code for name, _, code in parts if not name or fold(name) == fold(column.name)]


def _holding(column: Column, values: Sequence[str]) -> Bools:
    """The rows with any of the values, in any spelling, as a code or as its label."""
    keys, decimal = set(map(code_key, values)), column.table.reading.decimal
    numbers = {given_number(value, decimal) for value in values}

    def holds(text: str) -> bool:
        if text not in column.labels and (number := as_number(text, decimal)) is not None:
            return number in numbers
        return code_key(text) in keys or code_key(column.label(text)) in keys

    return column.where(holds)
