"""Finding a page's parts by its name, so that no list of them has to be kept."""

import pkgutil
from functools import cache
from importlib import import_module
from types import ModuleType


@cache
def names(package: str) -> tuple[str, ...]:
    """The modules of a package, spelt as in addresses: `gradient-descent`."""
    found = pkgutil.iter_modules(import_module(package).__path__)
    return tuple(each.name.replace("_", "-") for each in found if not each.name.startswith("_"))


def module(package: str, name: str) -> ModuleType:
    return import_module(f"{package}.{name.replace('-', '_')}")


def topic(name: str) -> str:
    """The file of `words` that holds a page's sentences."""
    return f"lab_{name.replace('-', '_')}"
