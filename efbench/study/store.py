"""The replicates in one or more results folders: which are there, and their values."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from efbench.study.folder import SHARDS, notify
from efbench.study.shard import Columns, Segment, read_columns, read_segments, writer_of

ABSENT = -1
"""The status of a replicate that is not stored."""
WINDOW = 16_384
"""Replicates are read and summed in fixed windows, so that a summary does not depend on how they were stored."""
_ROWS_AT_ONCE = 262_144


class Piece(NamedTuple):
    """Consecutive replicates of one cell, for some methods."""

    cell: str
    methods: tuple[str, ...]
    start: int
    stop: int

    @property
    def size(self) -> int:
        """Its number of tests."""
        return len(self.methods) * (self.stop - self.start)

    def cut(self, step: int) -> Iterator["Piece"]:
        """At each multiple of `step`."""
        for start in range(self.start - self.start % step, self.stop, step):
            yield self._replace(start=max(start, self.start), stop=min(start + step, self.stop))


class _Location(NamedTuple):
    segment: Segment
    shard: Path
    row: int


@dataclass(frozen=True)
class Window:
    piece: Piece
    columns: Columns
    """Arrays of shape (methods, replicates). Besides `status`, a column that holds nothing is left out."""

    @classmethod
    def empty(cls, piece: Piece) -> "Window":
        return cls(piece, {"status": _blank("status", (len(piece.methods), piece.stop - piece.start))})

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self.columns:
            self.columns[name] = _blank(name, self.columns["status"].shape)
        return self.columns[name]


def _blank(name: str, shape: tuple[int, ...]) -> NDArray[Any]:
    if name in ("status", "rule"):
        return np.full(shape, ABSENT, np.int8)
    return np.full(shape, None if name == "error" else np.nan)


class Store:
    def __init__(self, folders: Sequence[Path], set_aside: bool = False) -> None:
        """A damaged shard is named and passed over; with `set_aside` it is renamed too."""
        self.folders, self._set_aside = folders, set_aside
        self._shards: dict[Path, list[Segment]] = {}
        self._index: dict[tuple[str, str], list[_Location]] = {}
        self.refresh()

    def refresh(self) -> None:
        """Take in the shards written since."""
        while True:
            paths = [path for folder in self.folders for path in sorted((folder / SHARDS).glob("[!.]*.parquet"))]
            try:
                self._shards = {
                    path: self._shards[path] if path in self._shards else self._scan(path) for path in paths
                }
                break
            except FileNotFoundError:  # Another run has just replaced its open shard by a longer one.
                if any(path.is_symlink() and not path.exists() for path in paths):
                    raise
        self._index = defaultdict(list)
        for path, segments in self._shards.items():
            row = 0
            for segment in segments:
                self._index[segment.cell, segment.method].append(_Location(segment, path, row))
                row += segment.size

    def _scan(self, path: Path) -> list[Segment]:
        if (segments := read_segments(path)) is not None:
            return segments
        if self._set_aside:
            path.replace(path.with_name(f"_{path.name}.damaged"))
        notify(f"{path} is damaged; its replicates {'will be computed again' if self._set_aside else 'are left out'}")
        return []

    def segments(self, cell: str, method: str) -> list[Segment]:
        return [location.segment for location in self._index.get((cell, method), ())]

    def missing(self, wanted: Iterable[Piece]) -> list[Piece]:
        """What is not stored of `wanted`. Methods that lack the same replicates share a piece, and so their data."""
        pieces = []
        for piece in wanted:
            lacking = defaultdict(list)
            for method in piece.methods:
                for gap in _gaps(self.segments(piece.cell, method), piece.start, piece.stop):
                    lacking[gap].append(method)
            pieces += [Piece(piece.cell, tuple(methods), *gap) for gap, methods in sorted(lacking.items())]
        return pieces

    def windows(self, wanted: Iterable[Piece], names: Sequence[str]) -> Iterator[Window]:
        """The named columns of `wanted`, in its order, a window at a time. Memory does not grow with the store."""
        batch: list[Piece] = []
        rows = 0
        for piece in wanted:
            for part in piece.cut(WINDOW):
                batch.append(part)
                rows += part.size
                if rows >= _ROWS_AT_ONCE:
                    yield from self._read(batch, names)
                    batch, rows = [], 0
        yield from self._read(batch, names)

    def _read(self, pieces: list[Piece], names: Sequence[str]) -> list[Window]:
        """Open each shard once for all the pieces. A replicate stored twice is the same both times."""
        windows, copies = [], defaultdict(list)
        for piece in pieces:
            window = Window.empty(piece)
            windows.append(window)
            for position, method in enumerate(piece.methods):
                for segment, shard, row in self._index.get((piece.cell, method), ()):
                    start, stop = max(segment.start, piece.start), min(segment.stop, piece.stop)
                    if start < stop:
                        source = slice(row + start - segment.start, row + stop - segment.start)
                        copies[shard].append(
                            (source, window, (position, slice(start - piece.start, stop - piece.start)))
                        )
        for shard, parts in copies.items():
            for name, values in _read_growing(shard, list(dict.fromkeys(["status", *names]))).items():
                for source, window, target in parts:
                    window[name][target] = values[source]
        return windows


def _read_growing(shard: Path, names: list[str]) -> Columns:
    """Read a shard, or the longer one with the same first rows that another run has put in its place."""
    while True:
        try:
            return read_columns(shard, names)
        except FileNotFoundError:
            successors = [path for path in shard.parent.glob(f"{writer_of(shard)}-*.parquet") if path != shard]
            if not successors:
                raise
            shard = successors[0]


def _gaps(segments: list[Segment], start: int, stop: int) -> Iterator[tuple[int, int]]:
    for segment in sorted(segments):
        if start < min(segment.start, stop):
            yield start, min(segment.start, stop)
        start = max(start, segment.stop)
    if start < stop:
        yield start, stop
