"""Which subjects a table's rows stand for: how many, in which stratum, and whether one appears twice."""

from collections.abc import Sequence

import numpy as np

from efbench.arrays import Bools, Ints
from efbench.data.sample import MAX_OBSERVATIONS
from efbench.errors import InputError
from efbench.io import vocabulary
from efbench.io.fields import NumberReader
from efbench.io.flags import FLAGS, QUALIFIERS
from efbench.io.groups import read_levels
from efbench.io.outcomes import Gaps
from efbench.io.table import Column, Table
from efbench.io.vocabulary import is_blank, is_named, is_telling, label_key, names_a_measure, tidy
from efbench.spelling import option
from efbench.words import counted, joined, listing


def subject_gaps(table: Table) -> Gaps:
    """The rows with no count or no stratum."""
    gaps = {f"with no {column.name!r}": column.where(is_blank) for column in map(table.column, table.reading.strata)}
    if table.reading.count is not None:
        column = table.column(table.reading.count)
        gaps[f"with no {column.name!r}"] = NumberReader(table).read(column).missing
    return gaps


def rows_of_subjects(table: Table) -> Ints:
    """Each subject's row, so a row with a count comes that many times."""
    if table.reading.count is None:
        return np.arange(len(table.rows))
    column = table.column(table.reading.count)
    counts = NumberReader(table).read(column).values
    column.refuse((counts < 0) | (counts != np.round(counts)), "is not a whole number of subjects")
    if counts.sum() > 2 * MAX_OBSERVATIONS:
        raise InputError(f"{column.place} adds up to {counts.sum():,.0f}; the limit is {MAX_OBSERVATIONS:,} per arm")
    return np.repeat(np.arange(counts.size), counts.astype(np.int64))


def read_strata(table: Table, in_y: Bools) -> Ints | None:
    """A number for each combination of the strata's labels."""
    if not table.reading.strata:
        return None
    columns, strata = [table.column(name) for name in table.reading.strata], np.zeros(in_y.size, np.int64)
    for column in columns:
        levels = read_levels(column)
        _, strata = np.unique(strata * len(levels.labels) + levels.codes, return_inverse=True)
    names, count = joined(repr(column.name) for column in columns), int(strata.max()) + 1
    shared = np.intersect1d(strata[in_y], strata[~in_y]).size
    if not shared:
        raise InputError(f"{table.place}: no stratum of {names} holds both arms, so there is nothing to compare")
    idle = f"; one arm is absent from {count - shared:,} of them" if shared < count else ""
    table.notes.append(
        f"the tests compare within the {count:,} {'strata' if count > 1 else 'stratum'} of {names}{idle}"
    )
    return strata


def check_subjects(table: Table, in_y: Bools, used: Sequence[str]) -> None:
    """Refuse a subject with a row for each endpoint or visit, and note any other that repeats."""
    if table.reading.independent:
        return
    names = {table.column(name).name for name in used}
    for column in table.columns():
        if column.name in names or not is_named(column.name, vocabulary.SUBJECT_NAME):
            continue
        texts = column.texts
        if len(set(texts)) == len(texts):
            continue
        subjects = _codes(texts) * 2 + in_y
        repeats = (np.bincount(subjects)[subjects] > 1) & ~column.where(is_blank)
        if repeats.any():
            _explain_repeats(column, subjects, repeats, names)
            return
        if table.reading.strata:  # Pairs are then compared as pairs.
            continue
        if shared := set(np.array(texts, object)[in_y]) & set(np.array(texts, object)[~in_y]) - {""}:
            table.notes.append(
                f"{counted(len(shared), 'value')} of {column.name!r} occur in both arms; if those rows are paired, "
                f"give {option('strata', [column.name])}"
            )


