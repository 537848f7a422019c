"""Every output goes through here, so that efbench replaces or deletes only what it wrote and nobody has edited since.

A folder's hidden `.efbench` holds a record for each set of outputs: the checksum of each file as it was written.
"""

import hashlib
import json
import shutil
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field
from itertools import count
from pathlib import Path, PurePosixPath

from efbench.errors import InputError
from efbench.files import staged, write_whole, writing
from efbench.words import listing, notify, readable

RECORDS_FOLDER = ".efbench"

Files = dict[str, bytes | str]
"""Contents, by path within a folder."""


@dataclass(frozen=True)
class _Record:
    files: dict[str, list[str]] = field(default_factory=dict)
    """By path, the checksums that are ours: the old and the new while a file is being replaced."""
    shows: str = ""


@dataclass(frozen=True)
class OwnedFiles:
    """A set of outputs in one folder, which are written and replaced together."""

    folder: Path
    name: str
    main: str | None = None
    """The file that a command is run for. A user's file in its place stops the command; others are written around."""

    @classmethod
    def around(cls, path: Path) -> "OwnedFiles":
        """For a file that the user names, and any that go beside it."""
        return cls(path.parent, f"file-{path.name}", path.name)

    @property
    def recorded(self) -> bool:
        return self._load() is not None

    @property
    def empty(self) -> bool:
        return not self._record().files

    def check(self) -> None:
        """Refuse, before any work is done, what `write` would refuse."""
        if file := next((path for path in (self.folder, *self.folder.parents) if path.is_file()), None):
            raise InputError(f"{file} is a file, where a folder is needed")
        if self.main and not self._free(self.main):
            raise self._in_the_way()

    def write(self, files: Files, shows: str = "") -> dict[str, Path]:
        """Put `files` in place of the earlier set, and return where each went. `shows` identifies their subject."""
        contents = {
            name: readable(text).encode(errors="replace") if isinstance(text, str) else text
            for name, text in files.items()
        }
        sums = {name: hashlib.sha256(content).hexdigest() for name, content in contents.items()}
        places = {name: self._place(name, checksum) for name, checksum in sums.items()}
        new = {places[name]: [checksum] for name, checksum in sums.items()}
        with ExitStack() as stack:
            # All are on the disk before any is replaced, so a full disk leaves the earlier set whole.
            hidden = {}
            for name, place in places.items():
                path = self.folder / place
                with writing(path):
                    path.parent.mkdir(parents=True, exist_ok=True)
                hidden[path] = stack.enter_context(staged(path, contents[name], durable=name == self.main))
            old = self._record().files
            self._save(_Record(files={place: [*old.get(place, ()), *new.get(place, ())] for place in old | new}))
            # The old go first, so that the two sets never stand together. The main file is never absent.
            self._delete(old, spared=self.main)
            for path, source in hidden.items():
                with writing(path):
                    source.replace(path)
        self._save(_Record(files=new, shows=shows))
        if moved := [f"{self.folder / name} (ours is {place})" for name, place in places.items() if place != name]:
            notify(f"left alone, as efbench did not write them or they were edited since: {listing(moved)}")
        self._say_kept(name for name in old if name not in new and name not in files)
        return {name: self.folder / place for name, place in places.items()}

    def clear(self) -> None:
        """Remove the set, which is out of date."""
        if old := self._record().files:
            self._save(_Record(files=old))
            self._delete(old)
            self._save(_Record())
            self._say_kept(old)

    def showing(self, subject: str) -> list[Path]:
        """The set's files, in the order they were given, if it was written for `subject` and none has gone."""
        record = self._record()
        whole = record.shows == subject and all(map(self._exists, record.files))
        return [self.folder / name for name in record.files] if whole else []

    def adopt(self, files: Mapping[str, bool]) -> None:
        """Start the record with files that look like ours. One marked False may not be, so a copy of it is kept."""
        for name in (name for name, certain in files.items() if not certain):
            copy = self.folder / RECORDS_FOLDER / "earlier" / name
            with writing(copy):
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(self.folder / name, copy)
        self._save(_Record(files={name: [self._checksum(name)] for name in files}))

    def _place(self, name: str, checksum: str) -> str:
        """`name`, or else the first free name beside it, such as power.efbench.tex."""
        place, path, numbers = name, PurePosixPath(name), count(1)
        while not self._free(place, checksum):
            if name == self.main:
                raise self._in_the_way()
            number = next(numbers)
            place = str(path.with_suffix(f".efbench{number if number > 1 else ''}{path.suffix}"))
        return place

    def _free(self, name: str, *also_ours: str) -> bool:
        return not self._exists(name) or self._checksum(name) in (*also_ours, *self._record().files.get(name, ()))

    def _exists(self, name: str) -> bool:
        return (self.folder / name).is_symlink() or (self.folder / name).exists()

    def _checksum(self, name: str) -> str:
        """Empty for a link, a folder or a device, which efbench never writes."""
        path = self.folder / name
        try:
            if path.is_symlink() or not path.is_file():
                return ""
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        except FileNotFoundError:
            return ""

    def _delete(self, files: Mapping[str, list[str]], spared: str | None = None) -> None:
        for name, ours in files.items():
            if name != spared and self._checksum(name) in ours:
                (self.folder / name).unlink(missing_ok=True)

    def _in_the_way(self) -> InputError:
        assert self.main
        cause = "was edited after efbench wrote it" if self.main in self._record().files else "is not efbench's own"
        return InputError(f"{self.folder / self.main} {cause}, and is left alone; move it, or write somewhere else")

    def _say_kept(self, outdated: Iterable[str]) -> None:
        if edited := [self.folder / name for name in outdated if self._exists(name)]:
            notify(f"kept as they were edited, though they show earlier results: {listing(edited)}")

    @property
    def _record_path(self) -> Path:
        return self.folder / RECORDS_FOLDER / f"{self.name}.json"

    def _record(self) -> _Record:
        return self._load() or _Record()

    def _load(self) -> _Record | None:
        """None if there is no record, or it is damaged."""
        try:
            record = _Record(**json.loads(self._record_path.read_bytes()))
            files = {name: list(sums) for name, sums in record.files.items()}
        except (FileNotFoundError, NotADirectoryError, ValueError, TypeError, AttributeError):
            return None
        # A folder may come from someone else, and its record must not lead out of it.
        return None if any(Path(name).anchor or ".." in Path(name).parts for name in files) else record

    def _save(self, record: _Record) -> None:
        with writing(self._record_path):
            self._record_path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(self._record_path, json.dumps(asdict(record), indent=1).encode(), durable=True)
