"""Which of a formula's parameters the data leave undetermined, and in what way."""

from dataclasses import replace

import numpy as np

from slopewise.engine.arrays import Array, Indices
from slopewise.engine.diagnosis.finding import Code, Finding
from slopewise.engine.nonlinear.gauss_newton import Linearization
from slopewise.engine.nonlinear.levenberg_marquardt import LinearizedSolution, levenberg_marquardt
from slopewise.engine.nonlinear.objective import FormulaObjective

#: Singular values of a Jacobian whose columns have length 1: worth a test, and lost in rounding.
WEAK, NULL = 1e-6, 1e-13
SHARED_TRIALS = 10_000  # The steps that the refits of all the suspects may try together.


@np.errstate(all="ignore")
def undetermined(objective: FormulaObjective, solution: LinearizedSolution) -> Finding | None:
    """They are "unbounded" if larger is never worse, "flat" at this fit, or always "redundant"."""
    point = solution.last
    faded = _faded(objective, point)
    weak = _in_null_space(point.R, WEAK)
    if solution.converged and not (weak | faded).any():
        return None
    names, redundant = np.array(objective.names), _redundant(objective)
    suspects = np.flatnonzero((weak | faded | (not solution.converged)) & ~redundant)
    flat, cause, which = faded | _in_null_space(point.R, NULL), "redundant", names[redundant]
    most = SHARED_TRIALS // max(len(suspects), 10)
    if unbounded := [i for i in suspects.tolist() if _runs_off(objective, point, i, most)]:
        cause, which = "unbounded", names[unbounded]
    elif (flat & ~redundant).any():
        cause, which = "flat", names[flat]
    finding = Finding(Code.UNIDENTIFIABLE, cause, which.tolist(), {}, {}, "curves")
    return finding if len(which) else None


def _in_null_space(jacobian: Array, tolerance: float) -> Indices:
    """Which parameters take part in a change that leaves the predictions as they are."""
    norms = np.hypot.reduce(jacobian, axis=0)
    _, singular, axes = np.linalg.svd(jacobian / np.where(norms > 0, norms, 1), full_matrices=False)
    return np.asarray((axes[singular <= tolerance] ** 2).sum(axis=0) > 1e-8)


def _redundant(objective: FormulaObjective) -> Indices:
    """The parameters that cannot be told apart wherever they are, as in a*b*x."""
    random, size = np.random.default_rng(0), len(objective.names)
    guesser, typical = objective.curve.guesser({}), float(np.abs(objective.y).mean() or 1)
    found, tried = np.ones(size, bool), 0
    for guess in guesser.draw(random, 40, typical).T:
        if (point := Linearization(objective, guess, 1.0)).is_finite:
            found, tried = found & _in_null_space(point.R, NULL), tried + 1
            if not found.any():
                break
    return found & (tried > 0)


def _matters(point: Linearization) -> float:
    """The size of a change in the predictions that the loss would clearly show."""
    return float(np.sqrt(max(abs(point.value), 1e12 * point.noise, 1e-300)))


def _faded(objective: FormulaObjective, point: Linearization) -> Indices:
    """The parameters that have all but stopped acting, as k has where exp(-k*t) is 0.

    By its derivative, such a one could move far with little effect; moved, it acts quite otherwise.
    """
    faded = point.norms == 0
    moves = 1e-4 * _matters(point) / point.norms
    for i in np.flatnonzero(~faded & ~(moves < np.abs(point.params) / 10)):
        moved = point.params.copy()
        moved[i] += moves[i]
        slope, before = objective.derivatives(point.params, ((int(i),), ()))
        error = objective.predictions(moved) - before - moves[i] * slope
        faded[i] = not np.abs(error).max() < 0.5 * moves[i] * np.abs(slope).max()
    return np.asarray(faded)


def _runs_off(objective: FormulaObjective, point: Linearization, index: int, most: int) -> bool:
    """Whether the fit is no worse with this parameter ten times as large, and the rest refitted."""
    start = point.params.copy()
    start[index] *= 10
    value = objective.value(point.params)
    at_corner = 0.0 if objective.loss.curvature else point.rounding
    rounding = 1e-9 * abs(value) + 100 * max(point.noise, at_corner)
    refit = levenberg_marquardt(replace(objective, held=index), start, most)
    if not refit.losses[-1] <= value + rounding:
        return False
    start = point.params.copy()
    start[index] = 0  # Ten times nearly nothing changes nothing either.
    return not objective.value(start) <= value + 1000 * rounding
