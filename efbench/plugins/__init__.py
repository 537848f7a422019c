"""Users' own functions: finding them, telling when they change, and carrying them to workers."""

import ast
import hashlib
import inspect
import pickle
import sys
import threading
import traceback
import uuid
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from importlib.util import decode_source
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

import cloudpickle

from efbench.errors import InputError
from efbench.faults import cause
from efbench.plugins import modules
from efbench.plugins.guard import BLAMED, guarded
from efbench.plugins.modules import Imports
from efbench.words import joined, notify

ENTRY_POINT_GROUP = "efbench.plugins"

Function = TypeVar("Function", bound=Callable[..., Any])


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
    found: Imports | None = None
    """Its imports, if they were settled when its file was loaded or when it was sent to this process."""

    @cached_property
    def imports(self) -> Imports:
        if self.found is not None:
            return self.found
        home = getattr(self.function, "__module__", None) or ""
        package = home.partition(".")[0]
        names = {home, *modules.needed_by((self.function, self.settings))}
        return modules.follow(names, {}, package if package in _offered else "")

    @cached_property
    def modules_revision(self) -> str:
        """A hash of the user's other modules that it imports; empty if there are none."""
        home = None if self.source else getattr(self.function, "__module__", None)
        code = [(module.name, module.code) for module in self.imports.modules if module.code and module.name != home]
        return _digest(repr(code).encode())[:8] if code else ""

    @property
    def revision(self) -> str:
        """A hash that changes whenever the function's own code does."""
        own = getattr(self.function, "__name__", "")
        if self.source:
            return _digest(_relevant_code(self.source.text, own).encode())
        try:
            pickled = self._pickled()
        except InputError:
            return uuid.uuid4().hex[:16]
        # A function of an importable module is pickled by name alone.
        module = inspect.getmodule(self.function)
        if module and module.__name__ != "__main__":
            with suppress(OSError, TypeError):
                pickled += _relevant_code(inspect.getsource(module), own).encode()
        return _digest(pickled)

    def __reduce__(self) -> tuple[Any, ...]:
        if self.source:
            return _from_source, (self.source, self.imports, self.kind, self.name)
        return _from_pickle, (self.imports, self.kind, self.name, self._pickled())

    def _pickled(self) -> bytes:
        try:
            return bytes(cloudpickle.dumps((self.function, self.settings)))
        except (TypeError, pickle.PicklingError) as error:
            raise InputError(f"the plug-in {self.name} cannot be sent to a worker process: {error}") from None


_registered: dict[tuple[str, str], Plugin] = {}
_defined: list[Plugin] = []
"""What the file being run has registered so far."""
_running = threading.RLock()
_offered: set[str] = set()
"""The installed packages that offer plug-ins. Their modules count as their plug-ins' own."""


def register(kind: str, function: Callable[..., Any], name: str | None = None, **settings: Any) -> Plugin:
    """Register a `kind` of plug-in, by default under its function's name with hyphens for underscores."""
    plugin = Plugin(kind, name or function.__name__.replace("_", "-"), function, settings)
    _defined.append(plugin)
    return _keep(plugin)


def plugins_of(kind: str) -> dict[str, Plugin]:
    """The registered plug-ins of one kind by name, those of installed packages included."""
    _load_entry_points()
    return {name: plugin for (its_kind, name), plugin in _registered.items() if its_kind == kind}


def plugin_name(kind: str, given: str | Callable[..., Any]) -> str:
    """A name as it is, or the name under which a decorated function is registered."""
    if not callable(given):
        return given
    names = [name for name, plugin in plugins_of(kind).items() if plugin.function is given]
    own = getattr(given, "__name__", type(given).__name__)
    if not names:
        raise InputError(
            f"the function {own} is not a {kind}: it lacks @efbench.{kind}, or a later function has taken its name"
        )
    if len(names) > 1:
        raise InputError(f"the function {own} has the names {joined(names)}; give one of those in its place")
    return names[0]


