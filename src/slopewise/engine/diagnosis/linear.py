"""The evidence about a run on a linear model, whose curvature and optimum are known."""

from dataclasses import replace

import numpy as np

from slopewise.caching import cached
from slopewise.engine.arrays import Array
from slopewise.engine.descent import Plan, Scale, Trace
from slopewise.engine.diagnosis import automatic
from slopewise.engine.diagnosis.columns import names
from slopewise.engine.diagnosis.evidence import Cause, Evidence, Remedy, automatic_remedy, changes
from slopewise.engine.diagnosis.rates import Certainty, RateAnalysis
from slopewise.engine.losses import Huber
from slopewise.engine.models.linear import LinearProblem
from slopewise.engine.optimizers import GradientDescent, Solver


class LinearEvidence(Evidence):
    def __init__(self, problem: LinearProblem, trace: Trace, chosen: bool = False) -> None:
        super().__init__(trace, chosen)
        # A solver has no rate to analyse, so plain descent in its coordinates stands in for it.
        is_solver = isinstance(self.plan.optimizer, Solver)
        optimizer = GradientDescent() if is_solver else self.plan.optimizer
        self.problem, self.rates = problem, RateAnalysis(problem, self.plan.scale, optimizer)

    @property
    def exact(self) -> RateAnalysis | None:
        is_exact = self.plan.is_steady and self.rates.certainty is Certainty.EXACT
        return self.rates if is_exact else None

    @property
    def safe_limit(self) -> float | None:
        return self.rates.limit

    @property
    def has_minimum(self) -> bool:
        return self.problem.optimum.exists

    @property
    def is_at_minimum(self) -> bool:
        return automatic.has_arrived(self.problem, self.trace)

    @property
    def has_blown_up(self) -> bool:
        """It must end far worse than both its start and a model without features."""
        losses = self.trace.losses
        return bool(losses[-1] > 2 * max(losses[0], self.problem.typical.loss))

    @cached
    def excess(self) -> Array:
        return self.problem.excess(self.trace.path, self.trace.losses)

    @property
    def tolerance(self) -> float:
        return self.problem.tolerance

    rounding = tolerance

    @property
    def limit_at_minimum(self) -> float | None:
        return self.rates.limit and self.rates.linear.limit(self.rates.local.lambda_max)

    @property
    def steepest(self) -> list[str]:
        return self._names_along(0)

    @property
    def patience(self) -> int:
        return automatic.patience(self.problem)

    def rerun(self, plan: Plan) -> Trace:
        return self.problem.run(plan)

    @cached
    def remedy(self) -> Remedy:
        """The best rate in the mildest scale that is quick, or failing that an automatic fit."""
        problem, plan = self.problem, self.plan
        if plan.batch_size and (self.trace.overflowed or self.has_blown_up):
            # With a rate that no batch can blow up, the run ends near the optimum, but not on it.
            scale = Scale.STANDARD if plan.scale is Scale.NONE else plan.scale
            stable = automatic.stable_plan(problem, replace(plan, scale=scale))
            return Remedy(changes(plan, stable).changes, {})
        is_exact = self.rates.certainty is Certainty.EXACT
        budget = max(automatic.PATIENCE, plan.steps) if is_exact else self.patience
        scales = [] if self.chosen else list(Scale)[list(Scale).index(plan.scale) :]
        for better in automatic.quick_plans(problem, scales, plan.optimizer, budget):
            if is_exact or automatic.has_arrived(problem, problem.run(better)):
                return changes(plan, better)
        trace = automatic.solve(problem, None, None, None)
        return automatic_remedy(
            plan, trace.steps if automatic.has_arrived(problem, trace) else None
        )

    def why_diverged(self) -> Cause | None:
        size = self.plan.batch_size
        return Cause("batches", self.steepest, {"batch_size": size}) if size else None

    def why_slow(self) -> Cause:
        """Of the things that shorten the steps, name the one that shortens them most."""
        geometry, scale = self.problem.geometry, self.plan.scale
        capped, varies = self._capped(), np.flatnonzero(geometry.spread)
        condition = self.rates.lambda_max / self.rates.bound.lambda_min if capped else 0
        if capped and capped.numbers["slowdown"] > condition:
            return capped
        may_rescale = self.remedy.changes.get("scale", scale) != scale
        if not may_rescale or not len(varies) or scale is Scale.WHITEN:
            return capped or Cause("rate", self._names_along(-1), {})
        centre, spread = geometry.centre[varies], geometry.spread[varies]
        sizes = np.append(spread, [1.0] * geometry.fit_intercept)
        offsets, units = np.abs(centre) / spread, sizes.max() / sizes.min()
        worst = max(offsets.max(), units) if scale is Scale.NONE else 0.0
        singular_values, axes = geometry.axes
        if len(axes) and worst < max(singular_values[0] / singular_values[-1], 2):
            involved = names(self.problem, axes[-1] ** 2 >= (axes[-1] ** 2).max() / 10)
            return Cause("correlated" if len(involved) > 1 else "rate", involved, {})
        if offsets.max() >= units:
            order = np.argsort(-offsets)
            involved = names(self.problem, varies[order[offsets[order] >= offsets.max() / 10]])
            numbers = {"mean": float(centre[order[0]]), "spread": float(spread[order[0]])}
            return Cause("offset", involved, numbers)
        extremes = [index for index in (sizes.argmax(), sizes.argmin()) if index < len(varies)]
        key, which = "units" if len(extremes) > 1 else "size", varies[extremes]
        return Cause(key, names(self.problem, which), {"spreads": spread[extremes].tolist()})

    @np.errstate(all="ignore")
    def _capped(self) -> Cause | None:
        """Whether a typical residual is so large that the loss's slope has stopped growing."""
        loss, data, params = self.problem.loss, self.problem.data, self.trace.path[-1]
        if loss.quadratic or not loss.residual_based or not self.plan.lr:
            return None
        X, y = data.take(np.arange(0, data.rows, 1 + data.rows // 1000))
        residual = float(np.median(np.abs(X @ params[:-1] + params[-1] - y)))
        slopes = np.abs(loss.formula(residual * np.array([-1, 1, -0.1, 0.1]), np.zeros(4))[1])
        cap = float(slopes[:2].max())
        if not 0 < cap < 2 * slopes[2:].max() or residual < 10 * cap:
            return None
        numbers = {"cap": cap, "residual": residual, "slowdown": residual / cap}
        return Cause("huber" if isinstance(loss, Huber) else "capped", [], numbers)

    def _names_along(self, eigenvector: int) -> list[str]:
        """The columns that make up most of one of the Hessian's eigenvectors."""
        if self.plan.scale is Scale.WHITEN:
            return []
        share = self.rates.bound.directions[eigenvector] ** 2
        return names(self.problem, share[:-1] >= share.max() / 4)
