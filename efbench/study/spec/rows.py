"""Rows that a study file lists in place, or takes from a file of their own."""

from pathlib import Path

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
    if not headings:
        return records
    return [Record(place, {name: values[heading] for name, heading in headings.items()}) for place, values in records]
