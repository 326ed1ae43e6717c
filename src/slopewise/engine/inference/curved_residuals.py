"""Which column's square or logarithm would explain the most of what a fit leaves over."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from slopewise.engine.arrays import Array, Indices
from slopewise.engine.data import Data
from slopewise.engine.inference.distributions import t_tail
from slopewise.engine.least_squares.geometry import Geometry
from slopewise.engine.least_squares.summary import summarize
from slopewise.engine.losses import probability
from slopewise.engine.models.linear import LinearProblem

FALSE_ALARMS = 0.01
#: With many rows the faintest curve is significant. One is worth a word only if it explains this
#: share of the squared residuals. Those of classes are mostly chance, so less is asked there.
WORTHWHILE, WORTHWHILE_FOR_CLASSES = 0.03, 0.01
LOG_MARGIN = 1.1  # A logarithm must explain this much more than the square, which is plainer.
TRANSFORMS: dict[str, Callable[[Array], Array]] = {"square": np.square, "log": np.log}


@dataclass(frozen=True)
class Term:
    """A column's square or logarithm."""

    column: int
    transform: str

    def added_to(self, data: Data) -> Data:
        extra = TRANSFORMS[self.transform](data.X[:, self.column].astype(np.float64))
        return replace(data, X=np.column_stack([data.X, extra]), names=(*data.names, ""))


@np.errstate(all="ignore")
def find_term(problem: LinearProblem, is_positive: Indices) -> Term | None:
    """A score test of each candidate. Only a column that `is_positive` has a logarithm."""
    data, intercept = problem.data.in_memory, problem.fit_intercept
    terms = [Term(column, "square") for column in range(len(data.names))]
    terms += [Term(int(column), "log") for column in np.flatnonzero(is_positive)]
    X, classifies = data.X.astype(np.float64), problem.loss.classifies
    # Beside an intercept a centred square does the same work, and keeps a year's digits.
    squares = (X - X.mean(axis=0) * intercept) ** 2
    weights, response = np.ones(data.rows) if data.weights is None else data.weights, data.y
    if classifies:  # Near its optimum, logistic regression is weighted least squares.
        params = problem.best_params
        chance = probability(X @ params[:-1] + params[-1]).clip(1e-4, 1 - 1e-4)
        variance = chance * (1 - chance)
        weights, response = weights * variance, (data.y - chance) / variance

    geometry = Geometry(summarize(Data.of(X, response, weights)), intercept, 0.0)
    basis = geometry.whitening.transform(X - geometry.centre)
    basis = np.column_stack([basis, np.full(data.rows, geometry.fit_intercept)])
    basis *= np.sqrt(weights / weights.sum())[:, None]
    columns = np.column_stack([squares, np.log(X[:, is_positive]), response])
    columns *= np.sqrt(weights)[:, None]
    before = np.linalg.norm(columns, axis=0)
    for _ in range(2):  # The second round removes what rounding left.
        columns -= basis @ (basis.T @ columns)
    after = np.linalg.norm(columns, axis=0)
    is_new = after > 1e-9 * before  # The square of a two-valued column, say, adds nothing.
    dof = data.rows - geometry.rank - intercept - 1
    if dof < 3 or not (is_new[-1] and is_new[:-1].any()):
        return None

    explained = np.where(is_new, columns[:, -1] @ columns / after, 0.0)[:-1] ** 2
    best, total = int(explained.argmax()), after[-1] ** 2
    if explained[best] < LOG_MARGIN * explained[square := terms[best].column]:
        best = square
    if classifies:
        chance_of_it = t_tail(math.sqrt(explained[best]), math.inf)
        is_worthwhile = explained[best] > WORTHWHILE_FOR_CLASSES * data.rows
    else:
        rest = max(total - explained[best], 1e-30 * total)
        chance_of_it = t_tail(math.sqrt(explained[best] / rest * dof), dof)
        is_worthwhile = explained[best] > WORTHWHILE * total
    is_significant = chance_of_it * np.count_nonzero(is_new[:-1]) < FALSE_ALARMS
    return terms[best] if is_significant and is_worthwhile else None
