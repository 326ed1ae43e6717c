"""Parameters as people store them, in arrays, tensors, tuples and dicts, as one flat array."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from slopewise.engine.arrays import EPS, Array, real_array
from slopewise.errors import InputError


@dataclass(frozen=True, eq=False)
class Layout:
    """Either one array, or the layouts of the `parts` of a dict, tuple or list."""

    example: Any
    shape: tuple[int, ...] = ()
    parts: dict[Any, "Layout"] | None = None

    @classmethod
    def of(cls, params: Any, name: str) -> "Layout":
        if isinstance(params, Mapping):
            return cls(params, parts={key: cls.of(part, name) for key, part in params.items()})
        if isinstance(params, tuple | list) and not _is_regular(params):
            return cls(params, parts={key: cls.of(part, name) for key, part in enumerate(params)})
        return cls(params, numbers(params, name).shape)

    @property
    def size(self) -> int:
        if self.parts is None:
            return math.prod(self.shape)
        return sum(part.size for part in self.parts.values())

    def shapes(self) -> Any:
        if self.parts is None:
            return self.shape
        return self._assembled({key: part.shapes() for key, part in self.parts.items()})

    def names(self, stem: str = "") -> list[str]:
        """Such as x0 for an array, b for a dict's number, and w[0] for an element of its array."""
        if self.parts is not None:
            is_dict = isinstance(self.example, Mapping)
            stems = [
                f"{stem}[{key!r}]" if stem else str(key) if is_dict else f"x{key}"
                for key in self.parts
            ]
            pairs = zip(stems, self.parts.values(), strict=True)
            return [name for each, part in pairs for name in part.names(each)]
        if not stem and len(self.shape) == 1:
            return [f"x{index}" for index in range(self.size)]
        return [f"{stem or 'x'}{list(index) or ''}" for index in np.ndindex(self.shape)]

    def leaves(self, values: Any, name: str) -> list[Array] | None:
        """The arrays in `values`, in their own types; None if they are not laid out like this."""
        if self.parts is None:
            array = numbers(values, name)
            return [array] if array.shape == self.shape or array.size == self.size == 1 else None
        if isinstance(values, tuple | list):
            is_alike = len(values) == len(self.parts)
            values = dict(zip(self.parts, values, strict=True)) if is_alike else {}
        if not (isinstance(values, Mapping) and values.keys() == self.parts.keys()):
            return None
        found = [part.leaves(values[key], name) for key, part in self.parts.items()]
        return [leaf for each in found for leaf in each or []] if all(found) else None

    def restore(self, flat: Array) -> Any:
        """New parameters from a flat array; with a leading axis, one for each of its rows."""
        if self.parts is not None:
            ends = np.cumsum([part.size for part in self.parts.values()])[:-1]
            pairs = zip(self.parts.items(), np.split(flat, ends, axis=-1), strict=True)
            return self._assembled({key: part.restore(values) for (key, part), values in pairs})
        array = flat.reshape(flat.shape[:-1] + self.shape).copy()
        if not _is_tensor(self.example):
            return array[()] if flat.ndim == 1 and isinstance(self.example, int | float) else array
        like = self.example if self.example.is_floating_point() else self.example.double()
        return like.new_tensor(array, requires_grad=like.requires_grad and flat.ndim == 1)

    def _assembled(self, parts: dict[Any, Any]) -> Any:
        if isinstance(self.example, Mapping):
            return parts
        return getattr(type(self.example), "_make", type(self.example))(parts.values())


def flatten(params: Any, name: str) -> tuple[Layout, Array]:
    """The layout, and the numbers: in float32 if any of them were, and otherwise in float64."""
    layout = Layout.of(params, name)
    if not layout.size:
        raise InputError("api.empty_point", name=name)
    leaves = layout.leaves(params, name) or []
    return layout, joined(leaves).astype(np.float32 if precision_of(leaves) > EPS else np.float64)


def joined(leaves: list[Array]) -> Array:
    if len(leaves) == 1:
        return leaves[0].astype(np.float64).ravel()
    return np.concatenate([leaf.ravel() for leaf in leaves], dtype=np.float64)


def numbers(values: Any, name: str) -> Array:
    if _is_tensor(values):
        values = values.detach().cpu()
    elif isinstance(values, tuple | list) and any(map(_is_tensor, values)):
        values = [numbers(each, name) for each in values]
    return real_array(values, name)


def scalar(value: Any, name: str) -> Array:
    if (array := numbers(value, name)).size != 1:
        raise InputError("api.value_shape", shape=array.shape)
    return array


def precision_of(arrays: list[Array]) -> float:
    """The relative rounding error of the coarsest of these."""
    return max([EPS, *(float(np.finfo(a.dtype).eps) for a in arrays if a.dtype.kind == "f")])


def _is_tensor(value: object) -> bool:
    return hasattr(value, "new_tensor")


def _is_regular(values: tuple[Any, ...] | list[Any]) -> bool:
    """Whether NumPy takes them as one array, which unpacks into the same parts."""
    if hasattr(values, "_fields") or any(isinstance(v, Mapping) or _is_tensor(v) for v in values):
        return False
    try:
        return np.asarray(values).dtype != object
    except (ValueError, RuntimeError):
        return False
