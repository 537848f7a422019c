"""The values of a pilot data set."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from efbench.words import notify


def read_pilot(folder: str | Path, file: str, column: str) -> bytes:
    """The column's sorted values as bytes, which can be hashed."""
    path = Path(folder, file)
    if not path.is_file():
        raise ValueError(f"there is no pilot file {path}")
    return _sorted_values(path.read_bytes(), path, column)


@lru_cache(maxsize=8)
def _sorted_values(content: bytes, path: Path, column: str) -> bytes:
    """`content` is here for the cache: a grid may name one file many times, and the file may change."""
    from efbench.io.arms import read_column

    values, left_out = read_column(path, column)
    for rows in left_out:
        notify(f"{path}: left out {rows}")
    return np.sort(values + 0.0).tobytes()
