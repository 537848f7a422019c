"""What a study found."""

from collections import defaultdict
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from efbench import display
from efbench.arrays import Floats, Ints
from efbench.errors import InputError, unknown
from efbench.study.measures.performance import measure
from efbench.study.measures.stopping import StoppingReader
from efbench.study.measures.sums import add_up
from efbench.study.plan import Cell, Plan, resolved_level, shard_range
from efbench.study.store.parquet import FLOATS, PROGRESS
from efbench.study.store.reader import long_form, whole_cells
from efbench.study.store.replicates import READ_REPLICATES, Span, Store
from efbench.words import joined

_LISTED = 5


class StudyResults:
    """The result of `run_study` or `load_results`: tables derived from a study's stored replicates.

    Every table names a cell by `scenario`, `n_x`, `n_y` and a column for each setting that varies. That column is NaN
    in a scenario without the setting, so group by it with `dropna=False`. The column `cell` is the cell's key, which
    scenarios may share. A method is named by its label.

    Attributes
    ----------
    alpha : float
        The level at which tests reject.
    summary : pandas.DataFrame
    replicates : pandas.DataFrame
    differences : pandas.DataFrame
    looks : pandas.DataFrame
    timings : pandas.DataFrame
    notes : list of str
    versions : dict

    Methods
    -------
    head

    Examples
    --------
    >>> import efbench
    >>> scenario = {"n": 20, "x": {"family": "normal"}, "y": {"shift": 1}}
    >>> study = {"name": "shift", "reps": 5000, "scenarios": [scenario], "methods": ["welch", "wilcoxon"]}
    >>> results = efbench.run_study(study, jobs=1, report=False)
    >>> results.replicates.groupby(["is_null", "method"]).pvalue.median().round(1)
    is_null  method
    False    welch       0.0
             wilcoxon    0.0
    True     welch       0.5
             wilcoxon    0.5
    Name: pvalue, dtype: float64
    """

    alpha: float

    def __init__(self, plan: Plan, store: Store, alpha: float | None = None) -> None:
        if alpha is not None and not 0 < alpha < 1:
            raise InputError(f"alpha must lie between 0 and 1, not {alpha}")
        self.plan = plan
        self.alpha = plan.alpha if alpha is None else alpha
        self.store = store
        self._reader = StoppingReader(store, plan, whole_cells(plan), self.alpha)
        self._measures = measure(add_up(self._reader), plan, self.alpha)
        distinct = {key: number for number, key in enumerate(plan.reps)}
        self._cells = np.array([distinct[cell.key] for cell in plan.cells])
        self._methods = np.array([plan.method_keys.index(method.key) for method in plan.methods])
        self._labels = [method.label for method in plan.methods]

    @cached_property
    def summary(self) -> pd.DataFrame:
        """One row per cell and method, in the plan's order with methods innermost. A measure's error ends in `_mcse`.

        `is_null`, `true_precedence`; `reps` stored, of which `failed` are left out of every measure;
        `rejection_rate`, `adjusted_power` (alpha on the boundary); `bias`, `empirical_se`, `rmse`, `coverage` and
        `width`, each for the method's own estimand; the matched null's `size`, and `size_inflated` if that is
        above alpha beyond Monte Carlo error; `uninformative` replicates, which count as not rejecting; the shares
        `censored_x` and `censored_y` not observed exactly, and `right_censored` of both arms; `difference` and
        `adjusted_difference` from `plan.baseline`; `alpha`; `unresolved` replicates, which count as not rejecting; the
        mean `truth` that the estimates aim at; the `true_value` of the study's estimand; `cell`.

        Trials add `duration`, `events` and `enrolled`: their means when the trial stops, each with its `_sd`.
        """
        pick = np.ix_(self._cells, self._methods)
        baseline = self._methods[self._labels.index(self.plan.baseline)]
        truth = np.array([cell.true_precedence for cell in self.plan.cells], dtype=float)
        stated = np.array([cell.true_value for cell in self.plan.cells], dtype=float)
        return self._table(
            {"method": self._labels},
            is_null=np.repeat([cell.is_null for cell in self.plan.cells], len(self._labels)),
            true_precedence=np.repeat(truth, len(self._labels)),
            **{name: values[pick].ravel() for name, values in self._measures.single.items()},
            **{name: values[:, :, baseline][pick].ravel() for name, values in self._measures.paired.items()},
            alpha=self.alpha,
            **{name: values[pick].ravel() for name, values in self._measures.later.items()},
            true_value=np.repeat(stated, len(self._labels)),
            **{name: values[pick].ravel() for name, values in self._measures.of_trials.items()},
        )

    @cached_property
    def looks(self) -> pd.DataFrame:
        """One row per trial, method and `look` (from 1).

        `is_null`; the `share` of the events, by which alpha is spent; `alpha_spent` so far; the efficacy boundary as
        `critical_z` and as the `nominal_level` of the look's own p-value; `futility_z`. Then, as shares of all trials:
        `reached`, `untested` (too early for the method), and stopped there for `efficacy`, for `futility`, and at all
        (`stopped`). Among those that reach it, the mean `date`, `events` and `enrolled`, each with its `_sd`; `cell`.
        """
        places: list[tuple[int, int, int]] = []
        rules: dict[str, list[float]] = defaultdict(list)
        for row, cell in enumerate(self.plan.cells):
            for column, method in enumerate(self.plan.methods if cell.trial else ()):
                places += [(row, look, column) for look in range(cell.looks)]
                for name, values in self._reader.boundaries(cell.key, method.key).columns().items():
                    rules[name] += values.tolist()
        rows, looks, methods = np.array(places, dtype=np.int64).reshape(-1, 3).T
        pick = self._cells[rows], looks, self._methods[methods]
        names = {"method": np.array(self._labels, dtype=object)[methods], "look": looks + 1}
        is_null = np.array([cell.is_null for cell in self.plan.cells])[rows]
        measures = {name: values[pick] for name, values in self._measures.by_look.items()}
        return self._named(rows, {**names, "is_null": is_null, **rules, **measures})

    @cached_property
    def differences(self) -> pd.DataFrame:
        """One row per cell and ordered pair of methods: `method` less `other`, on the replicates where neither failed.

        `is_null`, `difference` (of rejection rates), `adjusted_difference`, each with its `_mcse`; `cell`.
        """
        first, second = np.nonzero(1 - np.eye(len(self._labels)))
        pick = self._cells[:, None], self._methods[first], self._methods[second]
        return self._table(
            {"method": [self._labels[a] for a in first], "other": [self._labels[b] for b in second]},
            is_null=np.repeat([cell.is_null for cell in self.plan.cells], first.size),
            **{name: values[pick].ravel() for name, values in self._measures.paired.items()},
        )

    @cached_property
    def timings(self) -> pd.DataFrame:
        """In the summary's rows: the mean wall `seconds_per_test` and its `seconds_mcse`, over `timed` tests."""
        rows = [self._timing(cell.key, method.key) for cell in self.plan.cells for method in self.plan.methods]
        columns = zip(("seconds_per_test", "seconds_mcse", "timed"), zip(*rows, strict=True), strict=True)
        return self._table({"method": self._labels}, **dict(columns))

    def _timing(self, cell: str, method: str) -> tuple[float, float, int]:
        """Tests are timed in batches, so the error is that of a ratio of the batches' totals."""
        batches = [segment for segment in self.store.segments(cell, method) if segment.timed]
        timed = sum(batch.timed for batch in batches)
        mean = sum(batch.seconds for batch in batches) / timed if timed else np.nan
        if len(batches) < 2:
            return mean, np.nan, timed
        squares = sum((batch.seconds - mean * batch.timed) ** 2 for batch in batches)
        return mean, (squares * len(batches) / (len(batches) - 1)) ** 0.5 / timed, timed

    @cached_property
    def replicates(self) -> pd.DataFrame:
        """One row per cell, method and `replicate` (from 0), read on first use.

        `statistic`, `pvalue`, `estimate`, `lower`, `upper`, `floor`, `horizon`, `permuted`, `truth` (of the method's
        estimand, at the resolution used), the censored shares, `status`, `rule`, `error` and `is_null`; `cell`.
        If a method takes the strongest of several tests, `winner` names it.

        A trial is given at the `look` where it stops, with its `duration`, `events` and `enrolled`, and whether that
        was `futile`. With interim looks its `pvalue` is the smallest overall alpha at which it would have rejected.
        """
        keys = tuple(method.key for method in self.plan.methods)
        spans = [(number, Span(cell.key, keys, 0, cell.reps)) for number, cell in enumerate(self.plan.cells)]
        return self._replicates(spans, self._labels)

    def head(self, cell: str, method: str, count: int = 5000) -> pd.DataFrame:
        """The first rows of `replicates` for one cell and method, read without the rest.

        Parameters
        ----------
        cell : str
            The cell's key.
        method : str
            The method's label.
        count : int
            The most rows to read.

        Returns
        -------
        pandas.DataFrame

        Examples
        --------
        >>> import efbench
        >>> scenario = {"n": 20, "x": {"family": "normal"}, "y": {"shift": 1}}
        >>> study = {"name": "shift", "reps": 5000, "scenarios": [scenario], "methods": ["welch", "wilcoxon"]}
        >>> results = efbench.run_study(study, jobs=1, report=False)
        >>> results.head(results.summary.cell[0], "welch", 3).replicate.tolist()
        [0, 1, 2]
        """
        if method not in self._labels:
            raise InputError(unknown("method", method, self._labels))
        number = self._numbers[cell]
        key, stop = self.plan.methods[self._labels.index(method)].key, min(max(count, 1), self.plan.cells[number].reps)
        return self._replicates([(number, Span(cell, (key,), 0, stop))], [method])

    @cached_property
    def missing(self) -> list[Span]:
        """What the plan asks for and the store lacks."""
        return self.store.missing(whole_cells(self.plan))

    @cached_property
    def notes(self) -> list[str]:
        """Sentences that a reader of the tables needs: what is missing, and why a rate is blank."""
        notes = [self._missing_note()] if self.missing else []
        coarse = [self._measures.too_coarse[:, method].any() for method in self._methods]
        if labels := [label for label, blank in zip(self._labels, coarse, strict=True) if blank]:
            notes.append(
                f"The stored draws or permutations of {', '.join(labels)} cannot give a p-value as small as "
                f"{self.alpha:g}, so those rejection rates are left blank. Run the study with that alpha in its file, "
                "and with enough replicates, draws and permutations to resolve it."
            )
        elif self.alpha < resolved_level(self.plan.alpha) and self._measures.simulated.any():
            notes.append(
                f"The numbers of draws and permutations were chosen for alpha {resolved_level(self.plan.alpha):g}. "
                f"At {self.alpha:g} the tests that use them stay valid, but lose some power to their coarser p-values."
            )
        if self.plan.most_looks > 1:
            notes += self._notes_on_looks()
        if mixed := [f"{name} {joined(found)}" for name, found in self.versions.items() if len(found) > 1]:
            notes.append(
                f"These results mix different versions or processors: {'; '.join(mixed)}. They are valid, but one "
                "machine would not repeat them digit for digit. For that, run the study into a new folder."
            )
        return notes

    def _notes_on_looks(self) -> list[str]:
        looks = self.looks
        last = looks.cell.map({cell.key: cell.looks for cell in self.plan.cells})
        cells = self._cells[looks.cell.map(self._numbers)]
        finest = self._measures.finest[cells, self._methods[looks.method.map(self._labels.index)]]
        notes = []
        for label, rows in looks[(looks.untested > 0) & (looks.look < last)].groupby("method", sort=False):
            notes.append(
                f"At {_named_looks(rows)}, {label} had nothing to test in up to {rows.untested.max():.1%} of trials: "
                "its horizon was not yet reached, events were too few, or its chain did not mix. Those trials went on."
            )
        for label, rows in looks[looks.nominal_level.between(0, finest, "neither")].groupby("method", sort=False):
            notes.append(
                f"The draws or permutations of {label} cannot give a p-value as small as the boundary at "
                f"{_named_looks(rows)}, so it never rejects there. Give it more of them, or more replicates to pool."
            )
        return notes

    @cached_property
    def versions(self) -> dict[str, list[str]]:
        """By library, and for the system and the processor, each version that computed some of the results."""
        origins = self.store.origins(whole_cells(self.plan)) or [self.plan.versions]
        names = dict.fromkeys(name for origin in origins for name in origin)
        return {name: sorted({origin[name] for origin in origins if name in origin}) for name in names}

    def _missing_note(self) -> str:
        labels = {method.key: method.label for method in self.plan.methods}
        parts = [
            f"replicates {span.start} to {span.stop - 1} of {self.plan.cells[self._numbers[span.cell]].describe()} "
            f"({', '.join(labels[key] for key in span.methods)})"
            for span in self.missing[:_LISTED]
        ]
        more = f"; and {len(self.missing) - _LISTED:,} more such ranges" if len(self.missing) > _LISTED else ""
        lacking, total = (sum(span.size for span in spans) for spans in (self.missing, whole_cells(self.plan)))
        return f"{lacking:,} of {total:,} tests are missing: {'; '.join(parts)}{more}.{self._missing_shards()}"

    def _missing_shards(self) -> str:
        count, reps = self.plan.shards, self.plan.reps
        gaps = {(reps[span.cell], span.start, span.stop) for span in self.missing}
        shards = {shard for total, *gap in gaps for shard in _shards_holding(total, count, *gap)}
        unfinished = ",".join(map(str, sorted(shards)))
        return f" Of the {count} shards, these are unfinished: {unfinished}." if count > 1 else ""

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {cell.key: number for number, cell in reversed(list(enumerate(self.plan.cells)))}

    @cached_property
    def _names(self) -> pd.DataFrame:
        return cell_columns(self.plan.cells, self.plan.parameters)

    def _table(self, within: dict[str, list[str]], **columns: Any) -> pd.DataFrame:
        """Each cell's rows are the entries of `within`."""
        cells = np.arange(len(self.plan.cells))
        labels = {name: np.tile(np.array(values, dtype=object), cells.size) for name, values in within.items()}
        return self._named(np.repeat(cells, len(within["method"])), labels | columns)

    def _named(self, cells: Ints, columns: dict[str, Any]) -> pd.DataFrame:
        names = {name: column.to_numpy()[cells] for name, column in self._names.items()}
        keys = names.pop("cell")
        return pd.DataFrame(names | columns | {"cell": keys}, copy=False)

    def _replicates(self, spans: list[tuple[int, Span]], labels: list[str]) -> pd.DataFrame:
        names: tuple[str, ...] = (*FLOATS, "status", "rule", "error")
        reads = self._reader.read([span for _, span in spans], names, centred=True)
        names += ("look", "futile", *PROGRESS) if self.plan.has_trials else ()
        columns = long_form(
            (list(islice(reads, len(list(span.cut(READ_REPLICATES))))) for _, span in spans), names, labels
        )
        cells = np.array([number for number, _ in spans])[columns.pop("span")]
        columns |= self._winners(columns.pop("winner"), columns["method"])
        return self._named(cells, columns | {"is_null": np.array([cell.is_null for cell in self.plan.cells])[cells]})

    def _winners(self, numbers: Floats, labels: Any) -> dict[str, Any]:
        """The store keeps each by its number. A study in which no method has contenders gets no column."""
        if not (choosers := [method for method in self.plan.methods if method.contenders]):
            return {}
        names = np.full(numbers.size, None, dtype=object)
        for method in choosers:
            for number, name in enumerate(method.contenders, 1):
                names[(labels == method.label) & (numbers == number)] = name
        return {"winner": names}

    def __repr__(self) -> str:
        return display.as_text(self)

    def _repr_html_(self) -> str:
        return display.as_html(self)


