"""A loss on some data, and its optimum, against which every run is judged."""

import math
from dataclasses import dataclass, replace

import numpy as np

from slopewise.caching import cached
from slopewise.engine import adaptive
from slopewise.engine.arrays import EPS, Array
from slopewise.engine.bowl import Bowl
from slopewise.engine.chunked_data import ChunkedData
from slopewise.engine.data import Data
from slopewise.engine.fast import threads as drivers
from slopewise.engine.least_squares.geometry import Geometry
from slopewise.engine.least_squares.refinement import total_pull
from slopewise.engine.least_squares.scaling import Scale
from slopewise.engine.least_squares.summary import summarize
from slopewise.engine.losses import Loss
from slopewise.engine.modes import Modes
from slopewise.engine.rows import Rows
from slopewise.errors import InputError

#: A run has converged when its loss exceeds the minimum by less than this share of the baseline.
#: For squared error, its predictions then differ from the best by 1e-5 of the target's spread.
TOLERANCE = 1e-10
#: At a corner the excess grows with the distance, not with its square.
CORNER_TOLERANCE = 1e-7
WIDEST_RATIO = 1e120


@dataclass(frozen=True, eq=False)
class Optimum:
    """The best parameters. If `exists` is false the loss has no minimum, only this lower limit."""

    params: Array
    loss: float
    exists: bool = True

    @property
    def coef(self) -> Array:
        return self.params[:-1]

    @property
    def intercept(self) -> float:
        return float(self.params[-1])

    def __repr__(self) -> str:
        return f"Optimum(coef={self.coef}, intercept={self.intercept}, loss={self.loss})"


