"""What a least-squares fit would be without its outliers, and whether Huber's loss gets there."""

from dataclasses import dataclass, replace
from functools import partial
from operator import add

import numpy as np

from slopewise.engine.arrays import Array
from slopewise.engine.chunks import merged
from slopewise.engine.data import Data
from slopewise.engine.inference.assessment import Assessment
from slopewise.engine.inference.folds import subset
from slopewise.engine.inference.outliers import LeastSquares
from slopewise.engine.inference.sample import Sample
from slopewise.engine.least_squares.summary import Summary, summarize
from slopewise.engine.losses import Huber

MOST_NAMED = 100
#: Outliers matter if they multiply the mean squared error by the first factor, or by the second
#: that of the other rows. That is a tenth more RMSE, or predictions moved by a fifth of the noise.
INFLATION, DAMAGE = 1.21, 1.04
EFFICIENT_DELTA = 1.345  # In standard deviations: Huber's fit of normal noise is 95% efficient.


@dataclass(frozen=True, eq=False)
class Outliers:
    """How many there are, the worst of them, and the summary of all the other rows."""

    count: int
    worst: Sample
    rest: Summary | None

    @classmethod
    def of(cls, fit: LeastSquares, among: int, chunk: Data) -> "Outliers":
        surprise = fit.surprise(chunk, among)
        count = int(np.count_nonzero(is_outlier := surprise > 1))
        rest = summarize(subset(chunk, ~is_outlier)) if count < chunk.rows else None
        return cls(count, Sample.of(chunk, -surprise, min(count, MOST_NAMED)), rest)

    def __add__(self, other: "Outliers") -> "Outliers":
        worst, rest = self.worst.union(other.worst, MOST_NAMED), merged(add, self.rest, other.rest)
        return Outliers(self.count + other.count, worst, rest)


@dataclass(frozen=True, eq=False)
class Influence:
    outliers: Sample
    count: int
    rest: Summary
    without: Array  # The parameters without the outliers.
    delta: float
    l2: float  # The penalty that is as strong beside Huber's loss as the fit's own.
    huber: Array  # The parameters that Huber's loss finds with them.
    rows_tried: int


def find_influence(assessment: Assessment, bulk: Summary, fit: LeastSquares) -> Influence | None:
    """`bulk` summarises the sample without its outliers, and `fit` is their fit."""
    data, estimator = assessment.data, assessment.estimator
    # A large table is read again only if its sample shows that something has spoilt the fit.
    # A sample's own fit flatters it by rows / dof on average, and twice that is allowed for.
    is_whole = len(assessment.sample.positions) == data.rows
    if not _is_spoilt(assessment, bulk, 1.0 if is_whole else (fit.rows / fit.dof) ** 2):
        return None
    outliers = data.chunks.reduce(partial(Outliers.of, fit, data.rows), add)
    if not (outliers.count and outliers.rest and _is_spoilt(assessment, outliers.rest)):
        return None
    without = estimator.solve(outliers.rest)
    noise = max(fit.noise, outliers.rest.squared_error(without) ** 0.5)  # A penalty adds to it.
    delta = float(f"{EFFICIENT_DELTA * noise:.2g}")
    trial = assessment.sample.union(outliers.worst, data.rows).data(data.names)
    l2 = estimator.l2 / (estimator.loss.curvature or 2.0)
    huber = replace(estimator, loss=Huber(delta), l2=l2).fit(trial, without)
    found = outliers.worst, outliers.count, outliers.rest
    return Influence(*found, without, delta, l2, huber, trial.rows)


def _is_spoilt(assessment: Assessment, rest: Summary, allowance: float = 1.0) -> bool:
    params, whole = assessment.problem.optimum.params, assessment.problem.summary
    least = allowance * rest.squared_error(assessment.estimator.solve(rest))
    is_inflated = whole.squared_error(params) > INFLATION * least
    return is_inflated or rest.squared_error(params) > DAMAGE * least
