"""A package's names, each imported on first use, so that a command loads only what it runs."""

import sys
from collections.abc import Callable
from importlib import import_module


def attributes(
    package: str, homes: dict[str, list[str]]
) -> tuple[Callable[[str], object], Callable[[], list[str]]]:
    """The package's `__getattr__` and `__dir__`, given the names that each of its modules has."""
    namespace = vars(sys.modules[package])
    modules = {name: f"{package}.{home}" for home, names in homes.items() for name in names}

    def get(name: str) -> object:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}", name=name)
        return namespace.setdefault(name, getattr(import_module(modules[name]), name))

    return get, lambda: sorted({*namespace, *modules})
