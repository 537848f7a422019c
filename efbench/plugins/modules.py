"""The user's own modules behind a plug-in: finding them, and importing them from their text in a worker.

A module is the user's own unless it lies among the installed libraries, which have versions to tell them by.
"""

import ast
import dis
import hashlib
import io
import linecache
import site
import sys
import sysconfig
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib import invalidate_caches
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import decode_source, find_spec, resolve_name
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle


@dataclass(frozen=True)
class LocalModule:
    name: str
    filename: str | None
    """None for a package that is only a folder."""
    text: str | None
    """None for a compiled module, which cannot travel."""
    folders: tuple[str, ...] | None
    """Of a package, where its modules are."""
    code: str
    """What decides its results: the source without comments and layout, or a compiled file's hash."""


@dataclass(frozen=True)
class Imports:
    modules: tuple[LocalModule, ...] = ()
    libraries: tuple[str, ...] = ()
    """The installed packages that the code imports."""


def follow(names: Iterable[str], namespace: Mapping[str, Any], own_package: str = "") -> Imports:
    """All that importing `names` leads to. `namespace` may hold modules that were imported in other ways."""
    held = _held_by(namespace.values())
    modules: dict[str, LocalModule] = {}
    libraries, seen, queue = set(), set(), [*names, *held]
    while queue:
        name = queue.pop()
        top = name.partition(".")[0]
        if name in seen or top in ("", "__main__", "efbench"):
            continue
        seen.add(name)
        queue.append(name.rpartition(".")[0])
        if (root := held.get(top) or _find(top)) is None:
            continue
        if top != own_package and _installed(root):
            libraries |= {top} - sys.stdlib_module_names
        elif spec := held.get(name) or _find(name):
            modules[name] = module = _read(name, spec)
            queue += imported_by(module.text or "", name if module.folders else name.rpartition(".")[0])
    return Imports(tuple(modules[name] for name in sorted(modules)), tuple(sorted(libraries)))


@cache
def imported_by(text: str, package: str = "") -> tuple[str, ...]:
    """Each module that the source may import, within a function too."""
    names = []
    with suppress(SyntaxError, ValueError):  # Importing it will say what is wrong.
        for node in ast.walk(ast.parse(text)):
            match node:
                case ast.Import():
                    names += [alias.name for alias in node.names]
                case ast.ImportFrom() if node.level <= len(package.split(".")) * bool(package):
                    base = resolve_name("." * node.level + (node.module or ""), package)
                    names += [base, *(f"{base}.{alias.name}" for alias in node.names)]
                case ast.Call(args=[ast.Constant(str(name)), *_]):
                    if ast.unparse(node.func).endswith(("import_module", "__import__")):
                        names.append(name)
    return tuple(names)


def needed_by(value: Any) -> set[str]:
    """The modules that a function from a script or a notebook refers to: those that its pickle would import."""
    names: set[str] = set()

    class Listener(cloudpickle.Pickler):  # type: ignore[misc]
        def persistent_id(self, part: Any) -> None:
            names.update(_held_by([part]))
            if isinstance(part, CodeType):
                steps = list(dis.get_instructions(part))
                bases = [step.argval for step in steps if step.opname == "IMPORT_NAME"]
                taken = [step.argval for step in steps if step.opname == "IMPORT_FROM"]
                names.update(bases, (f"{base}.{name}" for base in bases for name in taken))

    with suppress(Exception):  # What cannot be pickled is refused when a study needs that.
        Listener(io.BytesIO()).dump(value)
    return names


def _held_by(values: Iterable[Any]) -> dict[str, ModuleSpec]:
    """The values that are modules, and the modules of those that are functions or classes."""
    homes = (sys.modules.get(value.__module__) if isinstance(value, FunctionType | type) else value for value in values)
    specs = (vars(home).get("__spec__") for home in homes if isinstance(home, ModuleType))
    return {spec.name: spec for spec in specs if spec}


