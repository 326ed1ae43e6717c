"""Findings about the columns, which hold for any run on them."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from slopewise.engine.arrays import Array, Indices
from slopewise.engine.diagnosis.automatic import tidy
from slopewise.engine.diagnosis.finding import Code, Finding
from slopewise.engine.least_squares.geometry import Geometry
from slopewise.engine.models.linear import LinearProblem

#: Standardised columns are collinear if some unit combination of them has less variance than this.
COLLINEAR = 1e-3
HARMLESS = 0.01  # Columns may be dropped if the lowest loss then rises by less than this share.


def of_columns(problem: LinearProblem) -> Iterator[Finding]:
    geometry = problem.geometry
    if separation := problem.separation:
        columns = names(problem, separation.columns)
        remedy = {"l2": tidy(0.5 / problem.data.rows)}  # What scikit-learn applies by default.
        classes = {"classes": list(separation.classes)} if separation.classes else {}
        topic = "softmax" if classes else "findings"
        if separation.is_rare_category:
            cause = "reference" if separation.includes_reference else "rare"
            yield Finding(Code.RARE_CATEGORY, cause, columns, {"rows": separation.rows}, {}, topic)
        else:
            yield Finding(Code.SEPARABLE, "separable", columns, classes, remedy, topic)
    # A penalty makes the optimum unique and steady, unless it is lost in rounding.
    if not problem.l2 or (geometry.whitener.has_null_space and not geometry.is_projected):
        yield from _collinear(problem)
    constant = geometry.spread == 0
    if constant.any():
        columns, values = names(problem, constant), problem.summary.mean[:-1][constant].tolist()
        drop = {"drop": columns}
        yield Finding(Code.CONSTANT_COLUMN, "constant", columns, {"values": values}, drop)


def names(problem: LinearProblem, which: Indices | list[int]) -> list[str]:
    return [problem.data.names[index] for index in np.arange(len(problem.data.names))[which]]


def _collinear(problem: LinearProblem) -> Iterator[Finding]:
    geometry = problem.geometry
    if geometry.variances_exceed(COLLINEAR):
        return
    singular_values, axes = geometry.axes
    varies, is_weak = geometry.spread > 0, singular_values**2 < COLLINEAR
    if len(axes) == varies.sum() and not is_weak.any():
        return
    exact = varies & (np.einsum("ij,ij->j", axes, axes) < 1 - 1e-9)
    weak = (axes[is_weak] ** 2).sum(axis=0)
    involved = np.flatnonzero(exact | (weak > 0.02 * weak.max()))
    if not exact.any() and _are_categories(geometry, involved):
        return
    columns = names(problem, involved)
    rows, parameters = problem.data.rows, int(varies.sum() + geometry.fit_intercept)
    if parameters > rows:
        l2 = tidy(0.01 * float(np.median(geometry.spread[varies])) ** 2)
        numbers: dict[str, Any] = {"rows": rows, "size": parameters}
        yield Finding(Code.COLLINEAR, "wide", columns, numbers, {"l2": l2})
        return

    standardised = axes * singular_values[:, None]
    drop = _redundant(standardised, np.flatnonzero(varies), COLLINEAR)
    best, without = problem.optimum.loss, _lowest_loss_without(problem, drop)
    is_harmless = without <= best * (1 + HARMLESS) + problem.tolerance
    if exact.any():
        # With all axes of length 1, only columns that the others determine exactly count.
        drop = drop if is_harmless else _redundant(axes, np.flatnonzero(varies), 1e-9)
        yield Finding(Code.COLLINEAR, "exact", columns, {}, {"drop": names(problem, drop)})
        return
    numbers = {"inflation": float(np.linalg.norm(axes.T / singular_values, axis=1).max())}
    if power := _power(problem, involved):
        yield Finding(Code.COLLINEAR, "powers", columns, numbers | power, {})
    elif is_harmless:
        yield Finding(Code.COLLINEAR, "near", columns, numbers, {"drop": names(problem, drop)})
    else:
        numbers |= {"needed_columns": names(problem, drop), "loss": best, "loss_without": without}
        yield Finding(Code.COLLINEAR, "needed", columns, numbers, {})


def _redundant(standardised: Array, columns: Indices, variance: float) -> list[int]:
    """Columns without which no combination has less variance. Later ones are given up first."""
    variances, axes = np.linalg.eigh(standardised[:, columns].T @ standardised[:, columns])
    weak, dropped = axes[:, variances < variance], []
    for _ in range(weak.shape[1]):
        share = (weak**2).sum(axis=1)
        dropped.append(last := np.flatnonzero(share >= share.max() / 4)[-1])
        weak = weak - np.outer(weak @ weak[last], weak[last]) / share[last]
    rest = _redundant(standardised, np.delete(columns, dropped), variance) if dropped else []
    return sorted([*columns[dropped].tolist(), *rest])


def _lowest_loss_without(problem: LinearProblem, drop: list[int]) -> float:
    kept = np.delete(np.arange(len(problem.data.names)), drop).tolist()
    return problem.on(problem.data.only(kept)).optimum.loss


def _are_categories(geometry: Geometry, columns: Indices) -> bool:
    """Whether these are 0 or 1, and never 1 together. If the category without a column is rare,
    they nearly add up to 1, which is no fault of theirs."""
    root, centre = geometry.root[:, columns], geometry.centre[columns]
    return bool(np.allclose(root.T @ root + np.outer(centre, centre), np.diag(centre), 0, 1e-9))


def _power(problem: LinearProblem, involved: Indices) -> dict[str, Any] | None:
    """A column far from zero whose square is another, if centring it would change no prediction."""
    centre, spread = problem.geometry.centre[involved], problem.geometry.spread[involved]
    if not problem.fit_intercept or problem.l2:
        return None
    for base in np.flatnonzero(np.abs(centre) > spread):
        is_square = np.isclose(centre, centre[base] ** 2 + spread[base] ** 2, 1e-9, 0)
        is_square &= np.isclose(spread, 2 * abs(centre[base]) * spread[base], 0.2, 0)
        if np.delete(is_square, base).any():
            rounded = round(float(centre[base]), -math.floor(math.log10(spread[base])))
            return {"base": problem.data.names[involved[base]], "centre": rounded}
    return None
