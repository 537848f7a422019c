"""Values and lists as words, for messages and reports."""

import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any

_UNDECODED = re.compile("[\udc80-\udcff]+")


def notify(message: str) -> None:
    print(f"efbench: {message}", file=sys.stderr)


def readable(text: str) -> str:
    """The text with what the locale could not decode, in a name from the command line, read as UTF-8."""
    return _UNDECODED.sub(lambda run: run[0].encode(errors="surrogateescape").decode(errors="replace"), text)


def last_line(error: str) -> str:
    """Of a traceback, that is its message."""
    return error.strip().rpartition("\n")[2]


def in_words(value: Any) -> str:
    """A number, a list or a mapping from a study file as short text, such as `normal(mean 0, sd 2)`."""
    if isinstance(value, dict):
        head = value.get("family") or value.get("type")
        parts = [f"{key} {in_words(part)}" for key, part in value.items() if key not in ("family", "type")]
        return f"{head}({', '.join(parts)})" if head else ", ".join(parts)
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(in_words, value))}]"
    return f"{value:.8g}" if isinstance(value, float) else str(value)


def listing(items: Sequence[object], most: int = 6) -> str:
    return ", ".join(map(str, items[:most])) + (", ..." if len(items) > most else "")


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def joined(words: Iterable[str]) -> str:
    *rest, last = words
    return f"{', '.join(rest)} and {last}" if rest else last
