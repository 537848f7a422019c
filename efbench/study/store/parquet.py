"""One Parquet file of replicates. Its footer lists its segments, and its name holds its checksum."""

import json
import os
import re
import time
import uuid
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from efbench.arrays import Ints
from efbench.files import write_whole
from efbench.study.store.folder import FORMAT, check_format

Columns = dict[str, NDArray[Any]]

FLOATS = (
    *("statistic", "pvalue", "estimate", "lower", "upper", "floor", "horizon", "permuted", "truth"),
    *("censored_x", "censored_y", "right_censored", "winner"),
)
PROGRESS = ("duration", "events", "enrolled")
"""Of a trial at a look: its date, and the events and patients of both arms by then."""
_KEY = pa.dictionary(pa.int32(), pa.string())
_VALUES = pa.schema(
    [
        *((name, pa.float64()) for name in FLOATS),
        *(("status", pa.int8()), ("rule", pa.int8()), ("error", pa.string()), ("look", pa.int8())),
        *((name, pa.float64()) for name in PROGRESS),
    ]
)
_SCHEMA = pa.schema([("cell", _KEY), ("method", _KEY), ("replicate", pa.int64()), *_VALUES])
_NAME = re.compile(r"efbench-[0-9a-f]{16}-[0-9a-f]{8}\.parquet")
_FOOTER_KEY = b"efbench"
_ENCODING = {  # Doubles hardly compress, and trying costs as much as a rank test.
    "compression": {name: "zstd" if name == "error" else "none" for name in _SCHEMA.names},
    "use_dictionary": ["cell", "method", "error"],
    "column_encoding": dict.fromkeys(("replicate", "status", "rule", "look"), "DELTA_BINARY_PACKED"),
    "write_statistics": False,
}
FULL_ROWS = 65_536
FLUSH_SECONDS = 1.0
FULL_SECONDS = 600.0
"""A file holds no more work than this, which is what its damage would cost."""


class Segment(NamedTuple):
    """Consecutive replicates of one cell and method."""

    cell: str
    method: str
    start: int
    stop: int
    pooled: bool
    """Some of their p-values are still to be derived from the cell's pool."""
    timed: int
    """How many of them `seconds` covers: a process's first call, which may compile, is left out."""
    seconds: float
    failures: bool = True
    """Some of them may have failed."""
    looks: int = 1
    """Each replicate has so many rows, one for each look at a trial."""
    origin: str = ""
    """The versions and the processor that computed them, as JSON. Release 0.1.0 did not record it."""

    @property
    def size(self) -> int:
        return self.stop - self.start

    @property
    def rows(self) -> int:
        return self.size * self.looks


@dataclass(frozen=True)
class SegmentValues:
    segment: Segment
    columns: Columns
    """Those that hold anything."""


def _checksum(content: Any) -> str:
    return f"{zlib.crc32(content):08x}"


def replicate_files(folder: Path) -> list[Path]:
    """A file of any other name is the user's. A folder that cannot be listed is an error, and not an empty one."""
    try:
        return sorted(path for path in folder.iterdir() if _NAME.fullmatch(path.name))
    except FileNotFoundError:
        return []


def writer_of(path: Path) -> str:
    """The part of a file's name that stays the same as it grows."""
    return path.stem.rpartition("-")[0]


def read_segments(path: Path) -> list[Segment] | None:
    """In the order of the file's rows; None if the file is damaged."""
    content = path.read_bytes()
    if not path.stem.endswith(_checksum(content)):
        return None
    footer = json.loads(pq.read_metadata(pa.BufferReader(content)).metadata[_FOOTER_KEY])
    check_format(footer["format"], path)
    if "origins" not in footer:
        return [Segment(*fields) for fields in footer["segments"]]
    origins = [json.dumps(origin) for origin in footer["origins"]]
    return [Segment(*fields)._replace(origin=origins[number]) for *fields, number in footer["segments"]]


def read_columns(path: Path, names: list[str]) -> Columns:
    """Those of `names` that hold anything. A file of format 1 lacks some."""
    with pa.OSFile(os.fsencode(path)) as source, pq.ParquetFile(source) as file:  # bytes, whatever the locale
        table = file.read(names, use_threads=False)
    return {name: table[name].to_numpy() for name in table.column_names if table[name].null_count < table.num_rows}


