"""Held-out error and the choice of a penalty, for a model with a score for each class."""

from dataclasses import dataclass
from functools import partial
from operator import add

import numpy as np

from slopewise.caching import cached
from slopewise.engine.arrays import Array, Indices
from slopewise.engine.chunked_data import ChunkedData
from slopewise.engine.data import Data
from slopewise.engine.inference.assessment import Assessment
from slopewise.engine.inference.estimator import Estimator
from slopewise.engine.inference.folds import FOLDS, fold_of
from slopewise.engine.inference.reasons import Reason
from slopewise.engine.inference.scoring import Tally
from slopewise.engine.inference.sketch import Sketch
from slopewise.engine.inference.validation import CrossValidation
from slopewise.engine.least_squares.summary import Summary
from slopewise.engine.losses import Loss
from slopewise.engine.models.softmax import SoftmaxProblem


class SoftmaxAssessment(Assessment):
    problem: SoftmaxProblem
    has_residuals = False

    def __init__(self, problem: SoftmaxProblem, seed: int, sketch: Sketch | None = None) -> None:
        super().__init__(problem, seed, sketch)
        self.estimator = _Estimator(**vars(self.estimator), classes=problem.classes)

    @cached
    def uncertainty(self) -> Reason:
        return Reason.LOSS

    @cached
    def validation(self) -> CrossValidation:
        return _CrossValidation(self.data, self.seed, self.fold_summaries, self.problem.shares)

    def tally(self, params: Array, data: Data | ChunkedData, summary: Summary) -> Tally:
        return data.chunks.reduce(partial(tally_of, params), Tally.__add__)

    @cached
    def constant(self) -> Array:
        params = np.zeros((len(self.problem.classes), len(self.data.names) + 1))
        params[:, -1] = np.log(self.problem.shares + 1e-300)
        return params.ravel()


@dataclass(frozen=True)
class _Estimator(Estimator):
    classes: tuple[str, ...] = ()

    def fit(self, data: Data | ChunkedData, start: Array | None = None) -> Array:
        start = np.zeros(1) if start is None else start
        settings = self.loss, self.intercept, self.l2, start, self.standard
        return SoftmaxProblem(data, *settings, classes=self.classes).best_params


@dataclass(frozen=True, eq=False)
class _CrossValidation(CrossValidation):
    shares: Array

    def obstacle(self, loss: Loss) -> Reason | None:
        def count(chunk: Data) -> Array:
            cells = chunk.y.astype(int) * FOLDS + fold_of(chunk.start, chunk.rows, self.seed)
            return np.bincount(cells, minlength=len(self.shares) * FOLDS).astype(float)

        folds = np.count_nonzero(self.data.chunks.reduce(count, add).reshape(-1, FOLDS), axis=1)
        return super().obstacle(loss) or (Reason.RARE_CLASS if (folds == 1).any() else None)

    def _score(self, loss: Loss, fits: list[Array]) -> Tally:
        return self.data.chunks.reduce(partial(_held_out, fits, self.seed), Tally.__add__)


@np.errstate(all="ignore")
def tally_of(params: Array, chunk: Data, rows: Indices | slice = slice(None)) -> Tally:
    W, labels = params.reshape(-1, chunk.X.shape[1] + 1), chunk.y[rows].astype(np.intp)
    scores = W[:, :-1] @ chunk.X[rows].T + W[:, -1:]
    scores -= scores.max(axis=0)
    costs = np.log(np.exp(scores).sum(axis=0)) - scores[labels, np.arange(len(labels))]
    weights = np.ones(len(labels)) if chunk.weights is None else chunk.weights[rows]
    mistakes = scores.argmax(axis=0) != labels
    return Tally(float(weights.sum()), float(costs @ weights), float(mistakes @ weights))


def _held_out(fits: list[Array], seed: int, chunk: Data) -> Tally:
    folds = fold_of(chunk.start, chunk.rows, seed)
    first, *rest = (tally_of(fit, chunk, folds == fold) for fold, fit in enumerate(fits))
    return sum(rest, first)
