"""A file's rows as text, whether it is delimited or a workbook."""

import csv
from collections.abc import Iterator, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from efbench.errors import InputError, unknown
from efbench.io.number_formats import NUMBER, marked_cells
from efbench.io.reading import Reading
from efbench.spelling import option

EXAMPLES = ("bcdeter", "bmt")
MAX_BYTES = 2**30
_WORKBOOKS = (".xlsx", ".xlsm", ".xls")
# Left to choose among all encodings, the detector takes a few accents for Icelandic or Chinese.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_SAMPLE_CHARACTERS = 50_000
_KINDS = "efbench reads CSV, TSV, and by their suffixes xlsx, xls, xpt, sas7bdat, sav, zsav, por and dta"

TextLines = Iterator[Sequence[str]]


def locate(file: str | Path) -> Path:
    """The user's file or, where there is none, the bundled example of that name."""
    path = Path(file)
    if not path.is_file() and str(file) in EXAMPLES:
        return Path(str(files("efbench") / "examples" / f"{file}.csv"))
    if not path.exists():
        raise InputError(f"{file}: no such file (the bundled examples are {' and '.join(EXAMPLES)})")
    if not path.is_file():
        raise InputError(f"{file} is a folder or a pipe; give a saved file")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{file} is larger than the limit of {MAX_BYTES // 2**30} GB")
    if not path.stat().st_size:
        raise InputError(f"{file} is empty")
    return path


def sheets(path: Path, reading: Reading) -> dict[str, TextLines]:
    """The rows of each sheet, read on demand. A delimited file is one sheet without a name."""
    if path.suffix.lower() in _WORKBOOKS:
        return _workbook_sheets(path, reading.sheet)
    if reading.sheet is not None:
        raise InputError(f"{path} is not a workbook, so it has no sheet {reading.sheet!r}")
    return {"": _delimited_rows(path, reading)}


def _delimited_rows(path: Path, reading: Reading) -> TextLines:
    from chardet import detect
    from clevercsv import Detector

    # Left to choose among all characters, the detector splits a lone column at its minus signs.
    delimiters = [reading.delimiter.replace("tab", "\t")] if reading.delimiter else list(",;\t|")
    try:
        content = path.read_bytes()
        encoding = reading.encoding or detect(content, max_bytes=MAX_BYTES, include_encodings=_ENCODINGS)["encoding"]
        _refuse_nul(path, content.decode(encoding or "latin-1") if b"\0" in content else "")
        if encoding is None:
            raise InputError(f"{path} does not look like text; {_KINDS}. If it is text, name its {option('encoding')}")
        with path.open(encoding=encoding, newline="") as text:
            dialect = Detector().detect(text.read(_SAMPLE_CHARACTERS), delimiters)
            if dialect is None:
                raise InputError(f"{path}: cannot tell what separates the columns; name it with {option('delimiter')}")
            text.seek(0)
            # Strict, or a stray quote would swallow the rows after it.
            rows = csv.reader(text, delimiter=dialect.delimiter or delimiters[0], skipinitialspace=True, strict=True)
            yield from rows
    except (UnicodeError, LookupError) as error:
        raise InputError(f"{path} cannot be read as text ({error}); name its {option('encoding')}") from None
    except csv.Error as error:
        raise InputError(f"{path}, line {rows.line_num}: {error}; look for a stray quote there or above") from None


def _refuse_nul(path: Path, text: str) -> None:
    if (at := text.find("\0")) >= 0:
        line = text.count("\n", 0, at) + 1
        raise InputError(f"{path}, line {line} holds a NUL byte, so the file is damaged or is not text; {_KINDS}")


def _workbook_sheets(path: Path, wanted: str | None) -> dict[str, TextLines]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
            if wanted is not None and wanted not in book.sheet_names:
                raise InputError(f"{path}: {unknown('sheet', wanted, book.sheet_names)}")
            names = book.sheet_names if wanted is None else [wanted]
            return {name: _sheet_rows(path, book.get_sheet_by_name(name, load_merged_cells=True)) for name in names}
    except CalamineError as error:
        raise InputError(f"{path} cannot be read as a workbook: {error}") from None


def _sheet_rows(path: Path, sheet: Any) -> TextLines:
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for top, left, shown in marked_cells(path, sheet.name):
        rows[top][left] = shown.replace(NUMBER, as_text(rows[top][left]))
    # A cell merged down a column, as an arm's label often is, belongs to each of its rows.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row):
                row[left] = rows[top][left]
    for row in rows:
        yield [as_text(value) for value in row]


def as_text(value: Any) -> str:
    if not isinstance(value, float):
        return str(getattr(value, "value", value))  # an error such as #DIV/0! has a value
    text = repr(float(value)).removesuffix(".0")
    # A stored number is never in doubt, and a fourth decimal keeps 1.234 from reading as thousands.
    return f"{text}0" if text[-4:-3] == "." and "e" not in text else text