class ReplicateWriter:
    """Appends to one file by writing it anew, until it is full: little is ever unsaved, and files stay few."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._flushed = folder, time.monotonic()
        self._start_file()

    def _start_file(self) -> None:
        self._name = f"efbench-{uuid.uuid4().hex[:16]}"
        self._path: Path | None = None
        self._segments: list[Segment] = []
        self._saved = _VALUES.empty_table()
        self._unsaved: list[SegmentValues] = []
        self._rows, self._opened = 0, time.monotonic()

    def add(self, rows: SegmentValues) -> None:
        self._unsaved.append(rows)
        self._rows += rows.segment.rows
        if self._rows >= FULL_ROWS:
            self.flush()

    def flush_if_due(self) -> None:
        if time.monotonic() - self._flushed >= FLUSH_SECONDS:
            self.flush()

    def flush(self) -> None:
        if not self._unsaved:
            return
        added = pa.table([_column(self._unsaved, field) for field in _VALUES], schema=_VALUES)
        values = pa.concat_tables([self._saved, added]).combine_chunks()
        segments = _joined([*self._segments, *(rows.segment for rows in self._unsaved)])
        content = _encode(values, segments)
        path = self.folder / f"{self._name}-{_checksum(content)}.parquet"
        write_whole(path, content, durable=self._path is not None)
        if self._path not in (None, path):
            self._path.unlink(missing_ok=True)
        self._path, self._saved, self._segments, self._unsaved = path, values, segments, []
        self._flushed = time.monotonic()
        if self._rows >= FULL_ROWS or self._flushed - self._opened >= FULL_SECONDS:
            self._start_file()


def _kind(segment: Segment) -> tuple[str, str, int, str]:
    return segment.cell, segment.method, segment.looks, segment.origin


def _joined(segments: list[Segment]) -> list[Segment]:
    joined = segments[:1]
    for segment in segments[1:]:
        last = joined[-1]
        if last.stop == segment.start and _kind(last) == _kind(segment):
            timed, seconds = last.timed + segment.timed, last.seconds + segment.seconds
            pooled, failures = last.pooled or segment.pooled, last.failures or segment.failures
            joined[-1] = last._replace(
                stop=segment.stop, pooled=pooled, timed=timed, seconds=seconds, failures=failures
            )
        else:
            joined.append(segment)
    return joined


def _column(parts: list[SegmentValues], field: Any) -> Any:
    if not any(field.name in rows.columns for rows in parts):
        return pa.nulls(sum(rows.segment.rows for rows in parts), field.type)
    values = [rows.columns.get(field.name) for rows in parts]
    filled = [np.full(rows.segment.rows, np.nan) if v is None else v for rows, v in zip(parts, values, strict=True)]
    return pa.array(np.concatenate(filled), field.type, from_pandas=True)


def _encode(values: Any, segments: list[Segment]) -> Any:
    sizes, labels = [segment.rows for segment in segments], []
    for keys in ([segment.cell for segment in segments], [segment.method for segment in segments]):
        names, codes = np.unique(keys, return_inverse=True)
        labels.append(pa.DictionaryArray.from_arrays(np.repeat(codes.astype(np.int32), sizes), names.tolist()))
    replicates = np.concatenate([_replicate_numbers(segment) for segment in segments])
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(sink, _SCHEMA, **_ENCODING) as writer:
        writer.write_table(pa.table([*labels, replicates, *values.columns], schema=_SCHEMA))
        writer.add_key_value_metadata({_FOOTER_KEY: _footer(segments)})
    return sink.getvalue()


def _replicate_numbers(segment: Segment) -> Ints:
    numbers = np.arange(segment.start, segment.stop)
    return numbers if segment.looks == 1 else numbers.repeat(segment.looks)  # `repeat` is slow even for 1


def _footer(segments: list[Segment]) -> str:
    numbers = {origin: number for number, origin in enumerate(dict.fromkeys(segment.origin for segment in segments))}
    listed = [(*segment[:-1], numbers[segment.origin]) for segment in segments]
    return json.dumps({"format": FORMAT, "origins": list(map(json.loads, numbers)), "segments": listed})
