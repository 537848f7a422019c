"""The studies and scenarios that ship with efbench."""

from pathlib import Path
from typing import Literal

from efbench.errors import InputError, unknown

Kind = Literal["studies", "scenarios"]
_PACKAGE = Path(__file__).parents[2]


def bundled(kind: Kind) -> dict[str, Path]:
    """By name. A wheel has them inside the package, and a checkout beside it."""
    folder = _PACKAGE / kind if (_PACKAGE / kind).is_dir() else _PACKAGE.parent / kind
    return _files_in(folder)


def _files_in(folder: Path) -> dict[str, Path]:
    return {path.stem: path for path in sorted([*folder.glob("*.yml"), *folder.glob("*.yaml")])}


def find_study(study: str | Path) -> Path:
    return _find("study", Path(study), str(study), bundled("studies"))


def own_plugins(study: Path) -> list[Path]:
    """The file of the same name beside a bundled study. A user's study file never runs code."""
    own, beside = bundled("studies").get(study.stem), study.with_suffix(".py")
    return [own.with_suffix(".py")] if own and own.samefile(study) and beside.is_file() else []


def find_scenario(name: str, folder: Path) -> Path:
    """By its path from a study's `folder`, or by name: in scenarios/ within or beside that folder, or bundled."""
    named = bundled("scenarios") | _files_in(folder / ".." / "scenarios") | _files_in(folder / "scenarios")
    return _find("scenario", folder / name, name, named)


def _find(kind: str, path: Path, name: str, named: dict[str, Path]) -> Path:
    if path.is_file():
        return path
    if name in named:
        return named[name]
    if path.suffix in (".yaml", ".yml") or len(Path(name).parts) > 1:
        raise InputError(f"there is no {kind} file {path}")
    raise InputError(unknown(kind, name, named))
