"""What a least-squares fit would be without its outliers, and whether Huber's loss gets there."""

from dataclasses import dataclass, replace
from functools import partial
from operator import add

import numpy as np

from slopewise.engine.chunks import merged
from slopewise.engine.data import Data
from slopewise.engine.diagnosis.finding import Code, Finding
from slopewise.engine.inference.assessment import Assessment
from slopewise.engine.inference.folds import hashed, subset
from slopewise.engine.inference.outliers import LeastSquares, find_outliers
from slopewise.engine.inference.sample import Sample
from slopewise.engine.least_squares.summary import Summary, summarize
from slopewise.engine.losses import Huber
from slopewise.engine.models.linear import LinearProblem

MOST_NAMED = 100
#: A fit knows little of a row with this leverage: it has seen at most two of its category, say.
UNFAMILIAR, MOST_UNFAMILIAR = 0.4, 1000
#: Outliers matter if they multiply the mean squared error by the first factor, or by the second
#: that of the other rows. That is a tenth more RMSE, or predictions moved by a fifth of the noise.
INFLATION, DAMAGE = 1.21, 1.04
EFFICIENT_DELTA = 1.345  # In standard deviations: Huber's fit of normal noise is 95% efficient.
HUBER_CURE = 0.25  # Huber's loss is offered if it leaves at most this share of the outliers' harm.


@dataclass(frozen=True, eq=False)
class Outliers:
    """How many there are, the worst of them, and the summary of all the other rows."""

    count: int
    worst: Sample
    rest: Summary | None
    unfamiliar: Sample  # Rows that the fit is in no position to judge.

    @classmethod
    def of(cls, fit: LeastSquares, among: int, chunk: Data) -> "Outliers":
        surprise = fit.surprise(chunk, leverages := fit.leverages(chunk), among)
        count = int(np.count_nonzero(is_outlier := surprise > 1))
        rest = summarize(subset(chunk, ~is_outlier)) if count < chunk.rows else None
        rows, keys = np.flatnonzero(leverages > UNFAMILIAR), np.full(chunk.rows, np.inf)
        keys[rows] = hashed(rows + chunk.start, -1)
        unfamiliar = Sample.of(chunk, keys, min(len(rows), MOST_UNFAMILIAR))
        return cls(count, Sample.of(chunk, -surprise, min(count, MOST_NAMED)), rest, unfamiliar)

    def __add__(self, other: "Outliers") -> "Outliers":
        worst, rest = self.worst.union(other.worst, MOST_NAMED), merged(add, self.rest, other.rest)
        unfamiliar = self.unfamiliar.union(other.unfamiliar, MOST_UNFAMILIAR)
        return Outliers(self.count + other.count, worst, rest, unfamiliar)


def find_influence(assessment: Assessment, bulk: Summary, fit: LeastSquares) -> Finding | None:
    """`bulk` summarises the sample without its outliers, and `fit` is their fit."""
    problem, data = assessment.problem, assessment.data
    # A large table is read again only if its sample shows that something has spoilt the fit.
    # A sample's own fit flatters it by rows / dof on average, and twice that is allowed for.
    is_whole = len(assessment.sample.positions) == data.rows
    if not _is_spoilt(problem, bulk, 1.0 if is_whole else (fit.rows / fit.dof) ** 2):
        return None
    outliers = data.chunks.reduce(partial(Outliers.of, fit, data.rows), add)
    sample = assessment.sample.union(outliers.unfamiliar, data.rows)
    is_wider = len(sample.positions) > len(assessment.sample.positions)
    if is_wider and (found := find_outliers(sample.data(data.names), problem.fit_intercept)):
        fit = found.fit
        outliers = data.chunks.reduce(partial(Outliers.of, fit, data.rows), add)
    if not (outliers.count and (rest := outliers.rest) and _is_spoilt(problem, rest)):
        return None

    params, without = problem.optimum.params, problem.geometry_of(rest).least_squares
    now, best = rest.squared_error(params), rest.squared_error(without)
    noise = max(fit.noise, best**0.5)  # A penalty adds to it.
    delta = float(f"{EFFICIENT_DELTA * noise:.2g}")
    l2 = problem.l2 / problem.curvature  # It is then as strong beside Huber's loss.
    trial = sample.union(outliers.worst, data.rows).data(data.names)
    robust = replace(problem, data=trial, loss=Huber(delta), l2=l2, start=without)
    huber = rest.squared_error(robust.best_params)

    numbers = {
        "count": outliers.count,
        "rows": outliers.worst.positions.tolist(),
        "surprise": (-outliers.worst.keys).tolist(),
        "r2": assessment.scores(params)["r2"],
        "r2_without": 1 - best / float(rest.root[:, -1] @ rest.root[:, -1]),
        "coef_without": dict(zip(data.names, without[:-1].tolist(), strict=True)),
        "intercept_without": float(without[-1]),
        # These three are measured on the other rows.
        "rmse": now**0.5,
        "rmse_without": best**0.5,
        "rmse_huber": huber**0.5,
        "rows_tried": trial.rows,
    }
    columns = []
    if data.names:  # Name the coefficient that they move the most.
        moves = np.abs(without - params)[:-1] * np.linalg.norm(rest.root[:, :-1], axis=0)
        columns = [data.names[most := moves.argmax()]]
        numbers |= {"before": params[most].item(), "after": without[most].item()}
    # Huber's fit of clean rows is itself a little off theirs.
    if not huber - best <= max(HUBER_CURE * (now - best), min(now - best, 0.05 * best)):
        return Finding(Code.INFLUENTIAL_ROWS, "leverage", columns, numbers, {})
    remedy = {"loss": "huber", "delta": delta}
    if l2:
        remedy |= {"l2": l2, "penalty": "standard" if problem.standard_penalty else "raw"}
    return Finding(Code.INFLUENTIAL_ROWS, "residual", columns, numbers, remedy)


def _is_spoilt(problem: LinearProblem, rest: Summary, allowance: float = 1.0) -> bool:
    params = problem.optimum.params
    least = allowance * rest.squared_error(problem.geometry_of(rest).least_squares)
    is_inflated = problem.summary.squared_error(params) > INFLATION * least
    return is_inflated or rest.squared_error(params) > DAMAGE * least
