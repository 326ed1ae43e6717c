"""The rows of a fit, checked."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from slopewise.engine.arrays import Array, Indices, checked_weights, real_array
from slopewise.engine.chunks import Chunks, InMemory
from slopewise.errors import InputError


@dataclass(frozen=True, eq=False)
class Data:
    """Features in the caller's own dtype and layout, float64 targets, and weights of mean 1."""

    X: Array
    y: Array
    weights: Array | None
    names: tuple[str, ...]
    #: Which of the caller's rows these are, if some were left out for having no weight.
    kept: Indices | None = None
    #: The total of the caller's weights.
    total_weight: float | None = None
    #: The number of rows before these, if they are a piece of a larger table.
    start: int = 0

    @classmethod
    def of(
        cls,
        features: ArrayLike,
        targets: ArrayLike,
        weights: ArrayLike | None = None,
        names: Sequence[str] | None = None,
    ) -> "Data":
        X, y = as_columns(features), real_array(targets, "y")
        y = y[:, 0] if y.ndim == 2 and y.shape[1] == 1 else y
        if y.shape != X.shape[:1]:
            raise InputError("engine.rows_differ", X=np.shape(features), y=np.shape(targets))
        if not len(y):
            raise InputError("engine.no_rows")
        labels = default_names(X.shape[1]) if names is None else tuple(names)
        y = np.array(y, np.float64)
        if weights is None:
            return cls(X, y, None, labels)
        w, total = checked_weights(weights, y.shape)
        kept = None if w.all() else np.flatnonzero(w)
        if kept is not None:
            X, y, w = X[kept], y[kept], w[kept]
        return cls(X, y, w.astype(np.float64) / total * len(y), labels, kept, total)

    @classmethod
    def chunk(
        cls, X: Array, y: Array, weights: Array | None, names: Sequence[str]
    ) -> "Data | None":
        """Part of a table, which unlike the whole may have no row that counts."""
        is_void = len(X) == len(y) and not (len(y) if weights is None else np.any(weights))
        return None if is_void else cls.of(X, y, weights, names)

    @property
    def rows(self) -> int:
        return len(self.y)

    @property
    def size(self) -> int:
        return self.X.size

    @property
    def mass(self) -> float:
        return self.total_weight or self.rows

    @property
    def chunks(self) -> "Chunks[Data]":
        return InMemory(self)

    @property
    def in_memory(self) -> "Data":
        return self

    def take(self, rows: Indices) -> list[Array]:
        return [self.X[rows], self.y[rows]]

    def only(self, columns: list[int]) -> "Data":
        return replace(self, X=self.X[:, columns], names=tuple(self.names[i] for i in columns))

    def fault(self) -> InputError:
        """Say why sums over the rows were not finite. Searching is slow, so it waits till now."""
        for names, values in ((self.names, self.X), (("y",), self.y[:, None])):
            for row, column in np.argwhere(~np.isfinite(values))[:1]:
                return InputError(
                    "engine.not_finite",
                    value=str(values[row, column]).replace("nan", "NaN"),
                    row=int(row if self.kept is None else self.kept[row]),
                    column=names[column],
                )
        sizes = np.append(np.abs(self.X).max(axis=0), np.abs(self.y).max())
        return InputError("engine.out_of_range", column=(*self.names, "y")[int(sizes.argmax())])


def as_columns(features: ArrayLike) -> Array:
    X = real_array(features, "X")
    if X.ndim not in (1, 2):
        raise InputError("engine.not_a_matrix", shape=X.shape)
    return X[:, None] if X.ndim == 1 else X


def default_names(columns: int) -> tuple[str, ...]:
    return ("x",) if columns == 1 else tuple(f"x{index}" for index in range(columns))
