"""A linear model under a loss: its objective in each scale, and its optimum."""

import math
from dataclasses import dataclass, replace
from functools import partial
from operator import add
from typing import Any, ClassVar

import numpy as np

from slopewise.caching import cached
from slopewise.engine.arrays import EPS, Array
from slopewise.engine.chunked_data import ChunkedData
from slopewise.engine.data import Data
from slopewise.engine.descent import Plan, Scale, Trace, descend
from slopewise.engine.fast import powers
from slopewise.engine.least_squares.geometry import Geometry
from slopewise.engine.least_squares.quadratic import QuadraticObjective
from slopewise.engine.least_squares.refinement import refine
from slopewise.engine.least_squares.scaling import Scaling
from slopewise.engine.least_squares.summary import Summary, summarize
from slopewise.engine.losses import Loss
from slopewise.engine.models.risk import DesignMatrix, EmpiricalRisk
from slopewise.engine.models.separation import Separation, never_rises
from slopewise.engine.solvers import newton

#: A run has converged when `loss - minimum <= TOLERANCE × typical loss`. For squared error, its
#: predictions then differ from the best by 1e-5 of the target's standard deviation.
TOLERANCE = 1e-10
#: At a corner the excess grows with the distance, not with its square.
CORNER_TOLERANCE = 1e-7
SMALL = 5000  # On so few numbers, a pass over the rows costs no more than the call that makes it.


@dataclass(frozen=True, eq=False)
class Optimum:
    """The best parameters. If `exists` is false the loss has no minimum, only this lower limit."""

    params: Array
    #: With the softmax loss, they have a row for each class.
    coef: Array
    intercept: Any
    loss: float
    exists: bool = True

    def __repr__(self) -> str:
        return f"Optimum(coef={self.coef}, intercept={self.intercept}, loss={self.loss})"


