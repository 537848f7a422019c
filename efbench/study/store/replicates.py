"""The replicates in one or more results folders: which are there, and their values."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from efbench.methods.contract import Status
from efbench.study.store.folder import REPLICATES_FOLDER, load_plan, set_aside
from efbench.study.store.parquet import Columns, Segment, read_columns, read_segments, replicate_files, writer_of
from efbench.words import notify

ABSENT = -1
"""The status of a replicate that is not stored."""
READ_REPLICATES = 16_384
"""Replicates are read and summed so many at a time, so that a summary does not depend on how they were stored."""
_ROWS_AT_ONCE = 262_144


class Span(NamedTuple):
    """Consecutive replicates of one cell, for some methods."""

    cell: str
    methods: tuple[str, ...]
    start: int
    stop: int

    @property
    def size(self) -> int:
        """Its number of tests."""
        return len(self.methods) * (self.stop - self.start)

    def cut(self, step: int) -> Iterator["Span"]:
        """At each multiple of `step`."""
        for start in range(self.start - self.start % step, self.stop, step):
            yield self._replace(start=max(start, self.start), stop=min(start + step, self.stop))

    def without(self, part: "Span") -> list["Span"]:
        """What is left of it."""
        shared = tuple(method for method in self.methods if method in part.methods)
        if part.cell != self.cell or not shared or part.stop <= self.start or self.stop <= part.start:
            return [self]
        others = tuple(method for method in self.methods if method not in shared)
        start, stop = max(self.start, part.start), min(self.stop, part.stop)
        parts = self._replace(stop=start), Span(self.cell, others, start, stop), self._replace(start=stop)
        return [left for left in parts if left.size]


class _Location(NamedTuple):
    segment: Segment
    file: Path
    row: int


@dataclass(frozen=True)
class SpanValues:
    span: Span
    columns: Columns
    """Arrays of shape (methods, replicates). Besides `status`, a column that holds nothing is left out."""
    every_look: list["SpanValues"] = field(default_factory=list)
    """The same at each look of a trial. As they are stored, `columns` are those of the final look."""

    @classmethod
    def empty(cls, span: Span) -> "SpanValues":
        return cls(span, {"status": _blank("status", (len(span.methods), span.stop - span.start))})

    def looks(self, count: int) -> list["SpanValues"]:
        """Of a trial with so many."""
        if not self.every_look:
            interims = (SpanValues.empty(self.span) for _ in range(count - 1))
            self.every_look.extend([*interims, SpanValues(self.span, self.columns)])
        return self.every_look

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
        """A damaged file is named and passed over; with `set_aside` it is renamed too."""
        self.folders, self._set_aside = folders, set_aside
        self._files: dict[Path, list[Segment]] = {}
        self._index: dict[tuple[str, str], list[_Location]] = {}
        self.refresh()

    def refresh(self) -> None:
        """Take in the files written since."""
        while True:
            paths = [path for folder in self.folders for path in replicate_files(folder / REPLICATES_FOLDER)]
            try:
                self._files = {path: self._files[path] if path in self._files else self._scan(path) for path in paths}
                break
            except FileNotFoundError:  # Another run has just replaced its open file by a longer one.
                if any(path.is_symlink() and not path.exists() for path in paths):
                    raise
        self._index = defaultdict(list)
        for path, segments in self._files.items():
            row = 0
            for segment in segments:
                self._index[segment.cell, segment.method].append(_Location(segment, path, row))
                row += segment.rows

    def _scan(self, path: Path) -> list[Segment]:
        if (segments := read_segments(path)) is not None:
            return segments
        if self._set_aside:
            set_aside(path)
        notify(f"{path} is damaged; its replicates {'will be computed again' if self._set_aside else 'are left out'}")
        return []

    def segments(self, cell: str, method: str) -> list[Segment]:
        return [location.segment for location in self._index.get((cell, method), ())]

    def missing(self, wanted: Iterable[Span]) -> list[Span]:
        """What is not stored of `wanted`. Methods that lack the same replicates share a span, and so their data."""
        spans = []
        for span in wanted:
            lacking = defaultdict(list)
            for method in span.methods:
                for gap in _gaps(self.segments(span.cell, method), span.start, span.stop):
                    lacking[gap].append(method)
            spans += [Span(span.cell, tuple(methods), *gap) for gap, methods in sorted(lacking.items())]
        return spans

    def read(self, wanted: Iterable[Span], names: Sequence[str]) -> Iterator[SpanValues]:
        """The named columns of `wanted`, in its order, a part at a time. Memory does not grow with the store."""
        cuts: list[Span] = []
        rows = 0
        for span in wanted:
            for cut in span.cut(READ_REPLICATES):
                cuts.append(cut)
                rows += cut.size
                if rows >= _ROWS_AT_ONCE:
                    yield from self._read(cuts, names)
                    cuts, rows = [], 0
        yield from self._read(cuts, names)

    def _read(self, spans: list[Span], names: Sequence[str]) -> list[SpanValues]:
        """Open each file once for all the spans."""
        reads, copies = [], defaultdict(list)
        for span in spans:
            stored = SpanValues.empty(span)
            reads.append(stored)
            for position, method in enumerate(span.methods):
                for segment, file, row in self._index.get((span.cell, method), ()):
                    start, stop = max(segment.start, span.start), min(segment.stop, span.stop)
                    if start >= stop:
                        continue
                    target, step = (position, slice(start - span.start, stop - span.start)), segment.looks
                    first, end = row + step * (start - segment.start), row + step * (stop - segment.start)
                    for look, values in enumerate(stored.looks(step) if step > 1 else [stored]):
                        copies[file].append((slice(first + look, end, step), values, target))
        # A failure that was tried again is read after the one that release 0.1.0 stored.
        for file in sorted(copies, key=lambda file: bool(self._files[file][0].origin)):
            columns = _read_growing(file, list(dict.fromkeys(["status", *names])))
            for source, stored, target in copies[file]:
                _take(columns, source, stored, target)
        return reads

    def origins(self, wanted: Iterable[Span]) -> list[dict[str, str]]:
        """The distinct sets of versions, with the processor, that computed `wanted`."""
        found = {
            segment.origin or file.parents[1]
            for span in wanted
            for method in span.methods
            for segment, file, _ in self._index.get((span.cell, method), ())
            if segment.start < span.stop
        }
        # For release 0.1.0 the folder's plan is all that there is to go by.
        return [load_plan(key).versions if isinstance(key, Path) else json.loads(key) for key in sorted(found, key=str)]

    @property
    def has_origins(self) -> bool:
        return all(segment.origin for segments in self._files.values() for segment in segments)


def _take(columns: Columns, source: slice, stored: SpanValues, target: tuple[int, slice]) -> None:
    """Of a replicate's copies, one that failed gives way to the next. Copies that did not fail are interchangeable."""
    held = stored["status"][target]
    if held.max() == ABSENT:
        for name, values in columns.items():
            stored[name][target] = values[source]
        return
    rows = (held == ABSENT) | (held == Status.FAILED)
    for name in stored.columns.keys() | columns.keys():
        stored[name][target][rows] = columns[name][source][rows] if name in columns else _blank(name, (1,))


def _read_growing(file: Path, names: list[str]) -> Columns:
    """Read a file, or the longer one with the same first rows that another run has put in its place."""
    while True:
        try:
            return read_columns(file, names)
        except FileNotFoundError:
            successors = [path for path in file.parent.glob(f"{writer_of(file)}-*.parquet") if path != file]
            if not successors:
                raise
            file = successors[0]


def _gaps(segments: list[Segment], start: int, stop: int) -> Iterator[tuple[int, int]]:
    for segment in sorted(segments):
        if start < min(segment.start, stop):
            yield start, min(segment.start, stop)
        start = max(start, segment.stop)
    if start < stop:
        yield start, stop
