"""Fitting a linear model again to other rows: cross-validation, and the penalty that it favours."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial, reduce
from operator import add

import numpy as np

from slopewise.caching import cached
from slopewise.engine.arrays import Array
from slopewise.engine.chunked_data import ChunkedData
from slopewise.engine.data import Data
from slopewise.engine.inference.folds import FEWEST_ROWS, FOLDS, fold_of, subset
from slopewise.engine.inference.reasons import Reason
from slopewise.engine.inference.scoring import Tally
from slopewise.engine.inference.sketch import FoldSummaries
from slopewise.engine.least_squares.geometry import Geometry
from slopewise.engine.least_squares.summary import Summary
from slopewise.engine.losses import Loss
from slopewise.engine.models.linear import LinearProblem
from slopewise.engine.models.softmax import SoftmaxProblem

#: From the strongest to the faintest. They are round, so that the chosen one can be typed back in.
PENALTIES = np.array([float(f"{d}e{e}") for e in range(2, -9, -1) for d in (5, 2, 1)])
PATIENCE = 3  # A search down the penalties ends after this many that are no better.


class CrossValidation:
    """Each row is predicted by the model of the other four folds, and all are scored together."""

    def __init__(self, problem: LinearProblem, seed: int, summaries: FoldSummaries) -> None:
        self.problem, self.seed, self.summaries = problem, seed, summaries
        self.data, self.loss = problem.data, problem.loss

    @cached
    def obstacle(self) -> Reason | None:
        if self.data.rows < FEWEST_ROWS:
            return Reason.FEW_ROWS
        if self.loss.classifies and not all(rest.root[:, -1].any() for rest, _ in self._splits):
            return Reason.RARE_CLASS
        if isinstance(self.problem, SoftmaxProblem):  # Its summaries do not show each class.
            count = partial(_class_counts, len(self.problem.classes), self.seed)
            if (np.count_nonzero(self.data.chunks.reduce(count, add), axis=1) == 1).any():
                return Reason.RARE_CLASS
        return None

    def tally(self) -> Tally:
        if not self.loss.quadratic:
            start = self.problem.best_params
            return self._score([self.problem.refit(self._training(k), start) for k in range(FOLDS)])
        tallies = [
            Tally.of_summary(self.loss, self.problem.geometry_of(rest).least_squares, fold)
            for rest, fold in self._splits
        ]
        return reduce(add, tallies)

    @cached
    def best_penalty(self) -> tuple[float, Tally]:
        """The standard penalty with the lowest held-out loss; of equals, the strongest."""
        # A useful penalty is proportional to the loss's typical curvature.
        typical = self.problem.typical
        scale = 10.0 ** np.round(np.log10(typical.loss / typical.residual**2))
        penalties = [float(f"{each:.1g}") for each in PENALTIES * scale]
        path = self._ridge_path if self.loss.quadratic else self._warm_path
        return min(path(penalties), key=lambda pair: pair[1].loss)

    def _ridge_path(self, penalties: list[float]) -> Iterator[tuple[float, Tally]]:
        """One decomposition of each fold gives its fits at all the penalties, and at none."""
        penalties = [*penalties, 0.0]
        ridges, errors = 2 * np.array(penalties) / self.problem.curvature, np.zeros(len(penalties))
        for rest, fold in self._splits:
            geometry = Geometry(rest, self.problem.fit_intercept, 0.0, principal=True)
            whitening, squares = geometry.whitening, geometry.axes[0] ** 2
            points = np.tile(whitening.point(geometry.least_squares), (len(penalties), 1))
            points[:, :-1] *= squares / (squares + ridges[:, None])
            errors += fold.mass * fold.squared_errors(whitening.params(points))
        mass = sum(fold.mass for _, fold in self._splits)
        for l2, error in zip(penalties, errors.tolist(), strict=True):
            yield l2, Tally.of_squares(self.loss, mass, error)

    def _warm_path(self, penalties: list[float]) -> Iterator[tuple[float, Tally]]:
        """Each fit starts from the last one, and every other penalty is tried."""
        fits, losses = [np.zeros_like(self.problem.start)] * FOLDS, []
        for l2 in penalties[2::2]:
            problem = replace(self.problem, l2=l2, standard_penalty=True)
            fits = [problem.on(self._training(k), fit).best_params for k, fit in enumerate(fits)]
            losses.append((tally := self._score(fits)).loss)
            yield l2, tally
            recent, earlier = losses[-PATIENCE:], losses[:-PATIENCE]
            if len(earlier) > PATIENCE and min(recent) > (1 - 1e-5) * min(earlier):
                return

    def _score(self, fits: list[Array]) -> Tally:
        score = partial(_held_out, self.loss, fits, self.seed)
        return self.data.chunks.reduce(score, Tally.__add__)

    @cached
    def _splits(self) -> list[tuple[Summary, Summary]]:
        """For each fold, the summary of the other four and its own."""
        folds = list(filter(None, self.summaries))
        return [(reduce(add, folds[:i] + folds[i + 1 :]), each) for i, each in enumerate(folds)]

    def _training(self, fold: int) -> Data | ChunkedData:
        data, summary = self.data, self._splits[fold][0]
        if isinstance(data, Data):
            return subset(data, fold_of(data.start, data.rows, self.seed) != fold)
        rows = _training_rows(data.rows, fold, self.seed)
        chunks = data.chunks.map(partial(_training_chunk, fold, self.seed, summary.mass / rows))
        return ChunkedData(chunks, data.names, rows, summary)


def _class_counts(classes: int, seed: int, chunk: Data) -> Array:
    """For each class, how many of its rows each fold has."""
    cells = chunk.y.astype(int) * FOLDS + fold_of(chunk.start, chunk.rows, seed)
    return np.bincount(cells, minlength=classes * FOLDS).reshape(classes, FOLDS).astype(float)


def _held_out(loss: Loss, fits: list[Array], seed: int, chunk: Data) -> Tally:
    folds = fold_of(chunk.start, chunk.rows, seed)
    rows = (np.flatnonzero(folds == fold) for fold in range(FOLDS))
    tallies = (Tally.of_rows(loss, fit, chunk, each) for fit, each in zip(fits, rows, strict=True))
    return reduce(add, tallies)


def _training_chunk(fold: int, seed: int, mean_weight: float, chunk: Data) -> Data | None:
    trains = fold_of(chunk.start, chunk.rows, seed) != fold
    if not trains.any():
        return None
    part = subset(chunk, trains)
    weights = None if part.weights is None else part.weights * (part.mass / part.rows / mean_weight)
    return replace(part, weights=weights, start=_training_rows(chunk.start, fold, seed))


def _training_rows(end: int, fold: int, seed: int) -> int:
    """How many of the rows before position `end` are not in this fold."""
    groups, rest = divmod(end, FOLDS)
    return end - groups - int(fold in fold_of(end - rest, rest, seed))