def _find(name: str) -> ModuleSpec | None:
    """Without running any module, as `find_spec` would a package."""
    package, _, last = name.rpartition(".")
    if not package:
        with suppress(ImportError, ValueError):
            return find_spec(name)
    elif (parent := _find(package)) and parent.submodule_search_locations:
        return PathFinder.find_spec(last, list(parent.submodule_search_locations))
    return None


def _installed(spec: ModuleSpec) -> bool:
    place = spec.origin if spec.has_location else next(iter(spec.submodule_search_locations or ()), None)
    if place is None:
        return True
    path = Path(place)
    among_libraries = any(map(path.is_relative_to, _library_folders()))
    return among_libraries or "site-packages" in path.parts or not path.exists()  # The last lies in an archive.


@cache
def _library_folders() -> list[str]:
    own = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")]
    return [*own, str(Path(sys.base_prefix, "DLLs")), *(path for path in site.getsitepackages() if path != sys.prefix)]


def _read(name: str, spec: ModuleSpec) -> LocalModule:
    folders = None if spec.submodule_search_locations is None else tuple(spec.submodule_search_locations)
    if not (spec.has_location and spec.origin):
        return LocalModule(name, None, "", folders, "")
    content = Path(spec.origin).read_bytes()
    with suppress(SyntaxError, ValueError):
        if spec.origin.endswith(".py"):
            text = decode_source(content)
            return LocalModule(name, spec.origin, text, folders, _without_layout(text))
    return LocalModule(name, spec.origin, None, folders, hashlib.sha256(content).hexdigest())


@cache
def _without_layout(text: str) -> str:
    return ast.unparse(ast.parse(text))


def run_source(module: ModuleType, filename: str, text: str) -> None:
    # Tracebacks then show the lines even where the file is not.
    linecache.cache[filename] = (len(text), None, text.splitlines(True), filename)
    exec(compile(text, filename, "exec"), vars(module))


class _Carried(MetaPathFinder, Loader):
    """Imports modules as they were when the run began, whatever has become of their files."""

    def __init__(self) -> None:
        self.modules: dict[str, LocalModule] = {}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if (module := self.modules.get(name)) is None:
            return None
        spec = ModuleSpec(name, self, origin=module.filename)
        spec.has_location = module.filename is not None
        spec.submodule_search_locations = None if module.folders is None else list(module.folders)
        return spec

    def exec_module(self, module: ModuleType) -> None:
        carried = self.modules[module.__name__]
        run_source(module, carried.filename or carried.name, carried.text or "")


_carried = _Carried()


def provide(modules: Iterable[LocalModule]) -> None:
    """Have later imports use these texts. If one differs from what was provided before, all are imported anew."""
    texts = {module.name: module for module in modules if module.text is not None}
    if any(_carried.modules.get(name, module) != module for name, module in texts.items()):
        _forget(_carried.modules)
    _carried.modules |= texts
    if texts and _carried not in sys.meta_path:
        sys.meta_path.insert(0, _carried)


_folders: list[str] = []
_imported: dict[str, LocalModule] = {}


def import_from(folder: Path) -> None:
    """Let a plug-in import the modules beside it, as they are now. They never hide an installed library."""
    place = str(folder.resolve())
    for earlier in _folders:
        with suppress(ValueError):
            sys.path.remove(earlier)
    _folders[:] = [path for path in dict.fromkeys([place, *_folders]) if path not in sys.path]
    sys.path += _folders
    invalidate_caches()
    if any(map(_outdated, _imported.values())):
        _forget(_imported)
        _imported.clear()


def note_imported(modules: Iterable[LocalModule]) -> None:
    """These were imported for a plug-in alone, so `import_from` may have them imported anew."""
    _imported.update({module.name: module for module in modules if module.text is not None})


def _outdated(module: LocalModule) -> bool:
    """Its file was edited, or its name now leads to another."""
    if "." not in module.name and (nearest := PathFinder.find_spec(module.name)):
        return _read(module.name, nearest) != module
    try:
        return bool(module.filename and decode_source(Path(module.filename).read_bytes()) != module.text)
    except (OSError, SyntaxError, ValueError):
        return True


def _forget(names: Iterable[str]) -> None:
    for name in names:
        sys.modules.pop(name, None)
