"""How far a fitted formula can be trusted, from its linear approximation and from refits."""

import math
from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np

from slopewise.engine.arrays import EPS, Array
from slopewise.engine.data import Data
from slopewise.engine.diagnosis.finding import Code, Finding
from slopewise.engine.inference.folds import FEWEST_ROWS, FOLDS, fold_of
from slopewise.engine.inference.reasons import Reason
from slopewise.engine.inference.scoring import HeldOut, Scores, Tally
from slopewise.engine.inference.uncertainty import Uncertainty, uncertainty_of
from slopewise.engine.least_squares.summary import summarize
from slopewise.engine.losses import Logistic
from slopewise.engine.nonlinear.gauss_newton import Linearization
from slopewise.engine.nonlinear.levenberg_marquardt import levenberg_marquardt
from slopewise.engine.nonlinear.objective import FormulaObjective


@np.errstate(all="ignore")
def uncertainty(objective: FormulaObjective, params: Array, mass: float) -> Uncertainty | Reason:
    """That of a linear model whose features are the derivatives. `mass` is the total weight."""
    size, point = len(params), Linearization(objective, params)
    if isinstance(objective.loss, Logistic):  # R holds half the Fisher information of a row.
        root = np.pad(np.linalg.inv(point.R) / math.sqrt(2 * mass), (0, 1))
        return Uncertainty(np.zeros(size), root, math.inf)
    *jacobian, predictions = objective.derivatives(params, objective.first_order)
    scale = np.abs(jacobian).max(axis=1)
    weights = None if objective.weights is None else objective.weights * (mass / objective.mass)
    data = Data.of(np.transpose(jacobian) / scale, objective.y - predictions, weights)
    found = uncertainty_of(data, summarize(data), objective.loss, False, np.zeros(size + 1))
    if isinstance(found, Reason):
        return found
    return replace(found, root=found.root / np.append(scale, 1.0)[:, None])


def tally(objective: FormulaObjective, params: Array) -> Tally:
    return Tally.of(objective.loss, objective.predictions(params), objective.y, objective.weights)


def target_spread(objective: FormulaObjective) -> float:
    mean = np.average(objective.y, weights=objective.weights)
    spread = math.sqrt(np.average((objective.y - mean) ** 2, weights=objective.weights))
    return spread if spread > 2 * EPS * abs(mean) else 0.0


def scores(objective: FormulaObjective, params: Array) -> Scores:
    return tally(objective, params).scores(objective.loss.classifies, target_spread(objective))


def tested(test: FormulaObjective, params: Array) -> HeldOut:
    return _held_out(test, tally(test, params))


def cross_validated(objective: FormulaObjective, params: Array, seed: int) -> HeldOut | Reason:
    """Each fold's fit begins from that of all the rows."""
    if objective.rows < max(FEWEST_ROWS, 1.5 * len(params)):
        return Reason.FEW_ROWS
    folds = fold_of(0, objective.rows, seed)
    fits = (levenberg_marquardt(objective.on(folds != k), params).points[-1] for k in range(FOLDS))
    tallies = (tally(objective.on(folds == k), fit) for k, fit in enumerate(fits))
    return _held_out(objective, reduce(add, tallies))


def no_better_than_constant(
    objective: FormulaObjective, params: Array, held_out: HeldOut | Reason | None
) -> list[Finding]:
    """One fold with a pole can sink a formula that fits its rows well, which is then spared."""
    if not isinstance(held_out, HeldOut) or not target_spread(objective):
        return []
    own = _held_out(objective, tally(objective, params))
    if held_out.model.loss < held_out.constant.loss or own.model.loss < own.constant.loss / 2:
        return []
    numbers = {"model": held_out.model.mean_loss, "constant": held_out.constant.mean_loss}
    return [Finding(Code.NO_BETTER_THAN_CONSTANT, "worse", [], numbers, {}, "curves")]


def _held_out(objective: FormulaObjective, totals: Tally) -> HeldOut:
    y, mean = objective.y, np.average(objective.y, weights=objective.weights)
    with np.errstate(all="ignore"):
        guess = np.log(mean / (1 - mean)) if objective.loss.classifies else mean
    constant = Tally.of(objective.loss, np.full(len(y), guess), y, objective.weights)
    return HeldOut(totals, constant, len(y), objective.loss.classifies, target_spread(objective))
