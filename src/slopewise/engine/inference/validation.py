"""Five-fold cross-validation, and the penalty that it favours."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add

import numpy as np

from slopewise.caching import cached
from slopewise.engine.arrays import Array
from slopewise.engine.chunked_data import ChunkedData
from slopewise.engine.data import Data
from slopewise.engine.inference.estimator import Estimator
from slopewise.engine.inference.folds import FEWEST_ROWS, FOLDS, fold_of, split, subset
from slopewise.engine.inference.reasons import Reason
from slopewise.engine.inference.scoring import Tally
from slopewise.engine.inference.sketch import FoldSummaries, fold_summaries
from slopewise.engine.least_squares.summary import Summary
from slopewise.engine.losses import Loss

#: From the strongest to the faintest. They are round, so that the chosen one can be typed back in.
PENALTIES = np.array([float(f"{d}e{e}") for e in range(2, -9, -1) for d in (5, 2, 1)])
PATIENCE = 3  # A search down the penalties ends after this many that are no better.


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """Each row is predicted by the model of the other four folds, and all are scored together."""

    data: Data | ChunkedData
    seed: int
    summaries: FoldSummaries

    @classmethod
    def of(cls, data: Data, seed: int) -> "CrossValidation":
        return cls(data, seed, fold_summaries(data, seed))

    def obstacle(self, loss: Loss) -> Reason | None:
        if self.data.rows < FEWEST_ROWS:
            return Reason.FEW_ROWS
        if loss.classifies and not all(rest.root[:, -1].any() for rest, _ in self._splits):
            return Reason.RARE_CLASS
        return None

    def tally(self, estimator: Estimator, start: Array | None = None) -> Tally:
        """`start` is the model of all the rows, from which each fold's is quickly found."""
        if estimator.loss.quadratic:
            fits = [estimator.solve(rest) for rest, _ in self._splits]
        else:
            fits = [estimator.fit(self._training(fold), start) for fold in range(FOLDS)]
        return self._score(estimator.loss, fits)

    def best_penalty(self, estimator: Estimator, scale: float = 1.0) -> tuple[float, Tally]:
        """The standard penalty with the lowest held-out loss; of equals, the strongest.

        `scale` is the loss's typical curvature, to which a useful penalty is proportional.
        """
        penalties = PENALTIES * 10.0 ** np.round(np.log10(scale / 2))
        penalties = np.array([float(f"{each:.1g}") for each in penalties])
        path = self._ridge_path if estimator.loss.quadratic else self._warm_path
        tried = path(replace(estimator, standard=True), penalties)
        return min(tried, key=lambda pair: pair[1].loss)

    def _ridge_path(self, estimator: Estimator, penalties: Array) -> Iterator[tuple[float, Tally]]:
        penalties = np.append(penalties, 0.0)
        errors = sum(
            fold.mass * fold.squared_errors(estimator.ridge_path(rest, penalties))
            for rest, fold in self._splits
        )
        mass = sum(fold.mass for _, fold in self._splits)
        for l2, error in zip(penalties.tolist(), np.asarray(errors).tolist(), strict=True):
            yield l2, _quadratic_tally(estimator.loss, mass, error)

    def _warm_path(self, estimator: Estimator, penalties: Array) -> Iterator[tuple[float, Tally]]:
        """Each fit starts from the last one, and every other penalty is tried."""
        fits, losses = [np.zeros(len(self.data.names) + 1)] * FOLDS, []
        for l2 in penalties[2::2].tolist():
            penalised = replace(estimator, l2=l2)
            fits = [penalised.fit(self._training(fold), fit) for fold, fit in enumerate(fits)]
            losses.append((tally := self._score(estimator.loss, fits)).loss)
            yield l2, tally
            recent, earlier = losses[-PATIENCE:], losses[:-PATIENCE]
            if len(earlier) > PATIENCE and min(recent) > (1 - 1e-5) * min(earlier):
                return

    def _score(self, loss: Loss, fits: list[Array]) -> Tally:
        if loss.quadratic:
            folds = (fold for _, fold in self._splits)
            return reduce(add, map(partial(tally_of_summary, loss), folds, fits))
        score = partial(_held_out, loss, np.array(fits), self.seed)
        return self.data.chunks.reduce(score, Tally.__add__)

    @cached
    def _splits(self) -> list[tuple[Summary, Summary]]:
        """For each fold, the summary of the other four and its own."""
        folds = list(filter(None, self.summaries))
        return [(reduce(add, folds[:i] + folds[i + 1 :]), each) for i, each in enumerate(folds)]

    def _training(self, fold: int) -> Data | ChunkedData:
        data, summary = self.data, self._splits[fold][0]
        if isinstance(data, Data):
            return split(data, fold, self.seed)[0]
        rows = _training_rows(data.rows, fold, self.seed)
        chunks = data.chunks.map(partial(_training_chunk, fold, self.seed, summary.mass / rows))
        return ChunkedData(chunks, data.names, rows, summary)


def tally_of_summary(loss: Loss, summary: Summary, params: Array) -> Tally:
    """For a quadratic loss."""
    return _quadratic_tally(loss, summary.mass, summary.mass * summary.squared_error(params))


def _quadratic_tally(loss: Loss, mass: float, error: float) -> Tally:
    return Tally(mass, error * (loss.curvature or 2.0) / 2, error)


def tally_of(loss: Loss, params: Array, chunk: Data) -> Tally:
    return Tally.of(loss, chunk.X @ params[:-1] + params[-1], chunk.y, chunk.weights)


def _held_out(loss: Loss, fits: Array, seed: int, chunk: Data) -> Tally:
    folds = fold_of(chunk.start, chunk.rows, seed)
    predictions = (chunk.X @ fits[:, :-1].T)[np.arange(chunk.rows), folds] + fits[folds, -1]
    return Tally.of(loss, predictions, chunk.y, chunk.weights)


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
