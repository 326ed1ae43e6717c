"""From the data that a user passes, in any of its forms, to the engine's rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, TypedDict

import numpy as np

from slopewise.api.classes import class_codes
from slopewise.engine.arrays import Array, are_numbers, real_array
from slopewise.engine.chunked_data import ChunkedData
from slopewise.engine.data import Data
from slopewise.engine.diagnosis.finding import Finding
from slopewise.engine.losses import Loss
from slopewise.errors import InputError

if TYPE_CHECKING:
    from slopewise.engine.inference.sketch import Sketch
    from slopewise.tables import Dataset, Encoding, Note, Place, TableSource

Names = str | Sequence[str] | None


class Reading(TypedDict, total=False):
    """Options that settle how an ambiguous table is read."""

    sep: str | None
    decimal: str | None
    header: bool | None
    encoding: str | None
    sheet: str | None
    missing: Names
    categories: Names


@dataclass(frozen=True, eq=False)
class Source:
    """The rows of a fit, and what is known of where they came from."""

    data: Data | ChunkedData
    target: str = "y"
    classes: tuple[Any, ...] | None = None  # the labels of 0, 1 and so on
    dataset: "Dataset | None" = None
    #: The names of all the columns that an array passed to `predict` has, dropped ones included.
    inputs: tuple[str, ...] = ()
    #: What the pass over a large file has kept for judging the fit.
    sketch: "Sketch | None" = None

    @classmethod
    def of(cls, dataset: "Dataset") -> "Source":
        data, target = dataset.data, dataset.encoding.target
        return cls(data, target, dataset.classes, dataset, data.names, dataset.sketch)

    @property
    def encoding(self) -> "Encoding | None":
        return self.dataset.encoding if self.dataset else None

    @property
    def notes(self) -> "Sequence[Note]":
        return self.dataset.ledger.notes if self.dataset else ()

    @property
    def findings(self) -> list[Finding]:
        return self.dataset.findings if self.dataset else []

    def describe(self, lang: str) -> list[str]:
        return [note.describe(lang) for note in self.notes]

    def to_dict(self) -> dict[str, Any]:
        if self.dataset:
            return {"target": self.target, **self.dataset.ledger.to_dict()}
        counts = {"rows_used": self.data.rows, "rows_dropped": 0, "rows_skipped": 0}
        return {"target": self.target, **counts, "columns_left_out": [], "notes": []}

    def lines(self, rows: Sequence[int]) -> "list[Place]":
        """Where these rows of the fit, in rising order, are in the table or the array."""
        from slopewise.tables import Place

        if self.dataset:
            return self.dataset.locate(rows)
        kept = getattr(self.data, "kept", None)
        return [Place(int(row if kept is None else kept[row])) for row in rows]

    def like(self, X: Any, reading: Reading) -> "Source":
        """Another table, with the features, target and weights that this one has."""
        from slopewise.api.tabular import read_alike

        if not self.dataset:
            raise InputError("tables.test_of_arrays")
        source = Source.of(read_alike(self.dataset, X, reading, listed(reading.get("missing"))))
        return source.without([name for name in self.inputs if name not in self.data.names])

    def with_derived(self, name: str, kind: Literal["square", "log"]) -> list[str] | None:
        """The `features` that add the square or the logarithm of a table's numeric column."""
        encoding = self.encoding
        used = [feature.column for feature in encoding.features] if encoding else []
        if not encoding or name not in used or (name in encoding.columns and "`" in name):
            return None
        quoted = f"`{name}`" if name in encoding.columns else f"({name})"
        text = name if name.isidentifier() else quoted
        derived = f"{text}^2" if kind == "square" else f"log({text})"
        return None if derived in used or name not in encoding.names else [*used, derived]

    def without(self, dropped: list[str]) -> "Source":
        names = self.data.names
        for name in set(dropped) - set(names):
            raise InputError("engine.unknown_name", name="drop", value=name, known=list(names))
        if not dropped:
            return self
        kept = [index for index, name in enumerate(names) if name not in dropped]
        sketch = self.sketch.only(kept) if self.sketch else None
        return replace(self, data=self.data.only(kept), sketch=sketch)


def is_table(value: object) -> bool:
    return isinstance(value, str | bytes | PathLike | dict) or any(
        hasattr(value, name) for name in ("columns", "names")
    )


def is_dask(value: object) -> bool:
    return hasattr(value, "__dask_graph__") and hasattr(value, "to_delayed")


def open_table(X: Any, reading: Reading) -> "TableSource":
    """A table whose `names` can be looked at before it is passed to `gather`."""
    from slopewise.api.tabular import opened

    return opened(X, reading)


def gather(
    X: Any,
    y: Any,
    target: str | None,
    features: Names,
    drop: Names,
    weights: Any,
    loss: Loss,
    reading: Reading,
    *,
    classes: Literal["any", "if_text"] | None = None,
    numeric: bool = False,
    seed: int = 0,
) -> Source:
    """`classes` makes the target's labels 0, 1, 2…; `numeric` takes the features as numbers."""
    for unknown in reading.keys() - Reading.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {unknown!r}")
    if isinstance(y, str) and target is None:
        y, target = None, y
    if y is not None and target is not None:
        raise InputError("api.two_targets")
    dropped, wanted = listed(drop) or [], classes or ("two" if loss.classifies else "none")
    keep = numeric or not loss.quadratic  # Squared error needs the rows only once.
    if is_table(X):
        from slopewise.api.tabular import read_data
        from slopewise.tables import ColumnOptions

        labels, missing = listed(reading.get("categories")) or (), listed(reading.get("missing"))
        options = ColumnOptions(target, listed(features), dropped, None, labels, missing)
        options = options._replace(classes=wanted, numeric=numeric)
        dataset, categories = read_data(X, y, weights, options, reading, keep, seed)
        return Source.of(dataset).without(categories)
    if y is None:
        raise InputError("api.no_targets")
    if features is not None:
        raise InputError("api.features_of_array")
    for name in filter(reading.get, ["missing", "categories"]):
        raise InputError("tables.option_of_table", option=name)
    if wanted == "if_text":
        wanted = "none" if are_numbers(y) else "any"
    data: Data | ChunkedData
    if is_dask(X):
        from slopewise.api.partitioned import read_arrays

        data, found = read_arrays(X, y, weights, wanted, keep)
    else:
        y, found = (y, None) if wanted == "none" else class_codes(y, wanted == "two")
        data = Data.of(X, y, weights)
    return Source(data, classes=found, inputs=data.names).without(dropped)


def starting_point(start: Any, features: int, intercept: bool) -> Array:
    if start is None:
        return np.zeros(features + 1)
    params = real_array(start, "start").astype(np.float64)
    if not intercept and params.shape == (features,):
        params = np.append(params, 0.0)
    if params.shape != (features + 1,) or not (intercept or params[-1] == 0):
        raise InputError("api.start_shape", size=features + intercept, shape=np.shape(start))
    if not np.isfinite(params).all():
        raise InputError("engine.start_not_finite")
    return params


def listed(names: Any) -> list[str] | None:
    return None if names is None else [*map(str, [names] if np.isscalar(names) else names)]
