"""A results folder: its plan, its locks, and files that appear whole or not at all."""

import errno
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import TypeAdapter

from efbench.errors import InputError
from efbench.files import write_whole
from efbench.study.plan import Plan
from efbench.waiting import waiting
from efbench.words import notify

FORMAT = 2
PLAN_FILE = "efbench.json"
REPLICATES_FOLDER = "replicates"
_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP)


def check_format(found: Any, path: Path) -> None:
    if found not in range(1, FORMAT + 1):
        raise InputError(f"{path} is in the newer format {found}, and this efbench reads format {FORMAT}; upgrade it")


def claim(folder: Path, plan: Plan) -> None:
    """Refuse a folder that holds something else, and mark a new or empty one as a results folder."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; --out needs a folder")
    folder.mkdir(parents=True, exist_ok=True)
    visible = sorted(path.name for path in folder.iterdir() if not path.name.startswith("."))
    if not visible:
        save_plan(folder, plan)
    elif _stored(folder) is None and not any((folder / REPLICATES_FOLDER).glob("efbench-*")):
        raise InputError(f"{folder} holds other files, such as {visible[0]}; choose a new or empty folder with --out")
    (folder / REPLICATES_FOLDER).mkdir(exist_ok=True)


@cache
def _plans() -> TypeAdapter[Plan]:
    return TypeAdapter(Plan)


def plan_json(plan: Plan) -> bytes:
    return b'{"format":%d,"plan":%s}' % (FORMAT, _plans().dump_json(plan))


def save_plan(folder: Path, plan: Plan) -> None:
    write_whole(folder / PLAN_FILE, plan_json(plan))


def _stored(folder: Path) -> dict[str, Any] | None:
    path = folder / PLAN_FILE
    try:
        stored: dict[str, Any] = json.loads(path.read_bytes())
        found = stored["format"]
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
        return None
    check_format(found, path)
    return stored


def load_plan(folder: Path) -> Plan:
    if not (folder / PLAN_FILE).exists():
        raise InputError(f"{folder} is not a results folder: it has no {PLAN_FILE}")
    try:
        return _plans().validate_python((_stored(folder) or {}).get("plan"))
    except InputError:
        raise
    except ValueError:
        raise InputError(f"{folder / PLAN_FILE} is damaged; run the study again to restore it") from None


def earlier_plan(folder: Path) -> Plan | None:
    """For a run that is about to replace it. One that is damaged, perhaps by an edit, is set aside."""
    try:
        return load_plan(folder)
    except InputError:
        with suppress(FileNotFoundError):
            set_aside(folder / PLAN_FILE)
        return None


def set_aside(path: Path) -> None:
    """Rename a damaged file to a name that is free, and that readers of Parquet folders pass over."""
    names = (f"_{path.name}{f'.{number}' if number else ''}.damaged" for number in count())
    path.rename(next(free for name in names if not (free := path.with_name(name)).exists()))


@contextmanager
def locked(folder: Path, name: str) -> Iterator[None]:
    """Hold a lock that ends with the process, however that ends.

    It only spares two runs the same work. So where the file system has no locks we go without: a marker file in
    their place would outlive a killed run, and stop every later one.
    """
    lock = FileLock(path := folder / f".{name}.lock", fallback_to_soft=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        with waiting(lambda: f"another run on {folder}, which holds {path}", patience=0):
            lock.acquire()
    except OSError as error:
        if error.errno not in _NO_LOCKS:
            raise
        _say_unlocked(folder)
    try:
        yield
    finally:
        lock.release()


@cache
def _say_unlocked(folder: Path) -> None:
    notify(f"the file system of {folder} has no locks, so a second run there would repeat this one's work")
