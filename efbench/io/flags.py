"""Columns that say whether a value is an event, or a detection limit."""

import re
from collections.abc import Sequence

import numpy as np

from efbench.arrays import Floats
from efbench.errors import InputError
from efbench.io import vocabulary
from efbench.io.fields import AmbiguousError
from efbench.io.table import Column
from efbench.io.vocabulary import NONDETECT, code_key, is_missing, is_named
from efbench.spelling import option
from efbench.words import listing

FLAGS = dict.fromkeys(("1", "true", "t", "yes", "y"), 1.0) | dict.fromkeys(("0", "false", "f", "no", "n"), 0.0)
QUALIFIERS = dict.fromkeys(("<", "u", "uj", "lt"), 1.0) | dict.fromkeys(("=", "j", "e", "d", "detect", "detected"), 0.0)
"""A laboratory's: U is undetected, and J and E are detected with an estimated value."""
_NOT_ASSESSED = {"nd", "ne", "u", "indeterminate"}
"""As a status: not done, not evaluable or unknown."""
_UNKNOWN_STATUS = re.compile(r"-\d+|9+|8{2,}")
_EVENT_LABEL = re.compile(r"dead|died|death|deceased|event|fail(ed|ure)|relapsed?|progress(ed|ion)")


def read_events(column: Column, codes: Sequence[str]) -> Floats:
    """1 for an event, 0 for a censored time and NaN where it is unknown. `codes` are those that mean an event."""
    unknown = _NOT_ASSESSED - set(map(code_key, codes))
    keys = {text: key for text, key in _known_keys(column).items() if key not in unknown}
    if codes:
        return _by_row(column, keys, _named_flags(column, keys, codes, "censored"))
    _check_event_name(column, set(keys.values()))
    if odd := [text for text, key in keys.items() if key not in FLAGS]:
        cause = f"is not 1/0, TRUE/FALSE or yes/no; of {_held(column, keys)}, name the event's code"
        raise column.error(column.texts.index(odd[0]), f"{cause} with {option('event_codes')}")
    for text, key in keys.items():
        if is_named(column.label(text), vocabulary.NO_EVENT_NAME if FLAGS[key] else _EVENT_LABEL):
            cause = f"is labelled {column.label(text)!r}; name the event's code with {option('event_codes')}"
            raise column.error(column.texts.index(text), cause)
    return _by_row(column, keys, FLAGS)


def read_nondetects(column: Column) -> Floats:
    """1 where the value is a limit, 0 where it was detected and NaN where that is unknown."""
    keys, codes = _known_keys(column), column.table.reading.nondetect_codes
    if codes:
        flags = _named_flags(column, keys, codes, "detected")
    else:
        flags = FLAGS | QUALIFIERS | {key: 1.0 for key in keys.values() if NONDETECT.fullmatch(key)}
        advice = f"name the code of a non-detect with {option('nondetect_codes')}"
        if odd := [text for text, key in keys.items() if key not in flags]:
            cause = f"is not 1/0, TRUE/FALSE, yes/no, < or ND; of {_held(column, keys)}, {advice}"
            raise column.error(column.texts.index(odd[0]), cause, AmbiguousError)
        true = [text for text, key in keys.items() if FLAGS.get(key)]
        names = [column.name, *map(column.label, true)] if set(keys.values()) & set(FLAGS) else []
        if any(is_named(name, vocabulary.DETECTED_NAME) for name in names):
            raise AmbiguousError(f"{column.place}: its name or labels say that 1 or TRUE marks a detection; {advice}")
    found = _by_row(column, keys, flags)
    # A column of remarks is empty where there is nothing to remark, but one of TRUE and FALSE is empty where unknown.
    if not any(FLAGS.get(key) == 0 for key in keys.values()):
        found[[vocabulary.is_blank(text) for text in column.texts]] = 0
    return found


def _known_keys(column: Column) -> dict[str, str]:
    return {text: code_key(text) for text in dict.fromkeys(column.texts) if not is_missing(column.label(text))}


def _by_row(column: Column, keys: dict[str, str], flags: dict[str, float]) -> Floats:
    by_text = {text: flags[key] for text, key in keys.items()}
    return np.array([by_text.get(text, np.nan) for text in column.texts])


def _held(column: Column, keys: dict[str, str]) -> str:
    return listing(sorted({column.described(text) for text in keys}))


def _check_event_name(column: Column, keys: set[str]) -> None:
    true, false = (next((key for key in sorted(keys) if FLAGS.get(key) == flag), str(flag)) for flag in (1, 0))
    below = f"for values below a detection limit give {option('nondetect', column.name)}"
    if is_named(column.name, vocabulary.DETECTED_NAME):
        below += f" and {option('nondetect_codes', [false])}"
    if is_named(column.name, vocabulary.DETECTION_NAME):
        cause = f"its name speaks of detection, but {option('event')} marks right censoring; {below}"
        raise InputError(f"{column.place}: {cause}, or else name the event's code with {option('event_codes')}")
    if is_named(column.name, vocabulary.NO_EVENT_NAME):
        cause = f"its name leaves open whether {true} marks an event or a censored time"
        advice = f"name the event's code, as in {option('event_codes', [false])}"
        also = f"; {below}" if "cen" in column.name.lower() else ""
        raise InputError(f"{column.place}: {cause}; {advice}{also}")


def _named_flags(column: Column, keys: dict[str, str], codes: Sequence[str], rest: str) -> dict[str, float]:
    """By key, 1 for the named codes or labels and 0 for the others, which a note says were taken as `rest`."""
    named: set[str] = set()
    for code in map(code_key, codes):
        found = {key for text, key in keys.items() if code in (key, code_key(column.label(text)))}
        # A spreadsheet saves 1 as TRUE, and TRUE as yes.
        found = found or {key for key in keys.values() if code in FLAGS and FLAGS.get(key) == FLAGS[code]}
        if not found:
            raise InputError(f"{column.place}: no cell is {code!r}; it holds {_held(column, keys)}")
        named |= found
    others = {text: key for text, key in keys.items() if key not in named}
    genuine = set(map(code_key, column.table.reading.not_missing))
    for text, key in others.items():
        unexplained = key not in genuine and column.label(text) == text and len(set(others.values())) > 1
        if unexplained and _UNKNOWN_STATUS.fullmatch(key):
            advice = f"if so give {option('missing', [f'{column.name}={key}'])}, or else {option('not_missing', [key])}"
            raise column.error(column.texts.index(text), f"may be a code for unknown, which is not {rest}; {advice}")
    if others:
        column.table.notes.append(f"in {column.name!r}, {_held(column, others)} was taken as {rest}")
    return {key: float(key in named) for key in keys.values()}
