"""How far a fitted formula can be trusted, from its linear approximation and from refits."""

import math
from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np

from slopewise.engine.arrays import Array
from slopewise.engine.chunked_data import ChunkedData
from slopewise.engine.data import Data
from slopewise.engine.diagnosis.finding import Code, Finding
from slopewise.engine.inference.assessment import Assessment
from slopewise.engine.inference.folds import FEWEST_ROWS, FOLDS, fold_of
from slopewise.engine.inference.reasons import Reason
from slopewise.engine.inference.scoring import HeldOut, Scores, Tally
from slopewise.engine.inference.uncertainty import Uncertainty, uncertainty_of
from slopewise.engine.least_squares.summary import summarize
from slopewise.engine.losses import Logistic
from slopewise.engine.models.linear import LinearProblem
from slopewise.engine.nonlinear.gauss_newton import Linearization
from slopewise.engine.nonlinear.levenberg_marquardt import levenberg_marquardt
from slopewise.engine.nonlinear.objective import FormulaObjective


class FormulaAssessment:
    def __init__(self, objective: FormulaObjective, data: Data, params: Array, seed: int) -> None:
        self.objective, self.data, self.params, self.seed = objective, data, params, seed
        #: The model that ignores the features. It knows the target, and is the one to beat.
        self.null = LinearProblem(data.only([]), objective.loss, True, 0.0, np.zeros(1))
        self._of_null = Assessment(self.null, seed)

    @np.errstate(all="ignore")
    def uncertainty(self) -> Uncertainty | Reason:
        """That of a linear model whose features are the derivatives."""
        objective, size, mass = self.objective, len(self.params), self.data.mass
        if isinstance(objective.loss, Logistic):  # R holds half the Fisher information of a row.
            root = np.linalg.inv(Linearization(objective, self.params).R) / math.sqrt(2 * mass)
            return Uncertainty(np.zeros(size), np.pad(root, (0, 1)), math.inf)
        *jacobian, predictions = objective.derivatives(self.params, objective.first_order)
        scale = np.abs(jacobian).max(axis=1)
        X, residuals = np.transpose(jacobian) / scale, objective.y - predictions
        data = replace(self.data, X=X, y=residuals, names=objective.names)
        found = uncertainty_of(data, summarize(data), objective.loss, False, np.zeros(size + 1))
        if isinstance(found, Reason):
            return found
        return replace(found, root=found.root / np.append(scale, 1.0)[:, None])

    def scores(self) -> Scores:
        tally = _tally(self.objective, self.params)
        return tally.scores(self.objective.loss.classifies, self.null.target_spread)

    def tested(self, test: FormulaObjective, rows: Data | ChunkedData) -> HeldOut:
        return self._beside_constant(_tally(test, self.params), rows)

    def cross_validated(self) -> HeldOut | Reason:
        """Each fold's fit begins from that of all the rows."""
        if self.data.rows < max(FEWEST_ROWS, 1.5 * len(self.params)):
            return Reason.FEW_ROWS
        folds, on = fold_of(0, self.data.rows, self.seed), self.objective.on
        fits = (levenberg_marquardt(on(folds != k), self.params).points[-1] for k in range(FOLDS))
        tallies = (_tally(on(folds == k), fit) for k, fit in enumerate(fits))
        return self._beside_constant(reduce(add, tallies), self.data)

    def findings(self, held_out: HeldOut | Reason) -> list[Finding]:
        """One fold with a pole can sink a formula that fits its rows well, which is then spared."""
        if isinstance(held_out, Reason) or not self.null.target_spread:
            return []
        model, constant = held_out.model.mean_loss, held_out.constant.mean_loss
        own = _tally(self.objective, self.params).mean_loss
        if model < constant or own < self._of_null.baseline.mean_loss / 2:
            return []
        numbers = {"model": model, "constant": constant}
        return [Finding(Code.NO_BETTER_THAN_CONSTANT, "worse", [], numbers, {}, "curves")]

    def _beside_constant(self, model: Tally, rows: Data | ChunkedData) -> HeldOut:
        return replace(self._of_null.tested(self._of_null.constant, rows.only([])), model=model)


def _tally(objective: FormulaObjective, params: Array) -> Tally:
    return Tally.of(objective.loss, objective.predictions(params), objective.y, objective.weights)
