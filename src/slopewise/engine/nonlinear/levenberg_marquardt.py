"""Levenberg-Marquardt: Gauss-Newton steps, held within a region where they can be trusted.

When a step falls short of its forecast, the parameters that enter linearly are solved for afresh
(variable projection). That follows curved valleys, such as that of a and k in a*exp(k*year).
"""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from slopewise.engine import progress
from slopewise.engine.arrays import EPS, Array
from slopewise.engine.nonlinear.gauss_newton import Linearization, TrustRegion
from slopewise.engine.nonlinear.objective import FormulaObjective
from slopewise.engine.optimizers import Solver
from slopewise.engine.solvers.newton import SHARPEST, Solution

MOST_TRIALS = 1000
#: A run ends when the next step would lower the loss by less than the first share of it, and would
#: change no parameter by more than the second.
LOSS_TOLERANCE, STEP_TOLERANCE = 1e-11, 1e-8


@dataclass(frozen=True)
class LevenbergMarquardt(Solver):
    """Gauss-Newton steps within a trust region."""

    name = "levenberg_marquardt"


@dataclass(frozen=True, eq=False, kw_only=True)
class LinearizedSolution(Solution):
    """It has `converged` if no step from the last point leads down."""

    last: Linearization


@np.errstate(all="ignore")
def levenberg_marquardt(
    objective: FormulaObjective, start: Array, most: int = MOST_TRIALS
) -> LinearizedSolution:
    """Go downhill from `start`, trying about `most` steps at most."""
    with progress.task("search") as advance:
        minimize = partial(_minimize, most, advance)
        if not objective.loss.quadratic:
            return _in_stages(minimize, objective, start, most)
        # With many rows, the long steps are taken on a sample, if that shows every parameter.
        if (sample := objective.sample) is not objective:
            found = minimize(sample, Linearization(sample, start))
            near, first = Linearization(objective, found.last.params), objective.value(start)
            if found.converged and np.allclose(near.norms, found.last.norms, 0.2, 0):
                rest = minimize(objective, near)
                if rest.losses[0] < first:
                    path, losses = np.vstack([start, rest.points]), np.append(first, rest.losses)
                    return replace(rest, points=path, losses=losses)
        return minimize(objective, Linearization(objective, start))


def _in_stages(
    minimize: partial[LinearizedSolution], objective: FormulaObjective, start: Array, most: int
) -> LinearizedSolution:
    """A corner in the loss is smoothed, ever more narrowly."""
    path, resolution = [start], 1e-12 * float(np.abs(objective.y).mean()) + 1e-100

    def typical_residual() -> float:
        return float(np.abs(objective.predictions(path[-1]) - objective.y).mean())

    width = typical_residual()
    width = max(width, resolution) if math.isfinite(width) else resolution
    while True:
        loss = objective.loss.smoothed(width)[0]
        stage = replace(objective, loss=loss)
        solution = minimize(stage, Linearization(stage, path[-1], 1.0))
        path.extend(solution.points[1:])
        width = min(width, typical_residual()) / 10
        is_sharp = not width > max(SHARPEST * typical_residual(), resolution)
        if loss is objective.loss or is_sharp or len(path) > most:
            converged = solution.converged and (loss is objective.loss or is_sharp)
            points = np.array(path)
            return replace(
                solution, points=points, losses=objective.values(points), converged=converged
            )


def _minimize(
    most: int, advance: progress.Advance, objective: FormulaObjective, here: Linearization
) -> LinearizedSolution:
    caution, is_quadratic, visited = 1.0, objective.loss.quadratic, [here]
    if (here := _projected(objective, here, caution, abs(here.value) / 2)) is not visited[0]:
        visited.append(here)
    scale, region, converged = here.norms.copy(), None, False
    radius = math.hypot(*(scale * here.params).tolist()) or math.inf
    for _ in range(most):
        if not here.is_finite:
            break
        if region is None:
            # A parameter whose effect fades must not be let loose, so its scale never shrinks.
            scale[objective.curve.linear] = 0
            region = TrustRegion(here, np.maximum(scale, here.norms, out=scale))
        step, length, forecast = region.step(radius)
        is_blurred = region.decrement <= here.noise
        converged = is_blurred or region.decrement <= LOSS_TOLERANCE * abs(here.value)
        negligible = (STEP_TOLERANCE if converged else EPS) * np.abs(here.params)
        is_still = (np.abs(step) <= negligible).all() or region.decrement <= (
            here.rounding / 64
        ) ** 2
        if is_still and (is_quadratic or converged or caution > 1e6):
            break

        trial = Linearization(objective, here.params + step, caution)
        advance()
        if is_blurred:  # Rounding hides the loss's fall, but not that of the gradient.
            is_level = trial.is_finite and trial.value <= here.value + here.noise
            if not (is_level and TrustRegion(trial, scale).decrement < 0.9 * region.decrement):
                break
            gain = 1.0
        else:
            if here.value - trial.value < 0.75 * forecast:
                trial = _projected(objective, trial, caution, 0.1 * forecast)
            gain = (here.value - trial.value) / forecast if trial.is_finite and forecast else -1.0

        if gain < 0.25:
            radius = length / (2 if gain > 0 else 4)
        elif gain > 0.75:
            radius = max(radius, 3 * length)
        if gain > 1e-4:
            here, region = trial, None
            visited.append(here)
        if not is_quadratic and not 0.25 <= gain <= 0.75:
            caution = max(caution / 10, 1e-12) if gain > 0.75 else caution * 10
            here, region = Linearization(objective, here.params, caution), None
    path, losses = zip(*((each.params, each.value) for each in visited), strict=True)
    return LinearizedSolution(np.array(path), np.array(losses), converged, last=here)


def _projected(
    objective: FormulaObjective, point: Linearization, caution: float, worthwhile: float
) -> Linearization:
    """The point with its linear parameters at their best, if that lowers the loss enough."""
    linear = objective.curve.linear
    while linear and point.is_finite:
        norms = np.where(point.norms[linear] > 0, point.norms[linear], 1.0)
        columns = point.R[:, linear] / norms
        change = np.linalg.lstsq(columns, -point.z)[0]
        if not -point.z @ (columns @ change) > worthwhile:
            break
        params = point.params.copy()
        params[linear] += change / norms
        moved = Linearization(objective, params, caution)
        if not (moved.is_finite and moved.value < point.value):
            break
        point, before = moved, point.value
        if not 0 < point.value < 1e-20 * before:  # Or most of the digits have cancelled.
            break
    return point