def _explain_repeats(subject: Column, subjects: Ints, repeats: Bools, used: set[str]) -> None:
    table = subject.table.with_every_column()
    others = [column for column in table.columns() if column.name and column.name not in used | {subject.name}]
    named = [column for column in others if names_a_measure(column.name)]
    for column in [*named, *others]:
        codes = _codes(column.texts)[repeats]
        pairs = np.unique(subjects[repeats] * (codes.max() + 1) + codes).size
        # Any column tells a few repeated rows apart, and a measurement tells all: an endpoint does so with few values.
        tells_apart = pairs == codes.size and repeats.mean() > 0.5 and 2 * np.unique(codes).size <= codes.size
        if tells_apart and is_named(column.name, vocabulary.PLACE_NAME):
            return  # Each place numbers its own subjects.
        if tells_apart or (column in named and pairs > np.unique(subjects[repeats]).size):
            values = [column.label(text).strip() for text in dict.fromkeys(column.texts)]
            raise subject.error(
                int(repeats.argmax()),
                f"has several rows, which {column.name!r} tells apart ({listing(values)}); choose one, as in "
                f"{option('where', {column.name: values[0]})}, or give {option('independent', True)} if each row "
                "is a subject of its own",
            )
    rows = subject.table.rows[repeats].tolist()
    subject.table.notes.append(f"{subject.name!r} repeats, but each row was taken as a subject (rows {listing(rows)})")


def _codes(texts: list[str]) -> Ints:
    codes: dict[str, int] = {}
    return np.array([codes.setdefault(text.strip(), len(codes)) for text in texts])


def check_one_measure(table: Table, used: Sequence[str]) -> None:
    """Refuse to pool analytes, units, endpoints or visits unasked: an arm with more of one would seem to differ."""
    names = {table.column(name).name for name in used}
    for column in table.columns():
        name = column.name
        if name in names or not _sorts_rows(name) or len(keys := set(map(label_key, held := _held(column)))) < 2:
            continue
        mixed = f"the rows mix several of {name!r} ({listing(held)})"
        advice = f"to take one, give {option('where', {name: held[0]})}"
        if _must_be_chosen(column, keys):
            pooled = f"{option('independent', True)} if each row is a subject of its own and all are on one scale"
            raise InputError(f"{table.place}: {mixed}; {advice}; or give {pooled}")
        if (note := f"{mixed}; {advice}") not in table.notes:
            table.notes.append(note)


def _must_be_chosen(column: Column, keys: set[str]) -> bool:
    table = column.table
    if table.reading.independent or column.name in {table.column(name).name for name in table.reading.where}:
        return False
    if is_named(column.name, vocabulary.UNIT_NAME):
        return sum(bool(vocabulary.UNIT.fullmatch(key)) for key in keys) > 1
    # Where subjects are named and none repeats, an endpoint or a visit only says how its follow-up ended.
    named = any(is_named(name, vocabulary.SUBJECT_NAME) for name in table.header)
    return is_named(column.name, vocabulary.MEASURE_NAME) or not named


def _sorts_rows(name: str) -> bool:
    return names_a_measure(name) or is_named(name, vocabulary.UNIT_NAME)


def _held(column: Column) -> list[str]:
    return sorted({tidy(column.label(text)) for text in set(column.texts) if not is_blank(text)})


def note_unused(table: Table, used: Sequence[str], censored: bool) -> None:
    """Point out a column that the user did not name, and that may change what the rows mean."""
    names, reading = {table.column(name).name for name in used}, table.reading
    for column in table.columns():
        name = column.name
        if name in names or not is_telling(name) or is_named(name, vocabulary.SUBJECT_NAME) or _sorts_rows(name):
            continue
        keys = set(map(label_key, _held(column)))
        if is_named(name, vocabulary.COUNT_NAME):
            if reading.count is None and keys - {"1"} and all(key.replace(",", "").isdigit() for key in keys):
                table.notes.append(f"each row is one subject; if {name!r} counts them, give {option('count', name)}")
        elif not censored and any(_flags_a_limit(key) for key in keys) and len(keys) < 10:
            advice = f"if {name!r} marks those below a limit, give {option('nondetect', name)}"
            table.notes.append(f"every value was taken as detected; {advice}")


def _flags_a_limit(key: str) -> bool:
    return bool(FLAGS.get(key) or QUALIFIERS.get(key) or vocabulary.NONDETECT.fullmatch(key))
