"""Files that appear whole or not at all."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any


@contextmanager
def staged(path: Path, content: Any, durable: bool = False) -> Iterator[Path]:
    """The bytes under a hidden name beside `path`, until they are renamed. A `durable` file survives a power cut."""
    hidden = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with writing(path):
            hidden.write_bytes(content)
            if durable:
                with hidden.open("r+b") as file:
                    os.fsync(file.fileno())
        yield hidden
    finally:
        with suppress(OSError):
            hidden.unlink()


def write_whole(path: Path, content: Any, durable: bool = False) -> None:
    """For efbench's own bookkeeping. A file that a user may have or edit goes through `efbench.owned`."""
    with staged(path, content, durable) as hidden, writing(path):
        hidden.replace(path)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Have an error name the file that was meant, and not its hidden stand-in."""
    try:
        yield
    except OSError as error:
        raise OSError(f"cannot write {path}: {error.strerror or error}") from error