class LinearProblem:
    """Minimise the mean loss of `X coef + intercept`, plus `l2 |coef|²`, beginning at `start`."""

    def __init__(
        self, data: Data | ChunkedData, loss: Loss, intercept: bool, l2: float, start: Array
    ) -> None:
        self.data, self.loss, self.l2, self.start = data, loss, l2, start
        self.fit_intercept = intercept
        self.summary = data.summary if isinstance(data, ChunkedData) else summarize(data)
        self.summary.check_not_tiny(data.names)
        if isinstance(data, Data):  # Chunks come with their classes as 0 and 1.
            loss.check_targets(data.y)
        mean, spread = float(self.summary.mean[-1]), float(np.linalg.norm(self.summary.root[:, -1]))
        self.target_spread = spread if spread > 2 * EPS * abs(mean) else 0.0
        if loss.classifies and not 0 < mean < 1:
            raise InputError("engine.one_class", value=mean)
        self.typical = self._yardstick(mean)
        self.curvature = loss.curvature or 2 * self.typical.loss / self.typical.miss**2
        self.geometry = Geometry(self.summary, intercept, 2 * l2 / self.curvature)
        self._check_sizes()
        if not (intercept or self.geometry.spread.any()):
            raise InputError("engine.nothing_to_fit")
        self._objectives: dict[Scale, Bowl | Rows] = {}
        #: Decompositions that every terrain in one scale shares, by name and scale.
        self.modes: dict[tuple[str, Scale], Modes] = {}

    def objective(self, scale: Scale, passes: int = 100) -> Bowl | Rows:
        """The loss as a function of a point in this scale, to be evaluated about `passes` times."""
        if scale not in self._objectives:
            self._objectives[scale] = (
                Bowl.of(self.geometry, scale, self.curvature, self.l2)
                if self.loss.quadratic
                else Rows.of(self.data, self.geometry.scaling(scale), self.loss, self.l2, passes)
            )
        return self._objectives[scale]

    def release(self) -> None:
        """Free the scaled copies of the rows. They are made again if needed."""
        self._objectives.clear()

    def values(self, params: Array) -> Array:
        """Squared error's loss at each row of parameters."""
        return self._squares(params, self.geometry.aim, self.geometry.target_centre)

    @np.errstate(all="ignore")
    def excess(self, params: Array, losses: Array) -> Array:
        """How far each of these losses, taken at these parameters, lies above the minimum."""
        if not self.loss.quadratic:
            return np.maximum(losses - self.optimum.loss, 0.0)
        return self._squares(params - self.target)  # Subtracting two losses would cancel.

    @cached
    def target(self) -> Array:
        """The optimum's parameters."""
        if not self.loss.quadratic:
            return self.geometry.whitening.params(self.search.points[-1])
        return self.refined[-1] if self.needs_refining else self.geometry.least_squares

    @cached
    def tolerance(self) -> float:
        """The excess below which a run has converged."""
        share = TOLERANCE if self.loss.curvature else CORNER_TOLERANCE
        sizes = np.append(np.abs(self.geometry.centre) + self.geometry.spread, 1.0)
        rounding = 8 * self.loss.precision * float(np.abs(self.target) @ sizes)
        unavoidable = self._cost_of(rounding) if self.loss.measures_misses else 0.0
        if not self.loss.quadratic:  # There the excess is a difference of two rounded losses.
            unavoidable += 100 * self.loss.precision * abs(float(self.search.losses[-1]))
        return max(share, 100 * self.loss.precision) * self.typical.loss + unavoidable

    @cached
    def optimum(self) -> Optimum:
        if not self.loss.quadratic:
            return Optimum(self.target, float(self.search.losses[-1]), self.escape is None)
        return Optimum(self.target, float(self.values(self.target[None])[0]))

    @property
    def needs_refining(self) -> bool:
        """Whether passes with exact gradients are cheap, or needed to keep eight digits."""
        is_small = self.data.size <= 5000
        return is_small or (not self.geometry.partial and self.geometry.evened.strain > 1e3)

    @cached
    def refined(self) -> list[Array]:
        """Whitened steps on squared error: one with the summary's gradient, which does not depend
        on the start, and then some with exact gradients, until they stop mattering."""
        geometry, pieces = self.geometry, self.data.chunks.persist()
        whitening, sizes = geometry.whitening, np.append(geometry.spread, 1.0)
        path = [geometry.least_squares]
        for _ in range(8):
            pull = total_pull(pieces, path[-1]) / self.data.rows
            # For a constant column only this very product cancels when the pull is centred.
            pull[:-1] = np.where(geometry.spread, pull[:-1], pull[-1] * geometry.centre)
            pull[:-1] += geometry.penalty * path[-1][:-1]
            step = whitening.params(whitening.pull(pull[:-1], pull[-1]))
            path.append(path[-1] - step)
            if np.abs(step * sizes).max() <= 1e-9 * np.abs(path[-1] * sizes).max():
                break
        return path

    @cached
    def search(self) -> adaptive.Search:
        """The way to the optimum of a loss that is not quadratic."""
        whitening = self.geometry.whitening
        start = whitening.point(self.start)
        # A whitened step on squared error costs no pass, and is a good first step for its kin.
        first = whitening.point(self.geometry.least_squares) if self.loss.measures_misses else None
        return adaptive.search(self._whitened_rows, start, self.typical, first)

    @cached
    def escape(self) -> Array | None:
        """A direction of the parameters in which the loss falls for ever, if there is one."""
        found = adaptive.escape(self._whitened_rows, self.search) if self.loss.classifies else None
        return None if found is None else self.geometry.whitening.params(found)

    def _squares(self, params: Array, aim: Array | float = 0.0, level: float = 0.0) -> Array:
        """Squared error, as the spread of the misses and their mean, plus the penalty."""
        coef, geometry = params[:, :-1], self.geometry
        spread, bias = coef @ geometry.root.T - aim, coef @ geometry.centre + params[:, -1] - level
        squares: Array = self.curvature / 2 * (np.einsum("ij,ij->i", spread, spread) + bias * bias)
        return squares + self.l2 * np.einsum("ij,ij->i", coef, coef) if self.l2 else squares

    @property
    def _whitened_rows(self) -> Rows:
        """Rows in a milder scale serve too, where turning them costs few digits. They may have
        been copied already, and otherwise are quicker to copy."""
        geometry = self.geometry
        if self.data.size < drivers.LARGE or geometry.partial:
            return self._rows(Scale.WHITEN)
        milder = [scale for scale in (*self._objectives, *Scale) if scale is not Scale.WHITEN]
        for scale in dict.fromkeys(milder):
            turn = geometry.from_whitened(scale)
            lengths = np.linalg.eigvalsh(turn.T @ turn)
            if lengths[0] > 1e-4 * lengths[-1]:
                ridge = geometry.whitening.ridge(self.l2)
                return replace(self._rows(scale), turn=turn, ridge=ridge)
        return self._rows(Scale.WHITEN)

    def _rows(self, scale: Scale) -> Rows:
        rows = self.objective(scale)
        assert isinstance(rows, Rows)
        return rows

    def _check_sizes(self) -> None:
        """Curvatures go as the squares of ratios between sizes, which must stay within float64."""
        geometry, names = self.geometry, (*self.data.names, "y", "l2", "intercept")
        others = [
            self.typical.miss,
            math.sqrt(geometry.penalty) or 1e-300 * bool(self.l2),
            geometry.unit,
        ]
        sizes = np.append(np.maximum(geometry.spread, np.abs(geometry.centre)), others)
        large, small = sizes.argmax(), np.where(sizes > 0, sizes, np.inf).argmin()
        if sizes[large] / WIDEST_RATIO > sizes[small]:
            where = {"large": names[large], "small": names[small], "ratio": WIDEST_RATIO}
            raise InputError("engine.sizes_apart", **where)

    def _yardstick(self, mean: float) -> adaptive.Yardstick:
        if not self.loss.measures_misses:
            return adaptive.Yardstick(1.0, math.log(2), 1.0)
        centre, spread = mean, self.target_spread
        # A loss that shrugs off outliers is judged likewise.
        if spread and not self.loss.quadratic:
            targets = self.data.y[:: max(1, self.data.rows // 1000)]
            centre = float(np.median(targets))
            if (distances := np.abs(targets - centre)).any():
                spread = min(spread, 1.5 * float(np.median(distances[distances > 0])))
        spread = float(spread or abs(centre) or 1.0)
        return adaptive.Yardstick(spread, self._cost_of(spread), max(abs(centre), spread))

    def _cost_of(self, miss: float) -> float:
        return float(self.loss.formula(np.array([miss]), np.zeros(1), *self.loss.settings)[0][0])
