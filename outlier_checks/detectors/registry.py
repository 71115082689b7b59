"""Every method by name: our own, and those that installed packages add."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any

from outlier_checks.detectors.core.detector import Detector
from outlier_checks.errors import SpecError

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

ENTRY_POINT_GROUP = "outlier_checks.methods"


class BuiltIn(Mapping[str, type[Detector[Any]]]):
    """Given the module, below this package, and the class of each method."""

    def __init__(self, classes: Mapping[str, tuple[str, str]]) -> None:
        self._classes = classes

    def __getitem__(self, name: str) -> type[Detector[Any]]:
        module, kind = self._classes[name]
        found: type[Detector[Any]] = getattr(import_module(f"{__package__}.{module}"), kind)
        return found

    def __iter__(self) -> Iterator[str]:
        return iter(self._classes)

    def __len__(self) -> int:
        return len(self._classes)


class Registry(Mapping[str, type[Detector[Any]]]):
    """Installed packages are searched only for a name that is not built in, or to list the names.

    A package is imported only when its own method is asked for, so a broken one spoils no other.
    """

    def __init__(self, built_in: Mapping[str, type[Detector[Any]]]) -> None:
        self._built_in = built_in

    def __getitem__(self, name: str) -> type[Detector[Any]]:
        if name in self._built_in:
            return self._built_in[name]
        first, *others = self._plugins[name]
        if others:
            packages = " and ".join(sorted(_package(entry) for entry in [first, *others]))
            raise SpecError(f'{packages} each add a method "{name}"; uninstall all but one')
        return _load(first)

    def __iter__(self) -> Iterator[str]:
        if taken := self._plugins.keys() & self._built_in.keys():
            name = min(taken)
            raise SpecError(
                f'{_package(self._plugins[name][0])} adds a method "{name}", but that name is '
                "built in and cannot be replaced; rename the method or uninstall the package"
            )
        return iter([*self._built_in, *sorted(self._plugins)])

    def __len__(self) -> int:
        return len(self._built_in.keys() | self._plugins.keys())

    @cached_property
    def _plugins(self) -> dict[str, list[EntryPoint]]:
        from importlib.metadata import entry_points

        found: dict[str, list[EntryPoint]] = {}
        for entry in entry_points(group=ENTRY_POINT_GROUP):
            found.setdefault(entry.name, []).append(entry)
        return found


def _load(entry: EntryPoint) -> type[Detector[Any]]:
    subject = f'method "{entry.name}" of {_package(entry)}'
    try:
        kind = entry.load()
    except Exception as error:
        raise SpecError(
            f"{subject} cannot be loaded ({type(error).__name__}: {error}); "
            "repair or uninstall the package"
        ) from error
    if not (isinstance(kind, type) and issubclass(kind, Detector)):
        raise SpecError(f"{subject} is {entry.value}, which is not a subclass of Detector")
    if getattr(kind, "method", None) != entry.name:
        raise SpecError(f'{subject} is {entry.value}, which must set method = "{entry.name}"')
    if missing := sorted(kind.__abstractmethods__):
        raise SpecError(f"{subject} is {entry.value}, which must define {', '.join(missing)}")
    return kind


def _package(entry: EntryPoint) -> str:
    return f"the package {entry.dist.name if entry.dist else entry.module}"
