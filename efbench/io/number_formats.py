"""Numbers that an xlsx file shows as censored through their format, such as 0.05 shown as <0.05."""

import operator
import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree
from zipfile import ZipFile, is_zipfile

from efbench.io.vocabulary import NONDETECT

_TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|general|[0#?][0#?.,]*(?:e[+-][0#]+)?|.', re.IGNORECASE)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=) *(-?\d*\.?\d+(?:[eE][+-]?\d+)?)\]")
_HOLDS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq, "<>": operator.ne}
NUMBER = "\0"
"""Stands for the stored number in what a format shows."""


def marked_cells(path: Path, sheet: str) -> Iterator[tuple[int, int, str]]:
    """The row and column, from 0, of each such cell, and what it shows around `NUMBER`."""
    if not _has_marking_format(path):
        return
    from openpyxl import load_workbook  # It is ten times slower than the usual reader, which sees no formats.

    with path.open("rb") as stream:
        cells = load_workbook(stream, read_only=True, data_only=True)[sheet]
        if not hasattr(cells, "iter_rows"):  # a chart
            return
        cells.reset_dimensions()
        for row in cells.iter_rows():
            for cell in row:
                if type(cell.value) in (int, float) and _marks(shown := _shown(cell.number_format, cell.value)):
                    yield cell.row - 1, cell.column - 1, shown


def _has_marking_format(path: Path) -> bool:
    if not is_zipfile(path):
        return False
    with ZipFile(path) as archive:
        if "xl/styles.xml" not in archive.namelist():
            return False
        formats = ElementTree.fromstring(archive.read("xl/styles.xml")).iterfind(".//{*}numFmt")
    return any(_marks(_literal(part)) for each in formats for part in _sections(each.get("formatCode", "")))


def _marks(shown: str) -> bool:
    return bool(
        re.search(f"[<>≤≥]|{NUMBER} *\\+", shown) or NONDETECT.fullmatch(shown.replace(NUMBER, "").strip(" ()"))
    )


def _sections(code: str) -> list[list[str]]:
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return sections[:3]  # A fourth is for text.


def _shown(code: str, value: float) -> str:
    """Sections are for positive numbers, negative ones and zero, unless they state their own conditions."""
    sections = _sections(code)
    stated = [next(filter(None, map(_CONDITION.fullmatch, section)), None) for section in sections]
    implied = [value > 0 or (value == 0 and len(sections) == 2), value < 0]
    for section, condition, by_sign in zip(sections[:-1], stated, implied, strict=False):
        if _HOLDS[condition[1]](value, float(condition[2])) if condition else by_sign:
            return _literal(section)
    last = stated[-1]
    return _literal(sections[-1]) if not last or _HOLDS[last[1]](value, float(last[2])) else NUMBER


def _literal(section: list[str]) -> str:
    parts = []
    for token in section:
        if token[0] in "0#?" or token.lower() == "general":
            parts.append(NUMBER)
        elif token[0] not in "[_*":  # colours, conditions and padding
            parts.append(token.strip('"').removeprefix("\\"))
    return "".join(parts).strip()