def _named_looks(rows: pd.DataFrame) -> str:
    numbers = sorted(set(rows.look))
    return f"look{'s' if len(numbers) > 1 else ''} {joined(map(str, numbers))}"


def _shards_holding(reps: int, count: int, start: int, stop: int) -> list[int]:
    ranges = ((number, *shard_range(reps, number, count)) for number in range(1, count + 1))
    return [number for number, first, end in ranges if max(start, first) < min(stop, end)]


def cell_columns(cells: list[Cell], parameters: list[str]) -> pd.DataFrame:
    """The columns that name each cell."""
    fixed = {name: [getattr(cell, name) for cell in cells] for name in ("scenario", "n_x", "n_y")}
    varied = {path: [cell.parameters.get(path, np.nan) for cell in cells] for path in parameters}
    return pd.DataFrame(fixed | varied | {"cell": [cell.key for cell in cells]})


def true_values(plan: Plan, prefix: str = "") -> dict[str, list[float | None]]:
    """Each cell's precedence, and its value of the study's estimand if that is another, by heading."""
    columns = {f"{prefix}precedence": [cell.true_precedence for cell in plan.cells]}
    if not plan.hypothesis.of_distributions:
        estimand = plan.hypothesis.estimand
        columns[f"{prefix}{estimand.label}{estimand.reach}"] = [cell.true_value for cell in plan.cells]
    return columns
