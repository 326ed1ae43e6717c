"""Reading a model file, with a check on every field."""

import json
from collections.abc import Callable, Collection
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from slopewise.engine.arrays import Array
from slopewise.errors import InputError

FORMAT_VERSION = 2


class ModelFile:
    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = str(path)
        try:
            stored = json.loads(Path(path).read_bytes())
        except OSError as error:
            raise InputError("api.cannot_read", path=self.path, reason=error.strerror) from None
        except (ValueError, RecursionError):
            raise InputError("api.model_not_json", path=self.path) from None
        self.stored: dict[str, Any] = stored if isinstance(stored, dict) else {}
        version = self.field("format_version", lambda value: type(value) is int and value >= 1)
        if version > FORMAT_VERSION:
            raise InputError(
                "api.model_newer", path=self.path, version=version, known=FORMAT_VERSION
            )
        if version == 1:
            self.stored["kind"] = "linear"

    def has(self, name: str) -> bool:
        """Whether an optional field is there, and is not null."""
        return self.stored.get(name) is not None

    def field(self, name: str, is_valid: Callable[[Any], object]) -> Any:
        if name not in self.stored or not is_valid(self.stored[name]):
            raise InputError("api.model_damaged", path=self.path, field=name)
        return self.stored[name]

    def numbers(self, name: str, keys: Collection[str]) -> dict[str, float]:
        """A field that maps just these names to finite numbers."""
        values = self.field(name, lambda v: isinstance(v, dict) and v.keys() == set(keys))
        self.field(name, lambda _: all(map(is_number, values.values())))
        return {key: float(value) for key, value in values.items()}

    def array(self, name: str, *shape: int) -> Array:
        """A field of finite numbers in nested lists."""
        return np.array(self.field(name, lambda value: _has_shape(value, shape)), float)

    def ranges(self, columns: int) -> Array | None:
        return self.array("ranges", 2, columns) if self.has("ranges") else None

    def shared(self) -> dict[str, Any]:
        """The fields of `Model` itself."""
        encoding = self.field("encoding", lambda value: value is None or isinstance(value, dict))
        if encoding is not None:
            from slopewise.tables import Encoding

            encoding = Encoding.from_dict(encoding)
        inputs = self.field(
            "inputs", lambda v: are_names(v) and (not encoding or v == encoding.names)
        )
        classes = self.field("classes", lambda v: v is None or (isinstance(v, list) and len(v) > 1))
        return {
            "target": self.field("target", lambda value: isinstance(value, str)),
            "inputs": tuple(inputs),
            "classes": classes and tuple(classes),
            "encoding": encoding,
        }


def is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e308


def are_names(value: Any) -> bool:
    is_text = isinstance(value, list) and all(isinstance(name, str) for name in value)
    return is_text and len(set(value)) == len(value)


def _has_shape(value: Any, shape: tuple[int, ...]) -> bool:
    if not shape:
        return is_number(value)
    is_list = isinstance(value, list) and len(value) == shape[0]
    return is_list and all(_has_shape(each, shape[1:]) for each in value)
