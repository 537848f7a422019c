"""Tables whose cells have types: a DataFrame, or a file of SAS, SPSS or Stata."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from efbench.arrays import Ints
from efbench.errors import InputError
from efbench.io.rows import as_text
from efbench.io.vocabulary import tidy
from efbench.spelling import option

PACKAGE_FILES = {
    ".xpt": ("read_xport", "a SAS transport file"),
    ".sas7bdat": ("read_sas7bdat", "a SAS data set"),
    ".sav": ("read_sav", "an SPSS file"),
    ".zsav": ("read_sav", "an SPSS file"),
    ".por": ("read_por", "an SPSS portable file"),
    ".dta": ("read_dta", "a Stata file"),
}
_TRANSPORT_RECORD = 80


@dataclass(frozen=True)
class Frame:
    place: str
    header: list[str]
    rows: Ints
    texts: Callable[[int], list[str]]
    """A column's cells by its position; only those in use are worth writing out."""
    labels: dict[str, dict[str, str]] = field(default_factory=dict)
    """By column, the label of each code."""


def from_dataframe(data: Any) -> Frame:
    """Rows go by their index if that counts upwards, else by position. An index of names becomes a column."""
    import pandas as pd

    if not isinstance(data, pd.DataFrame):
        raise InputError(f"the data must be a file's path or a pandas DataFrame, not {type(data).__name__}")
    numbered = pd.api.types.is_integer_dtype(data.index)
    in_order = numbered and data.index.is_unique and data.index.is_monotonic_increasing
    rows = np.asarray(data.index if in_order else range(len(data)), dtype=np.int64)
    if not numbered or data.index.name is not None:
        data = data.reset_index(drop=data.index.name in data.columns, allow_duplicates=True)
    header = [tidy(" ".join(map(str, name)) if isinstance(name, tuple) else str(name)) for name in data.columns]
    return Frame("the DataFrame", header, rows, lambda position: _texts(data.iloc[:, position]))


def from_package(path: Path, encoding: str | None) -> Frame:
    """Rows go by their observation number. SAS keeps its value labels in a catalogue, which is read if it is near."""
    reader, kind = PACKAGE_FILES[path.suffix.lower()]
    data, about = _read_package(path, reader, kind, encoding)
    if reader == "read_xport" and path.stat().st_size % _TRANSPORT_RECORD:  # It has no count of its rows to check.
        raise InputError(f"{path} cannot be read as {kind}: it ends within a record, so it was cut short or altered")
    sets = about.value_labels
    catalogues = [path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")] if "SAS" in kind else []
    if catalogue := next(filter(Path.is_file, catalogues), None):
        sets = _read_package(catalogue, "read_sas7bcat", "a SAS catalogue", encoding)[1].value_labels
    labels = {
        tidy(column or ""): {as_text(code): str(label) for code, label in sets[name].items()}
        for column, format_name in about.variable_to_label.items()
        if (name := _catalogued(format_name) if catalogue else format_name) in sets
    }
    header, rows = [tidy(name or "") for name in data.columns], np.arange(1, len(data) + 1)
    return Frame(str(path), header, rows, lambda position: _texts(data.iloc[:, position]), labels)


def _catalogued(format_name: str) -> str:
    """A column's SAS format may have a width, as in ARMF8., where the catalogue has ARMF. alone."""
    return f"{format_name.rstrip('0123456789.').upper()}."


def _read_package(path: Path, reader: str, kind: str, encoding: str | None) -> Any:
    import pyreadstat

    try:
        return getattr(pyreadstat, reader)(path, **{"encoding": encoding} if encoding and reader != "read_por" else {})
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError) as error:
        about_text = isinstance(error, UnicodeError) or "encoding" in str(error)
        hint = f"; name its encoding, as in {option('encoding', 'cp1252')}" if about_text else ""
        raise InputError(f"{path} cannot be read as {kind}: {error}{hint}") from None


def _texts(column: Any) -> list[str]:
    if column.dtype.kind == "m":
        column = column.dt.total_seconds() / 86_400
    elif column.dtype.kind == "f" and column.dtype.itemsize < 8:
        column = column.astype(str).where(column.notna()).astype(float)  # or 0.1 would differ from a limit of 0.1
    return ["" if absent else as_text(value) for value, absent in zip(column.tolist(), column.isna(), strict=True)]
