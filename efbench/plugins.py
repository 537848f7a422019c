"""Users' own functions: finding them, telling when they change, and carrying them to workers."""

import ast
import hashlib
import inspect
import linecache
import pickle
import sys
import threading
import traceback
import uuid
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.util import decode_source
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from efbench.errors import InputError

ENTRY_POINT_GROUP = "efbench.plugins"


@dataclass(frozen=True)
class Source:
    filename: str
    text: str


@dataclass(frozen=True, eq=False)
class Plugin:
    """A user's function. Pickling carries its code, and unpickling registers it, so a worker needs no file."""

    kind: str
    name: str
    function: Callable[..., Any]
    settings: dict[str, Any] = field(default_factory=dict)
    """What its decorator was given."""
    source: Source | None = None
    """The plug-in file that defined it, if one did."""

    @property
    def revision(self) -> str:
        """A hash that changes whenever the function's results may."""
        own = getattr(self.function, "__name__", "")
        if self.source:
            return _digest(_relevant_code(self.source.text, own).encode())
        try:
            pickled = cloudpickle.dumps((self.function, self.settings))
        except (TypeError, pickle.PicklingError):
            return uuid.uuid4().hex[:16]
        # A function of an importable module is pickled by name alone.
        module = inspect.getmodule(self.function)
        if module and module.__name__ != "__main__":
            with suppress(OSError, TypeError):
                pickled += _relevant_code(inspect.getsource(module), own).encode()
        return _digest(pickled)

    def __reduce__(self) -> tuple[Any, ...]:
        if self.source:
            return _from_source, (self.source, self.kind, self.name)
        return _from_pickle, (self.kind, self.name, cloudpickle.dumps((self.function, self.settings)))


_registered: dict[tuple[str, str], Plugin] = {}
_defined: list[Plugin] = []
"""What the file being run has registered so far."""
_running = threading.RLock()


def register(kind: str, function: Callable[..., Any], name: str | None = None, **settings: Any) -> Plugin:
    """Register a `kind` of plug-in, by default under its function's name with hyphens for underscores."""
    plugin = Plugin(kind, name or function.__name__.replace("_", "-"), function, settings)
    _defined.append(plugin)
    return _keep(plugin)


def plugins_of(kind: str) -> dict[str, Plugin]:
    """The registered plug-ins of one kind by name, those of installed packages included."""
    _load_entry_points()
    return {name: plugin for (its_kind, name), plugin in _registered.items() if its_kind == kind}


def load_plugins(paths: Iterable[str | PathLike[str]] | str | PathLike[str]) -> list[Plugin]:
    """Run Python files and return the plug-ins that they define. Loading a file again takes up its changes."""
    loaded: dict[tuple[str, str], Plugin] = {}
    for path in [paths] if isinstance(paths, str | PathLike) else paths:
        source = _read(Path(path))
        with _running:
            found = _run(source)
        if not found:
            raise InputError(f"{path} defines no plug-in; mark a function with @efbench.method or @efbench.generator")
        for plugin in found:
            earlier = loaded.setdefault((plugin.kind, plugin.name), plugin)
            if (
                earlier is not plugin
                and earlier.source
                and (earlier.source is source or earlier.source.text != source.text)
            ):
                raise InputError(
                    f"{path}: the {plugin.kind} {plugin.name!r} is already defined in {earlier.source.filename}"
                )
    return [_keep(plugin) for plugin in loaded.values()]


def _keep(plugin: Plugin) -> Plugin:
    _registered[plugin.kind, plugin.name] = plugin
    return plugin


def _read(path: Path) -> Source:
    try:
        return Source(str(path), decode_source(path.read_bytes()))
    except OSError as error:
        raise InputError(f"{path}: cannot read the plug-in: {error.strerror}") from None
    except (SyntaxError, UnicodeError) as error:
        raise InputError(f"{path} is not Python source: {error}") from None


def _run(source: Source) -> list[Plugin]:
    module = ModuleType(f"efbench_plugin_{_digest(source.text.encode())}")
    module.__file__ = source.filename
    sys.modules[module.__name__] = module
    # Tracebacks then show the lines even where the file is not.
    linecache.cache[source.filename] = (len(source.text), None, source.text.splitlines(True), source.filename)
    _defined.clear()
    try:
        exec(compile(source.text, source.filename, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise InputError(_describe(error, source.filename)) from None
    return [replace(plugin, source=source) for plugin in _defined]


def _describe(error: BaseException, filename: str) -> str:
    if isinstance(error, SyntaxError) and error.filename == filename:
        return f"{filename}, line {error.lineno}: {error.msg}"
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == filename]
    place = f"{filename}, line {lines[-1]}" if lines else filename
    return f"{place}: {error}" if isinstance(error, InputError) else f"{place}: {type(error).__name__}: {error}"


_run_once = cache(_run)


def _from_source(source: Source, kind: str, name: str) -> Plugin:
    with _running:
        return _keep(next(plugin for plugin in _run_once(source) if (plugin.kind, plugin.name) == (kind, name)))


def _from_pickle(kind: str, name: str, pickled: bytes) -> Plugin:
    return _keep(Plugin(kind, name, *pickle.loads(pickled)))


@cache
def _load_entry_points() -> None:
    """Import the modules that installed packages offer. What the user defined keeps its name."""
    from importlib.metadata import entry_points

    own = dict(_registered)
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        try:
            entry.load()
        except Exception as error:
            print(f"efbench: the installed plug-in {entry.name!r} failed to load: {error!r}", file=sys.stderr)
    _registered.update(own)


@cache
def _relevant_code(text: str, own: str) -> str:
    """A module's code without comments and layout, less the other plug-ins in it that nothing refers to."""
    tree = ast.parse(text)
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)} | {own}
    kept = [
        node
        for node in tree.body
        if not (isinstance(node, ast.FunctionDef) and _is_plugin(node) and node.name not in used)
    ]
    return "\n".join([own, *map(ast.unparse, kept)])


def _is_plugin(function: ast.FunctionDef) -> bool:
    marks = {ast.unparse(mark).partition("(")[0].removeprefix("efbench.") for mark in function.decorator_list}
    return bool(marks & {"method", "generator"})


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
