"""Rows that a study file lists in place, or takes from a file of their own."""

from pathlib import Path
from typing import Any

from efbench.errors import InputError
from efbench.io.document import Document, Place
from efbench.io.reading import Reading
from efbench.io.records import Record, read_records
from efbench.spelling import called_from
from efbench.study.spec.fields import Rows


def read_rows(table: Rows, document: Document, place: Place) -> list[Record]:
    if table.file is not None:
        with document.blame(place), called_from("study"):
            return _from_file(table, document)
    assert isinstance(table.columns, list)
    records = []
    for number, row in enumerate(table.rows or ()):
        if len(row) != len(table.columns):
            cause = f"{len(table.columns)} columns need as many values, not {len(row)}"
            raise document.error((*place, "rows", number), cause)
        records.append(Record(document.where((*place, "rows", number)), dict(zip(table.columns, row, strict=True))))
    return records


def _from_file(table: Rows, document: Document) -> list[Record]:
    source = document.files.find(str(table.file), "file of rows")
    headings = table.columns if isinstance(table.columns, dict) else {name: name for name in table.columns or ()}
    reading = Reading(sheet=table.sheet, decimal=table.decimal, delimiter=table.delimiter, encoding=table.encoding)
    records = read_records(source if isinstance(source, Path) else source.data, list(headings.values()), reading)
    if headings:
        records = [Record(at, {name: values[heading] for name, heading in headings.items()}) for at, values in records]
    return [Record(at, {name: _spelt_out(cell, at) for name, cell in values.items()}) for at, values in records]


def _spelt_out(cell: Any, place: str) -> Any:
    """A list, or keys with values, is written in a cell as in a study file."""
    if not (isinstance(cell, str) and cell.startswith(("[", "{"))):
        return cell
    try:
        return Document.parse(Path(), f"cell: {cell}").value["cell"]
    except InputError:
        raise InputError(f"{place}: cannot read {cell!r:.60}; write a list as in a study file: [0.5, 1]") from None
