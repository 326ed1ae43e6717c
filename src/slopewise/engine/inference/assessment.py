"""What can be said of a linear model's optimum. Each part is computed on first use."""

from functools import partial, reduce
from operator import add

import numpy as np

from slopewise.caching import cached
from slopewise.engine.arrays import EPS, Array
from slopewise.engine.chunked_data import ChunkedData
from slopewise.engine.data import Data
from slopewise.engine.inference.cross_validation import CrossValidation
from slopewise.engine.inference.reasons import Reason
from slopewise.engine.inference.sample import Sample
from slopewise.engine.inference.scoring import HeldOut, Scores, Tally
from slopewise.engine.inference.sketch import Sketch, fold_summaries, ranges_of
from slopewise.engine.inference.uncertainty import Uncertainty, uncertainty_of
from slopewise.engine.losses import mse
from slopewise.engine.models.linear import LinearProblem
from slopewise.engine.models.softmax import SoftmaxProblem
from slopewise.errors import InputError


class Assessment:
    def __init__(self, problem: LinearProblem, seed: int, sketch: Sketch | None = None) -> None:
        """`sketch` is what the pass over a large file has kept."""
        self.problem, self.data, self.seed, self._kept = problem, problem.data, seed, sketch

    @cached
    def uncertainty(self) -> Uncertainty | Reason:
        problem = self.problem
        if isinstance(problem, SoftmaxProblem):
            return Reason.LOSS
        if problem.l2:
            return Reason.PENALTY
        if not problem.loss.quadratic and self.has_changed:
            return Reason.CHANGED
        if problem.separation:
            return Reason.NO_OPTIMUM
        settings = problem.loss, problem.fit_intercept, problem.optimum.params
        return uncertainty_of(self.data, problem.summary, *settings)

    @cached
    def has_changed(self) -> bool:
        """The caller's array is not copied, so it may have been written to since the fit."""
        if not isinstance(self.data, Data):
            return False
        try:
            now = reduce(add, filter(None, self.validation.summaries))
        except InputError:  # It holds a NaN now.
            return True
        then = self.problem.summary
        spreads = np.linalg.norm(then.root, axis=0)
        # Each column's mean, and its covariance with the target.
        moved = np.abs(now.mean - then.mean) > 1e-6 * spreads + 8 * EPS * np.abs(then.mean)
        change = now.root[:, -1] @ now.root - then.root[:, -1] @ then.root
        return bool((moved | (np.abs(change) > 1e-6 * spreads * spreads[-1])).any())

    @cached
    def validation(self) -> CrossValidation:
        data = self.data
        folds = fold_summaries(data, self.seed) if isinstance(data, Data) else self._sketch.folds
        return CrossValidation(self.problem, self.seed, folds)

    @cached
    def cross_validated(self) -> HeldOut | Reason:
        if self.has_changed:
            return Reason.CHANGED
        if obstacle := self.validation.obstacle:
            return obstacle
        model = self.validation.tally()
        return _held_out(self.problem, model, self.baseline)

    def tested(self, params: Array, test: Data | ChunkedData) -> HeldOut:
        problem = self.problem.on(test)
        return _held_out(problem, _tally(problem, params), _tally(problem, self.constant))

    @np.errstate(all="ignore")
    def scores(self, params: Array) -> Scores:
        """On the fitted rows. Squared error is in their summary, whatever the loss."""
        problem = self.problem
        if problem.loss.classifies:
            return _tally(problem, params).scores(True, 0.0)
        error = problem.summary.squared_error(params)
        return Tally.of_squares(mse, 1.0, error).scores(False, problem.target_spread)

    @cached
    def training(self) -> Tally:
        return _tally(self.problem, self.problem.optimum.params)

    @cached
    def baseline(self) -> Tally:
        """The best constant's, on the fitted rows."""
        return _tally(self.problem, self.constant)

    @cached
    def constant(self) -> Array:
        """The best model that ignores the features."""
        problem = self.problem
        params = np.zeros_like(problem.start).reshape(-1, len(self.data.names) + 1)
        if problem.loss.classifies:
            logits = np.log(problem.shares + 1e-300)
            params[:, -1] = logits if len(params) > 1 else logits[1] - logits[0]
        elif problem.loss.quadratic:
            params[:, -1] = problem.summary.mean[-1]
        else:
            # A sample's constant would lose even to a model of pure noise, given enough rows.
            targets = self.data.only([])
            params[:, -1] = LinearProblem(targets, problem.loss, True, 0.0, np.zeros(1)).best_params
        return params.ravel()

    @cached
    def sample(self) -> Sample:
        return Sample.at_random(self.data) if isinstance(self.data, Data) else self._sketch.sample

    @cached
    def ranges(self) -> Array:
        """The lowest value of each feature, and under it the highest."""
        ranges = ranges_of(self.data) if isinstance(self.data, Data) else self._sketch.ranges
        return ranges[:, :-1]

    @cached
    def median_error(self) -> float | None:
        """The sample's median absolute residual, for a loss that makes light of outliers."""
        loss = self.problem.loss
        if loss.quadratic or loss.classifies or self.has_changed:
            return None
        return float(np.median(np.abs(self.sample.residuals(self.problem.optimum.params))))

    @cached
    def _sketch(self) -> Sketch:
        if self._kept and self._kept.seed == self.seed:
            return self._kept
        return self.data.chunks.reduce(partial(Sketch.of, seed=self.seed), Sketch.__add__)


def _tally(problem: LinearProblem, params: Array) -> Tally:
    if problem.loss.quadratic:
        return Tally.of_summary(problem.loss, params, problem.summary)
    return problem.data.chunks.reduce(partial(Tally.of_rows, problem.loss, params), Tally.__add__)


def _held_out(problem: LinearProblem, model: Tally, constant: Tally) -> HeldOut:
    classifies = problem.loss.classifies
    return HeldOut(model, constant, problem.data.rows, classifies, problem.target_spread)
