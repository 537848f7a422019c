"""The error that bad input raises."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Input that efbench refuses. It is a `ValueError` whose message names the place and the cause.

    Examples
    --------
    >>> import efbench
    >>> efbench.compare([1, 2], [], "welch")
    Traceback (most recent call last):
    efbench.errors.InputError: y is empty
    """


def unknown(kind: str, name: object, known: Iterable[str]) -> str:
    """Say that `name` is not a known `kind`, and point to the nearest valid name."""
    names = sorted(known)
    nearest = get_close_matches(str(name).lower(), names, n=1)
    hint = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(names)}"
    return f"unknown {kind} {name!r}; {hint}"
