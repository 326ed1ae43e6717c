"""The losses in a training log, such as Keras and Lightning write."""

import re

import numpy as np

from slopewise.api.diagnosing import Diagnosis
from slopewise.engine.diagnosis.history import History, Series
from slopewise.errors import InputError
from slopewise.tables import ReadOptions, Table, read_table
from slopewise.tables.options import Hints

LOSS = re.compile(r"loss|cost|потер|损失", re.IGNORECASE)
HELD_OUT = re.compile(r"(?<![a-z])(val|eval|test|dev)|вал|тест|验证|测试", re.IGNORECASE)
#: The words of a loss's name that do not make it one part of a larger loss.
PLAIN = re.compile(r"loss|cost|train(ing)?|val(id(ation)?)?|eval|test|total|step|epoch|[\W_]", re.I)
COUNTERS = {"epoch": ("epoch", "epochs"), "step": ("step", "global_step", "iteration", "iter")}


def diagnose_log(file: str, column: str | None = None, validation: str | None = None) -> Diagnosis:
    # A log has many gaps, and none of its rows is a total or a remark.
    table = read_table(file, ReadOptions(hints=Hints(needed=("loss",))))
    losses = [i for i, name in enumerate(table.names) if LOSS.search(name)]
    held_out = [i for i in losses if HELD_OUT.search(table.names[i])]
    training = [i for i in losses if i not in held_out]
    if not losses and len(table.names) == 1 and table.header.is_absent:  # Bare numbers.
        training = [0]
    first = table.header.require(column) if column else _best(table, training or held_out)
    if first is None:
        raise InputError(
            "history.no_loss_column", path=file, columns=table.names, option="--column"
        )
    second = (
        table.header.require(validation) if validation else _best(table, set(held_out) - {first})
    )
    chosen = [first] if second is None else [first, second]
    unit, times = _times(table, _is_logged(table, chosen[-1]))
    series = [
        Series(times[is_logged], table.columns[each].numbers[is_logged])
        for each in chosen
        if (is_logged := _is_logged(table, each)).any()
    ]
    if _is_logged(table, first).sum() < 2:
        raise InputError("history.few_losses", column=table.names[first])
    names = [table.names[each] for each in chosen[: len(series)]]
    return Diagnosis(History(series[0], next(iter(series[1:]), None)), unit, names)


def _is_logged(table: Table, column: int) -> np.ndarray:
    """An empty cell is a row about something else, but a cell that says `nan` is a loss."""
    cells = table.columns[column]
    says_nan = cells.words.where(lambda word: "nan" in word.lower()) if cells.words else False
    return ~np.isnan(cells.numbers) | says_nan


def _best(table: Table, columns: list[int] | set[int]) -> int | None:
    """A whole loss before one of its parts, and then the one that was logged most often."""

    def rank(column: int) -> tuple[int, int, int]:
        return len(PLAIN.sub("", table.names[column])), -_is_logged(table, column).sum(), column

    return min(columns, key=rank, default=None)


def _times(table: Table, rows: np.ndarray) -> tuple[str, np.ndarray]:
    """Count in the largest unit that tells these rows apart."""
    names = [name.lower() for name in table.names]
    for unit, known in COUNTERS.items():
        for column in (names.index(name) for name in known if name in names):
            times = table.columns[column].numbers
            if np.isfinite(times[rows]).all() and (np.diff(times[rows]) > 0).all():
                return unit, np.fmax.accumulate(times)
    return "entry", np.cumsum(rows, dtype=float)