def load_plugins(paths: Iterable[str | PathLike[str]] | str | PathLike[str]) -> list[Plugin]:
    """Run Python files that define tests or generators. Loading a file again takes up its changes.

    Parameters
    ----------
    paths : path or list of paths
        The files. They are code, and run with your rights.

    Returns
    -------
    list
        The plug-ins that they define. Each has a `kind`, a `name` and a `function`.

    Examples
    --------
    >>> import efbench
    >>> with open("coin.py", "w") as file:
    ...     print("import efbench", file=file)
    ...     print("@efbench.method", file=file)
    ...     print("def coin(x, y, rng): return rng.random()", file=file)
    >>> [plugin.name for plugin in efbench.load_plugins("coin.py")]
    ['coin']
    """
    loaded: dict[tuple[str, str], Plugin] = {}
    _registered.update({key: replace(plugin) for key, plugin in _registered.items()})  # forgets what was cached
    for path in [paths] if isinstance(paths, str | PathLike) else paths:
        source = _read(Path(path))
        with _running:
            found = _load(source)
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


def _load(source: Source) -> list[Plugin]:
    modules.import_from(Path(source.filename).parent)
    before, plugins = set(sys.modules), []
    for plugin in _run(source):
        names = modules.imported_by(_relevant_code(source.text, getattr(plugin.function, "__name__", "")))
        found = modules.follow(names, vars(sys.modules[_module_name(source)]))
        modules.note_imported(module for module in found.modules if module.name not in before)
        plugins.append(replace(plugin, found=found))
    return plugins


def _module_name(source: Source) -> str:
    return f"efbench_plugin_{_digest(source.text.encode())}"


def _run(source: Source) -> list[Plugin]:
    module = ModuleType(_module_name(source))
    module.__file__ = source.filename
    sys.modules[module.__name__] = module
    _defined.clear()
    try:
        with guarded(source.filename):
            modules.run_source(module, source.filename, source.text)
    except (Exception, SystemExit) as error:
        raise InputError(_describe(error, source.filename)) from error
    return [replace(plugin, source=source) for plugin in _defined]


def _describe(error: BaseException, filename: str) -> str:
    if isinstance(error, SyntaxError) and error.filename == filename:
        return f"{filename}, line {error.lineno}: {error.msg}"
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == filename]
    place = f"{filename}, line {lines[-1]}" if lines else filename
    return f"{place}: {error if isinstance(error, InputError) else cause(error)}"


def fault_in_plugin(error: BaseException) -> str | None:
    """The error in one line, with its place, if it arose in a plug-in."""
    files = set()
    for plugin in _registered.values():
        code = getattr(plugin.function, "__code__", None)
        files |= {plugin.source and plugin.source.filename, code and code.co_filename}
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in files]
    if frames:
        return _describe(error, frames[-1].filename)
    return f"the plug-in {name}: {cause(error)}" if (name := getattr(error, BLAMED, None)) else None


@cache
def _run_carried(source: Source, imports: Imports) -> list[Plugin]:
    modules.provide(imports.modules)
    return [replace(plugin, found=imports) for plugin in _run(source)]


def _from_source(source: Source, imports: Imports, kind: str, name: str) -> Plugin:
    with _running:
        defined = _run_carried(source, imports)
    return _keep(next(plugin for plugin in defined if (plugin.kind, plugin.name) == (kind, name)))


def _from_pickle(imports: Imports, kind: str, name: str, pickled: bytes) -> Plugin:
    modules.provide(imports.modules)
    with guarded(name):
        function, settings = pickle.loads(pickled)
    return _keep(Plugin(kind, name, function, settings, found=imports))


@cache
def _load_entry_points() -> None:
    """Import the modules that installed packages offer. What the user defined keeps its name."""
    from importlib.metadata import entry_points

    own = dict(_registered)
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        try:
            _offered.add(entry.module.partition(".")[0])
            with guarded(entry.name):
                entry.load()
        except (Exception, SystemExit) as error:
            notify(f"the installed plug-in {entry.name!r} failed to load: {error!r}")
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
