"""Plain text in columns that never wrap or truncate."""

from collections.abc import Iterable, Sequence

from rich.cells import cell_len

from efbench.report.common.escape import one_line

GAP = "  "


def aligned(rows: Iterable[Sequence[str]], left: int = 0) -> list[str]:
    """The first `left` columns are flush left, and the rest flush right.

    rich measures the text. Its own table takes a second for every 3,000 rows, and a study may have 100,000.
    """
    columns = []
    for position, column in enumerate(zip(*rows, strict=True)):
        texts = [one_line(text) for text in column]
        width = max(map(cell_len, texts))
        pad = str.ljust if position < left else str.rjust
        columns.append([pad(text, width + len(text) - cell_len(text)) for text in texts])
    return [GAP.join(row).rstrip() for row in zip(*columns, strict=True)]