@dataclass(frozen=True, eq=False)
class LinearProblem:
    """Minimise the mean loss of `X coef + intercept`, plus `l2 |coef|²`, beginning at `start`."""

    data: Data | ChunkedData
    loss: Loss
    fit_intercept: bool
    l2: float
    start: Array
    #: Whether the penalty is on each coefficient times its column's standard deviation.
    standard_penalty: bool = False
    _risk_class: ClassVar[type[EmpiricalRisk]] = EmpiricalRisk

    @np.errstate(all="ignore")
    def run(self, plan: Plan) -> Trace:
        """Follow a plan. The path is in the data's own units."""
        plan.check_size(len(self.start))
        # The summary makes a step of squared error cheap, which a few steps on few rows are anyway.
        is_brief = self.is_small and plan.steps < powers.FEWEST_STEPS and plan.scale is Scale.NONE
        is_summarised = self.loss.quadratic and not is_brief
        if plan.batch_size:
            return self._run_in_batches(plan, is_summarised)
        scaling = self.scaling(plan.scale)
        start = scaling.point(self.start)
        objective = self.objective(plan.scale) if is_summarised else self.risk(scaling, plan.steps)
        if isinstance(objective, QuadraticObjective) and powers.applies(plan, len(start)):
            path = powers.path(objective.affine_gradient(), start, plan)
            if path is not None:
                return Trace.of(plan, scaling.params(path), objective.values(path))
        trace = descend(objective, start, plan)
        return Trace.of(plan, scaling.params(trace.path), trace.losses, trace.failure)

    def _run_in_batches(self, plan: Plan, is_summarised: bool) -> Trace:
        is_whitened = plan.scale is Scale.WHITEN
        scaling = self._row_geometry.whitening if is_whitened else self.scaling(plan.scale)
        risk = self.risk(scaling, plan.steps // plan.every, by_rows=True)
        points = risk.descend_in_batches(scaling.point(self.start), plan)
        path = scaling.params(points)
        return Trace.of(plan, path, self.values(path) if is_summarised else risk.values(points))

    def on(self, data: Data | ChunkedData, start: Array | None = None) -> "LinearProblem":
        """The same model and loss on other rows or columns."""
        start = np.zeros(len(data.names) + 1) if start is None else start
        return replace(self, data=data, start=start)

    def refit(self, data: Data | ChunkedData, start: Array) -> Array:
        """The optimum on similar rows, from a `start` near it, to the digits that a score needs."""
        problem, typical = self.on(data, start), self.typical
        whitening, risk = problem.geometry.whitening, problem._whitened_risk(typical)
        found = newton.minimize(risk, [whitening.point(start)], typical, self.curvature, 1e-11)
        return whitening.params(found.points[-1])

    def scaling(self, scale: Scale) -> Scaling:
        if scale is Scale.NONE and not self.standard_penalty:  # It needs no summary.
            return Scaling.identity(len(self.data.names), self.fit_intercept)
        return self.geometry.scaling(scale)

    def objective(self, scale: Scale, passes: int = 100) -> QuadraticObjective | EmpiricalRisk:
        """The loss as a function of a point in this scale, to be evaluated about `passes` times."""
        if self.loss.quadratic:
            return QuadraticObjective.of(self.geometry, scale, self.curvature)
        return self.risk(self.scaling(scale), passes)

    def risk(self, scaling: Scaling, passes: int, by_rows: bool = False) -> EmpiricalRisk:
        data, loss = self.data, self.loss
        chunks = data.chunks.map(partial(DesignMatrix.of, scaling, by_rows)).persist()
        # Fetching a chunk of a file takes longer than its sums, so there Numba would never pay.
        passes *= isinstance(data, Data)
        ridge = scaling.ridge(self.l2)
        return self._risk_class(
            chunks, loss, self.fit_intercept, ridge, passes, data.rows, loss.precision
        )

    def parts(self, params: Array) -> tuple[Array, Any]:
        """The coefficients and the intercept."""
        return params[:-1].copy(), float(params[-1])

    def by_name(self, params: Array) -> dict[str, Any]:
        *coef, intercept = params.tolist()
        return {"coef": dict(zip(self.data.names, coef, strict=True)), "intercept": intercept}

    @property
    def shares(self) -> Array:
        """Each class's share of the weight."""
        return np.array([1 - self.summary.mean[-1], self.summary.mean[-1]])

    def at_optimum(self, scale: Scale) -> tuple[Array, Array, Array, Array]:
        """The whitened Hessian, the ways to and from whitened moves, and the way to the start."""
        forward, backward = self.geometry.to_whitened(scale), self.geometry.from_whitened(scale)
        error, size = self.geometry.whitening.point(self.start - self.optimum.params), len(forward)
        return self._last_hessian[:size, :size], forward, backward[:, :size], error[:size]

    @property
    def is_small(self) -> bool:
        return isinstance(self.data, Data) and self.data.size + self.data.rows <= SMALL

    @cached
    def summary(self) -> Summary:
        return self.data.summary if isinstance(self.data, ChunkedData) else summarize(self.data)

    @cached
    def geometry(self) -> Geometry:
        return self.geometry_of(self.summary) if self.loss.quadratic else self._row_geometry

    @cached
    def _row_geometry(self) -> Geometry:
        """An objective that is computed from the rows needs a penalty that is a sum of squares."""
        return self.geometry_of(self.summary, principal=bool(self.l2))

    def geometry_of(self, summary: Summary, principal: bool = False) -> Geometry:
        penalty, is_standard = 2 * self.l2 / self.curvature, self.standard_penalty
        return Geometry(
            summary, self.fit_intercept, penalty, is_standard, principal=principal, start=self.start
        )

    @cached
    def curvature(self) -> float:
        """The loss's bound on it, or else that of a parabola through a typical residual."""
        return self.loss.curvature or 2 * self.typical.loss / self.typical.residual**2

    @property
    def target_spread(self) -> float:
        spread = float(np.linalg.norm(self.summary.root[:, -1]))
        return spread if spread > 2 * EPS * abs(self.summary.mean[-1]) else 0.0

    @cached
    def typical(self) -> newton.Typical:
        if not self.loss.residual_based:
            return newton.Typical(1.0, math.log(2), 1.0)
        centre, spread = float(self.summary.mean[-1]), self.target_spread
        if spread and not self.loss.quadratic:  # A robust loss is judged by a robust spread.
            spaced = partial(_targets, max(1, self.data.rows // 1000))
            targets = np.concatenate(self.data.chunks.reduce(spaced, add))
            centre = float(np.median(targets))
            if (distances := np.abs(targets - centre)).any():
                spread = min(spread, 1.5 * float(np.median(distances[distances > 0])))
        spread = float(spread or abs(centre) or 1.0)
        return newton.Typical(spread, self._cost_of(spread), max(abs(centre), spread))

    @cached
    def optimum(self) -> Optimum:
        if self.loss.quadratic:
            params = self.refinement[-1] if self.needs_refining else self.geometry.least_squares
            return Optimum(params, *self.parts(params), float(self.values(params[None])[0]))
        params = self.best_params
        exists = not self.separation or self.separation.is_rare_category
        return Optimum(params, *self.parts(params), float(self.solution.losses[-1]), exists)

    @property
    def best_params(self) -> Array:
        """Where the solver ends. Unlike `optimum`, it does not ask whether a minimum exists."""
        return self.geometry.whitening.params(self.solution.points[-1])

    @cached
    def reference(self) -> Array:
        """What runs are judged against, which does not need the optimum's last digits."""
        is_enough = self.loss.quadratic and not self._is_ill_conditioned
        return self.geometry.least_squares if is_enough else self.optimum.params

    @cached
    def tolerance(self) -> float:
        """The excess below which a run has converged."""
        loss, geometry = self.loss, self.geometry
        sizes = np.append(np.abs(geometry.centre) + geometry.spread, 1.0)
        rounding = 8 * loss.precision * float(np.abs(self.reference) @ sizes)
        unavoidable = self._cost_of(rounding) if loss.residual_based else 0.0
        if not loss.quadratic:  # There the excess is a difference of two rounded losses.
            unavoidable += 100 * loss.precision * abs(self.optimum.loss)
        share = TOLERANCE if loss.curvature else CORNER_TOLERANCE
        return max(share, 100 * loss.precision) * self.typical.loss + unavoidable

    def values(self, params: Array) -> Array:
        """Squared error's loss at each row of parameters."""
        return self.curvature / 2 * self.geometry.squares(params)

    @np.errstate(all="ignore")
    def excess(self, params: Array, losses: Array) -> Array:
        """How far each of these losses, taken at these parameters, lies above the minimum."""
        if not self.loss.quadratic:
            return np.maximum(losses - self.optimum.loss, 0.0)
        errors = params - self.reference  # Subtracting two losses would cancel.
        return self.curvature / 2 * self.geometry.squares(errors, of_target=False)

    @property
    def needs_refining(self) -> bool:
        """Whether passes with exact gradients are cheap, or needed to keep eight digits."""
        return self._is_ill_conditioned or self.data.size <= SMALL

    @property
    def _is_ill_conditioned(self) -> bool:
        return not self.geometry.is_projected and self.geometry.whitener.condition > 1e3

    @cached
    def refinement(self) -> list[Array]:
        """The way to the optimum of squared error."""
        return refine(self.geometry, self.data.chunks, self.data.rows)

    @cached
    def solution(self) -> newton.Solution:
        """The way to the optimum of any other loss, in whitened coordinates."""
        whitening, risk = self.geometry.whitening, self._whitened_risk(self.typical)
        # The least-squares fit costs no pass, and is a good first step for a loss of residuals.
        params = [self.start, *[self.geometry.least_squares] * self.loss.residual_based]
        starts = list(map(whitening.point, params))
        found = newton.minimize(risk, starts, self.typical, self.curvature, 1e-14)
        if (unknown := np.isnan(found.losses)).any():
            found.losses[unknown] = risk.values(found.points[unknown])
        return found

    @cached
    def separation(self) -> Separation | None:
        """It shows in a direction without curvature, along which Newton's method was running."""
        if self.l2 or not self.loss.classifies:
            return None
        # The less a row counts in the mean loss, the sooner the iteration stops chasing it.
        least = max(1e-9, 1e-13 * self.data.rows)
        # No direction curves less than the surest row does, and finding that spares a Hessian.
        surest = partial(_largest_prediction, self.best_params)
        if self.solution.hessian is None and self.data.chunks.reduce(surest, max) < -np.log(least):
            return None
        curvatures, axes = np.linalg.eigh(self._last_hessian)
        flat = axes[:, curvatures < least]
        direction, geometry = flat @ (self.solution.points[-1] @ flat), self.geometry
        is_long = np.linalg.norm(direction) >= 1e-6
        if not (is_long and never_rises(self._whitened_risk(self.typical), direction, 1e-10)):
            return None
        return Separation.along(geometry.whitening.params(direction), self.data, geometry.spread)

    @cached
    def _last_hessian(self) -> Array:
        """Where the solver ends. With many columns, it may not have measured one."""
        if self.solution.hessian is not None:
            return self.solution.hessian
        risk = self._whitened_risk(self.typical).smoothed(self.solution.width)
        return risk.hessian(self.solution.points[-1], may_sample=True)

    def _whitened_risk(self, typical: newton.Typical) -> EmpiricalRisk:
        """Large rows stay in a milder scale, which spares a copy or a product, if the change of
        basis from there costs few digits."""
        geometry, scale, basis = self.geometry, Scale.WHITEN, None
        if self.data.size > 10 * SMALL and not geometry.is_projected:
            unscaled = [Scale.NONE] if geometry.least_condition <= 1e4 else []
            for milder in (*unscaled, Scale.STANDARD):
                change = geometry.from_whitened(milder)
                squares = np.linalg.eigvalsh(change.T @ change)
                if squares[0] > 1e-4 * squares[-1]:
                    scale, basis = milder, change
                    break
        risk, ridge = self.risk(self.scaling(scale), passes=10), geometry.whitening.ridge(self.l2)
        return replace(risk, change_of_basis=basis, ridge=ridge, prediction=typical.prediction)

    def _cost_of(self, residual: float) -> float:
        return float(self.loss.formula(np.array([residual]), np.zeros(1))[0][0])


def _largest_prediction(params: Array, chunk: Data) -> float:
    return float(np.abs(chunk.X @ params[:-1] + params[-1]).max())


def _targets(stride: int, chunk: Data) -> list[Array]:
    return [chunk.y[-chunk.start % stride :: stride]]
