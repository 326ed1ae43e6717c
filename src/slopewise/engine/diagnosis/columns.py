"""Findings about the columns, which hold for any run on them."""

from collections.abc import Iterator

import numpy as np

from slopewise.engine.arrays import Array, Indices
from slopewise.engine.automatic import tidy
from slopewise.engine.diagnosis.finding import Code, Finding
from slopewise.engine.models.linear import LinearProblem

#: Standardised columns are collinear if some unit combination of them has less variance than this.
COLLINEAR = 1e-3


def of_columns(problem: LinearProblem) -> Iterator[Finding]:
    geometry = problem.geometry
    if problem.escape is not None:
        share = np.abs(problem.escape[:-1]) * geometry.spread
        l2 = tidy(0.5 / len(problem.data.y))  # What scikit-learn applies by default.
        columns = names(problem, share > 0.05 * share.max())
        yield Finding(Code.SEPARABLE, "separable", columns, {}, {"l2": l2})
    # A penalty makes the optimum unique and steady, unless it is lost in rounding.
    if not problem.l2 or (geometry.evened.has_idle_axes and not geometry.partial):
        yield from _collinear(problem)
    constant = geometry.spread == 0
    if constant.any():
        columns, values = names(problem, constant), problem.summary.mean[:-1][constant].tolist()
        yield Finding(
            Code.CONSTANT_COLUMN, "constant", columns, {"values": values}, {"drop": columns}
        )


def names(problem: LinearProblem, which: Indices | list[int]) -> list[str]:
    return [problem.data.names[index] for index in np.arange(len(problem.data.names))[which]]


def _collinear(problem: LinearProblem) -> Iterator[Finding]:
    geometry = problem.geometry
    lengths, directions = geometry.axes
    varies, is_weak = geometry.spread > 0, lengths**2 < COLLINEAR
    if len(lengths) == varies.sum() and not is_weak.any():
        return
    exact = varies & (np.einsum("ij,ij->j", directions, directions) < 1 - 1e-9)
    weak = (directions[is_weak] ** 2).sum(axis=0)
    columns = names(problem, exact | (weak > 0.02 * weak.max()))
    rows, parameters = len(problem.data.y), int(varies.sum() + geometry.unit)
    if parameters > rows:
        l2 = tidy(0.01 * float(np.median(geometry.spread[varies])) ** 2)
        yield Finding(
            Code.COLLINEAR, "wide", columns, {"rows": rows, "size": parameters}, {"l2": l2}
        )
        return
    drop = names(problem, _redundant(directions * lengths[:, None], np.flatnonzero(varies)))
    if exact.any():
        yield Finding(Code.COLLINEAR, "exact", columns, {}, {"drop": drop})
    else:
        numbers = {"inflation": float(np.linalg.norm(directions.T / lengths, axis=1).max())}
        yield Finding(Code.COLLINEAR, "near", columns, numbers, {"drop": drop})


def _redundant(standardised: Array, columns: Indices) -> list[int]:
    """Columns without which no others are collinear. Later ones are given up first."""
    variances, axes = np.linalg.eigh(standardised[:, columns].T @ standardised[:, columns])
    weak, dropped = axes[:, variances < COLLINEAR], []
    for _ in range(weak.shape[1]):
        share = (weak**2).sum(axis=1)
        dropped.append(last := np.flatnonzero(share >= share.max() / 4)[-1])
        weak = weak - np.outer(weak @ weak[last], weak[last]) / share[last]
    rest = _redundant(standardised, np.delete(columns, dropped)) if dropped else []
    return sorted([*columns[dropped].tolist(), *rest])
