"""Finding the methods, models, estimands and distributions. To write the class in its package is to register it."""

from collections.abc import Callable, Iterator
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import Generic, TypeVar

from efbench.errors import InputError, unknown

Base = TypeVar("Base")


def _own_name(found: type) -> str | None:
    return vars(found).get("name")


class Registry(Generic[Base]):
    """The subclasses of `base` in the modules of `package` that have a name of their own."""

    def __init__(
        self, kind: str, base: Callable[..., Base], package: str, name_of: Callable[[type], str | None] = _own_name
    ) -> None:
        self._kind, self._base, self._package, self._name_of = kind, base, package, name_of
        self.find = cache(self._find)

    def _named(self) -> Iterator[tuple[str, type[Base]]]:
        for listed in iter_modules(import_module(self._package).__path__):
            module = import_module(f"{self._package}.{listed.name}")
            for found in vars(module).values():
                ours = isinstance(found, type) and found.__module__ == module.__name__ and self._base in found.__mro__
                if ours and (name := self._name_of(found)):
                    yield name, found

    def _find(self, wanted: str) -> type[Base] | None:
        """It imports no more modules than it must, so that a quick command starts quickly."""
        return next((found for name, found in self._named() if name == wanted), None)

    def all(self) -> dict[str, type[Base]]:
        classes: dict[str, type[Base]] = {}
        for name, found in self._named():
            if classes.setdefault(name, found) is not found:
                raise TypeError(f"{found} and {classes[name]} are both the {self._kind} {name!r}")
        return classes

    def __getitem__(self, name: str) -> type[Base]:
        if found := self.find(name):
            return found
        raise InputError(unknown(self._kind, name, self.all()))
