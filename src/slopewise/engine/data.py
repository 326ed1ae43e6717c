"""The rows of a fit, checked."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from slopewise.engine.arrays import Array, Indices, checked_weights, real_array
from slopewise.engine.chunks import Chunks, InMemory
from slopewise.errors import InputError

SMALLEST = 1e-145  # The squares of smaller numbers lose digits to underflow.
WIDEST_RATIO = 1e120  # Curvatures go as the squares of ratios between sizes.
COPIED = 250_000  # Up to this many numbers, a copy of the caller's features costs next to nothing.


@dataclass(frozen=True, eq=False)
class Data:
    """Features in the caller's own dtype and any layout, float64 targets, and weights of mean 1."""

    X: Array
    y: Array
    weights: Array | None
    names: tuple[str, ...]
    #: Which of the caller's rows these are, if some were left out for having no weight.
    kept: Indices | None = None
    #: The total of the caller's weights.
    total_weight: float | None = None
    #: The number of rows before these, if they are a chunk of a larger table.
    start: int = 0
    #: Diagnosis may read the rows long after the fit. This shows if the caller has changed them.
    _fingerprint: bytes = field(init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_fingerprint", _sample(self.X))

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
        X, y = X.copy("F") if X.size <= COPIED else X, np.array(y, np.float64)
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
        if _sample(self.X) != self._fingerprint:
            raise InputError("engine.rows_changed")
        return InMemory(self)

    @property
    def in_memory(self) -> "Data":
        return self

    def take(self, rows: Indices) -> list[Array]:
        return [self.X[rows], self.y[rows]]

    def only(self, columns: list[int]) -> "Data":
        return replace(self, X=self.X[:, columns], names=tuple(self.names[i] for i in columns))

    def sizes(self) -> Array:
        """The largest magnitude in each column of [X, y]."""
        sizes = np.abs(np.column_stack([self.X, self.y])).max(axis=0)
        if not sizes.max() < 1 / SMALLEST:
            raise self.fault()
        return np.asarray(sizes)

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


def check_sizes(names: list[str], sizes: Array, others: dict[str, float]) -> None:
    """Refuse columns, and other terms of the loss, that float64 cannot hold together."""
    names, terms = [*names, *others], [*sizes.tolist(), *others.values()]
    large, small = max(terms), min(filter(None, terms), default=1.0)
    if small < SMALLEST:
        for column in np.flatnonzero((sizes > 0) & (sizes < SMALLEST)):
            raise InputError("engine.out_of_range", column=names[column])
    if large / WIDEST_RATIO > small:
        where = {"large": names[terms.index(large)], "small": names[terms.index(small)]}
        raise InputError("engine.sizes_apart", **where, ratio=WIDEST_RATIO)


def _sample(X: Array) -> bytes:
    return X[:: 1 + len(X) // 32, :1000].tobytes()


def as_columns(features: ArrayLike) -> Array:
    X = real_array(features, "X")
    if X.ndim not in (1, 2):
        raise InputError("engine.not_a_matrix", shape=X.shape)
    return X[:, None] if X.ndim == 1 else X


def default_names(columns: int) -> tuple[str, ...]:
    return ("x",) if columns == 1 else tuple(f"x{index}" for index in range(columns))
