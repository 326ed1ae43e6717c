"""Columns that an expression makes from others, such as `tv*radio` or `log(price)`."""

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from slopewise.errors import InputError
from slopewise.tables.infer.columns import Numbers, as_numbers
from slopewise.tables.names import Header
from slopewise.tables.table import Column, Table, within

if TYPE_CHECKING:
    from slopewise.formula import Expression


def expressions_in(names: Iterable[str], header: Header) -> dict[str, "Expression"]:
    """Those of the names that are not columns, but can be computed from columns."""
    found = {}
    for name in names:
        if header.find(name) is None and re.search(r"[-+*/^(`×]", name):
            from slopewise.formula import parse  # Few tables need it.

            try:
                found[name] = parse(name, header.names)
            except InputError:
                if not header.nearest(name, cutoff=0.85):
                    raise
            # A misspelt name such as `price (USD)` is told as one.
            for each in (name in found and found[name].names) or [name]:
                header.require(each)
    return found


def with_derived(
    derived: dict[str, "Expression"], missing: Sequence[str] | None, table: Table
) -> Table:
    """The table with these columns added. The user's marks of a gap must be applied first."""
    table = table.with_missing(missing)
    for name, expression in derived.items():
        values, _, fault = derive(expression, table)
        inputs = tuple(map(table.header.require, expression.names))
        table = table.beside(name, Column(values, fault=fault, inputs=inputs))
    return table


def derive(expression: "Expression", table: Table) -> Numbers:
    """Its values, which are missing wherever an input is, and wrong where it is undefined."""
    parts = {name: as_numbers(table, table.header.require(name)) for name in expression.names}
    inputs = {name: part.values for name, part in parts.items()}
    is_gap = np.any([np.isnan(values) for values in inputs.values()], axis=0)
    values = expression(inputs)
    undefined = ~np.isfinite(values) & ~is_gap
    values, faults = np.where(undefined | is_gap, np.nan, values), [p.fault for p in parts.values()]
    try:
        with within(table.part):
            lines, rows = table.lines_of(undefined), {n: v[undefined] for n, v in inputs.items()}
            expression.check(rows, lambda row: int(lines[row]))
    except InputError as error:
        faults.append(error.with_traceback(None))  # which would hold on to the chunk
    wrong = np.any([undefined, *(p.wrong for p in parts.values() if p.wrong is not None)], axis=0)
    return Numbers(values, wrong if wrong.any() else None, next(filter(None, faults), None))
