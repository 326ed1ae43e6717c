"""What can be said of a linear model's optimum. Each part is computed on first use."""

from dataclasses import dataclass
from functools import partial, reduce
from operator import add

import numpy as np

from slopewise.caching import cached
from slopewise.engine.arrays import EPS, Array
from slopewise.engine.chunked_data import ChunkedData
from slopewise.engine.data import Data
from slopewise.engine.inference.estimator import Estimator
from slopewise.engine.inference.reasons import Reason
from slopewise.engine.inference.sample import Sample
from slopewise.engine.inference.scoring import Scores, Tally
from slopewise.engine.inference.sketch import FoldSummaries, Sketch, fold_summaries, ranges_of
from slopewise.engine.inference.uncertainty import Uncertainty, uncertainty_of
from slopewise.engine.inference.validation import CrossValidation, tally_of, tally_of_summary
from slopewise.engine.least_squares.summary import Summary, summarize
from slopewise.engine.models.linear import LinearProblem
from slopewise.errors import InputError


@dataclass(frozen=True)
class HeldOut:
    """How a model does on rows that it has not seen, and how the best constant does on them."""

    model: Tally
    constant: Tally
    scores: Scores
    rows: int


class Assessment:
    #: Whether a row has one residual, in which to look for outliers and curves.
    has_residuals = True

    def __init__(self, problem: LinearProblem, seed: int, sketch: Sketch | None = None) -> None:
        """`sketch` is what the pass over a large file has kept."""
        self.problem, self.data, self.seed, self._kept = problem, problem.data, seed, sketch
        settings = problem.loss, problem.fit_intercept, problem.l2, problem.standard_penalty
        self.estimator = Estimator(*settings)

    @cached
    def uncertainty(self) -> Uncertainty | Reason:
        problem = self.problem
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

    @property
    def fold_summaries(self) -> FoldSummaries:
        data = self.data
        return fold_summaries(data, self.seed) if isinstance(data, Data) else self._sketch.folds

    @cached
    def validation(self) -> CrossValidation:
        return CrossValidation(self.data, self.seed, self.fold_summaries)

    @cached
    def cross_validated(self) -> HeldOut | Reason:
        if self.has_changed:
            return Reason.CHANGED
        validation, loss = self.validation, self.problem.loss
        if obstacle := validation.obstacle(loss):
            return obstacle
        model = validation.tally(self.estimator, self.problem.optimum.params)
        return self._held_out(model, self.baseline, self.problem.summary, self.data.rows)

    @cached
    def training(self) -> Tally:
        return self.tally(self.problem.optimum.params, self.data, self.problem.summary)

    @cached
    def baseline(self) -> Tally:
        """The best constant's, on the fitted rows."""
        return self.tally(self.constant, self.data, self.problem.summary)

    @cached
    def best_penalty(self) -> tuple[float, Tally]:
        typical = self.problem.typical
        return self.validation.best_penalty(self.estimator, 2 * typical.loss / typical.residual**2)

    def tested(self, params: Array, test: Data | ChunkedData) -> HeldOut:
        summary = summarize(test) if isinstance(test, Data) else test.summary
        model, constant = (self.tally(each, test, summary) for each in (params, self.constant))
        return self._held_out(model, constant, summary, test.rows)

    def tally(self, params: Array, data: Data | ChunkedData, summary: Summary) -> Tally:
        loss = self.problem.loss
        if loss.quadratic:
            return tally_of_summary(loss, summary, params)
        return data.chunks.reduce(partial(tally_of, loss, params), Tally.__add__)

    @cached
    def constant(self) -> Array:
        """The best model that ignores the features."""
        loss, mean = self.problem.loss, float(self.problem.summary.mean[-1])
        if loss.classifies:
            mean = float(np.log(mean / (1 - mean)))
        elif not loss.quadratic:
            mean = Estimator(loss, True).fit(self.sample.data(self.data.names).only([]))[-1]
        return np.append(np.zeros(len(self.data.names)), mean)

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

    def _held_out(self, model: Tally, constant: Tally, summary: Summary, rows: int) -> HeldOut:
        spread = float(np.linalg.norm(summary.root[:, -1]))
        spread = spread if spread > 2 * EPS * abs(summary.mean[-1]) else 0.0
        return HeldOut(model, constant, model.scores(self.problem.loss.classifies, spread), rows)
