"""Choosing a plan that reaches the optimum: for automatic fits, and for remedies."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from slopewise.engine.descent import Plan, Trace, most_entries
from slopewise.engine.design import row_by_row
from slopewise.engine.diagnosis.rates import Certainty, RateAnalysis
from slopewise.engine.diagnosis.verdict import has_arrived
from slopewise.engine.following import follow
from slopewise.engine.least_squares.geometry import WIDE
from slopewise.engine.least_squares.scaling import Scale
from slopewise.engine.models.linear import LinearProblem
from slopewise.engine.optimizers import (
    AdaGrad,
    GradientDescent,
    LinearOptimizer,
    Nesterov,
    Optimizer,
)
from slopewise.engine.schedules import Cosine

PATIENCE = 2000  # A milder scale is worth this many steps,
EFFORT = 30_000_000  # if together they read no more numbers than this.
LAST_RESORT = 100_000  # The most steps, where the user's choices leave nothing faster.
PLAIN_CONDITION = 10  # Below this, momentum saves too little to be worth explaining.


def solve(
    problem: LinearProblem, scale: Scale | None, optimizer: Optimizer | None, most: int | None
) -> Trace:
    """Descend to the optimum in the mildest scale that is quick, keeping to what the user fixed."""
    scales = [scale] if scale else _scales(problem)
    # Going on to the limit of rounding gives even the smallest coefficient its digits.
    goal = (1e-28 if problem.loss.quadratic else 1e-18) * problem.typical.loss
    budget = min(patience(problem), PATIENCE if most is None else most)
    is_free = optimizer in (None, GradientDescent()) and scales[-1] is Scale.WHITEN
    if is_free and not problem.loss.curvature:  # No fixed rate settles into a corner.
        return _whitened(problem, most)
    # Whitened squared error needs no proposal: `_whitened` knows its rate.
    tried = scales[:-1] if is_free and problem.loss.quadratic else scales
    for plan in quick_plans(problem, tried, optimizer, budget, goal):
        if has_arrived(problem, trace := follow(problem, plan)):
            return trace
    if is_free:
        return _whitened(problem, most)
    plan = _propose(problem, scales[-1], optimizer, goal)
    longest = min(LAST_RESORT, most_entries(len(problem.start))) if most is None else most
    return follow(problem, replace(plan, steps=min(plan.steps, longest)))


def patience(problem: LinearProblem) -> int:
    """The most steps that still count as quick."""
    per_step = problem.geometry.root.size if problem.loss.quadratic else problem.data.size
    return min(PATIENCE, max(3, EFFORT // max(per_step, 1)))


def quick_plans(
    problem: LinearProblem,
    scales: Sequence[Scale],
    optimizer: Optimizer | None,
    budget: int,
    goal: float | None = None,
) -> Iterator[Plan]:
    """For each scale, a plan expected to bring the excess under `goal` within `budget` steps."""
    for scale in scales:
        plan = _propose(problem, scale, optimizer, goal)
        if plan.steps <= budget:
            yield plan


def calm_plan(problem: LinearProblem, wishes: Plan) -> Plan:
    """Give a plan a rate that no batch can blow up, and a schedule that lets the noise die down."""
    lr = _propose(problem, wishes.scale, wishes.optimizer, None).lr
    assert lr
    if wishes.batch_size:
        data = problem.data.in_memory
        design = row_by_row(problem.geometry.scaling(wishes.scale), data.X)
        weights = 1.0 if data.weights is None else data.weights
        steepest_row = problem.curvature * (np.einsum("ij,ij->i", design, design) * weights).max()
        terrain = RateAnalysis(problem, wishes.scale, wishes.optimizer)
        lr /= 2 * (1 + steepest_row / wishes.batch_size / terrain.steepest)
        if terrain.limit:  # Momentum adds up the batches' noise too.
            lr *= 1 - max(wishes.optimizer.settings, default=0)
    return replace(wishes, lr=tidy(lr), schedule=wishes.schedule or Cosine())


def tidy(value: float, *, down: bool = False) -> float:
    """Round to three digits, so that the number we print is the number we use."""
    unit = 10.0 ** (math.floor(math.log10(value)) - 2)
    return float(f"{math.floor(value / unit * (1 + 1e-12)) * unit if down else value:.3g}")


def _scales(problem: LinearProblem) -> list[Scale]:
    geometry = problem.geometry
    # In a wide table, even finding out how slow the others are would take long. Along idle axes,
    # they would not feel the penalty.
    if len(geometry.spread) > WIDE or geometry.evened.has_idle_axes:
        return [Scale.WHITEN]
    # Among many optima, unscaled descent would pick one that depends on the columns' units.
    is_unique = geometry.rank == len(geometry.spread) and geometry.spread.all()
    return list(Scale)[0 if is_unique else 1 :]


def _propose(
    problem: LinearProblem, scale: Scale, optimizer: Optimizer | None, goal: float | None
) -> Plan:
    terrain = RateAnalysis(problem, scale, optimizer or GradientDescent())
    if terrain.certainty is Certainty.UNKNOWN:
        return _fading(terrain)
    assert terrain.best
    assert terrain.limit
    # At the limit the steepest direction bounces for ever, so stay a little inside it.
    lr = tidy(min(terrain.best, 0.98 * terrain.limit))
    condition = terrain.steepest / terrain.local.flattest
    if optimizer is None and condition > PLAIN_CONDITION:
        decay = 1 - tidy(max(2 / (math.sqrt(condition) + 1), 1e-9))
        terrain = RateAnalysis(problem, scale, Nesterov(round(decay, 12)))
        lr = tidy(1 / terrain.steepest, down=True)
    steps = terrain.steps_needed(lr, goal) or 0
    if terrain.certainty is Certainty.BOUND:
        steps = 1.5 * steps + 10  # Far from the optimum the loss is not its bowl.
    return Plan(scale, terrain.optimizer, lr, int(min(steps, 1e18)))


def _fading(terrain: RateAnalysis) -> Plan:
    """Where theory gives no rate: start with steps of a tenth of the way, and let them fade."""
    problem, optimizer = terrain.problem, terrain.optimizer
    way = problem.geometry.scaling(terrain.scale).point(problem.target - problem.start)
    distance = float(np.abs(way).max()) or problem.typical.miss
    if isinstance(optimizer, LinearOptimizer):
        lr = (1 - max(optimizer.settings, default=0)) / terrain.steepest
    else:
        lr = distance if isinstance(optimizer, AdaGrad) else distance / 10
    return Plan(terrain.scale, optimizer, tidy(lr), PATIENCE, Cosine())


def _whitened(problem: LinearProblem, most: int | None) -> Trace:
    """Whitened descent: exact gradients for squared error, and a line search for other losses."""
    plan = Plan(Scale.WHITEN, GradientDescent(), 1 / problem.curvature, 2 if most is None else most)
    whitening = problem.geometry.whitening
    end = None if most is None else most + 1
    if not problem.loss.quadratic:
        points, losses = problem.search.points[:end], problem.search.losses[:end]
        return Trace(
            replace(plan, lr=None, steps=len(points) - 1), whitening.params(points), losses
        )
    if not problem.needs_refining:
        return follow(problem, replace(plan, steps=min(plan.steps, 2)))
    start = whitening.params(whitening.point(problem.start))
    path = np.array([start, *problem.refined][:end])
    return Trace(replace(plan, steps=len(path) - 1), path, problem.values(path))
