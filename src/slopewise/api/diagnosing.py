"""`diagnose`: what the record of any training loop shows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from slopewise.api.parameters import Layout, flatten, numbers
from slopewise.api.result import Result, strict
from slopewise.engine.arrays import Array
from slopewise.engine.diagnosis.history import History, Series
from slopewise.errors import InputError
from slopewise.explain import history as sentences
from slopewise.explain.explanation import Explanation


class Diagnosis(Result):
    def __init__(self, history: History, unit: str = "step", columns: Sequence[str] = ()) -> None:
        self._history, self._unit, self._columns = history, unit, list(columns)
        self.losses = history.losses.values
        self.findings = history.findings()

    def to_dict(self) -> dict[str, Any]:
        findings = [each.to_dict() for each in self.findings]
        ends = {"first": float(self.losses[0]), "last": float(self.losses[-1])}
        return strict({"findings": findings, "columns": self._columns, "unit": self._unit} | ends)

    def _explanation(self, lang: str) -> Explanation:
        return sentences.explain(self._history, self.findings, self._unit, self._columns, lang)


def diagnose(
    losses: Any, path: Any = None, gradients: Any = None, *, validation: Any = None
) -> Diagnosis:
    """Say what went wrong in a loop of your own, from what it recorded at each step.

    Losses alone show the curve's shape. With the parameters (`path`) and the `gradients` of a
    run on the whole data set, the gradient is tested and the rate's limit is measured.
    """
    values = _rows(losses, "losses")
    if values.shape[1] != 1 or len(values) < 2:
        raise InputError("history.not_steps", name="losses")
    given = {"path": path, "gradients": gradients, "validation": validation}
    recorded = {name: _rows(each, name) for name, each in given.items() if each is not None}
    for name, rows in recorded.items():
        if len(rows) != len(values):
            raise InputError("history.unequal", name=name, found=len(rows), expected=len(values))
    sizes = {name: recorded[name].shape[1] for name in ("path", "gradients") if name in recorded}
    if len(set(sizes.values())) > 1:
        raise InputError("history.shapes", **sizes)
    names = []
    if path is not None:
        if (recorded["path"] == recorded["path"][0]).all() and values[0] != values[1]:
            raise InputError("history.not_copied", name="path")
        names = _names(path, recorded["path"].shape[1])
    times = np.arange(len(values), dtype=float)
    held_out = Series(times, recorded["validation"][:, 0]) if "validation" in recorded else None
    steps = recorded.get("path"), recorded.get("gradients")
    return Diagnosis(History(Series(times, values[:, 0]), held_out, *steps, names))


def _names(path: Any, size: int) -> list[str]:
    first = path[0] if isinstance(path, list | tuple) else np.zeros(size)
    return Layout.of(first, "path").names()


def _rows(entries: Any, name: str) -> Array:
    """One row of numbers for each step."""
    try:
        rows = numbers(entries, name)
    except (InputError, RuntimeError):  # Tuples, dicts or tensors that NumPy cannot stack.
        try:
            rows = np.stack([flatten(entry, name)[1] for entry in entries])
        except (TypeError, ValueError):
            raise InputError("history.ragged", name=name) from None
    if rows.ndim == 0 or rows.size == 0:
        raise InputError("history.not_steps", name=name)
    return rows.astype(float).reshape(len(rows), -1)
