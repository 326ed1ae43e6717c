"""Choosing a plan that takes a linear model to its optimum: for automatic fits and for remedies."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from slopewise.engine.descent import Plan, Scale, Trace, most_entries
from slopewise.engine.diagnosis.rates import Certainty, RateAnalysis
from slopewise.engine.least_squares.geometry import MANY
from slopewise.engine.models.linear import LinearProblem
from slopewise.engine.optimizers import (
    AdaGrad,
    GradientDescent,
    LinearOptimizer,
    Nesterov,
    Optimizer,
)
from slopewise.engine.schedules import Cosine
from slopewise.engine.solvers.newton import Newton

PATIENCE = 2000  # A milder scale is worth this many steps,
EFFORT = 30_000_000  # if together they read no more numbers than this.
LAST_RESORT = 100_000  # The most steps, where the user's choices leave nothing faster.
PLAIN_CONDITION = 10  # Below this, momentum saves too little to be worth explaining.
SLOW_CONDITION = 4000  # Above this, even momentum needs more than `PATIENCE` steps.


def solve(
    problem: LinearProblem, scale: Scale | None, optimizer: Optimizer | None, most: int | None
) -> Trace:
    """Descend to the optimum in the mildest scale that is quick, keeping to what the user fixed."""
    may_whiten = scale in (None, Scale.WHITEN)
    is_free = may_whiten and optimizer in (None, GradientDescent())
    if optimizer == Newton() or (may_whiten and not optimizer and not problem.loss.quadratic):
        return _newton(problem, most)
    if is_free and not problem.loss.curvature:  # No fixed rate settles into a corner.
        return _newton(problem, most)
    # Going on to the limit of rounding gives even the smallest coefficient its digits.
    goal = (1e-28 if problem.loss.quadratic else 1e-18) * problem.typical.loss
    budget = min(patience(problem), PATIENCE if most is None else most)
    scales = [scale] if scale else _scales(problem)
    # Whitened squared error needs no proposal: its rate is known.
    tried = scales[:-1] if is_free and problem.loss.quadratic else scales
    for plan in quick_plans(problem, tried, optimizer, budget, goal):
        if has_arrived(problem, trace := problem.run(plan)):
            return trace
    if is_free:
        return (_whitened if problem.loss.quadratic else _newton)(problem, most)
    plan = _propose(problem, scales[-1], optimizer, goal)
    longest = min(LAST_RESORT, most_entries(len(problem.start))) if most is None else most
    return problem.run(replace(plan, steps=min(plan.steps, longest)))


def has_arrived(problem: LinearProblem, trace: Trace) -> bool:
    if not (problem.loss.quadratic or (problem.solution.converged and problem.optimum.exists)):
        return False
    return bool(problem.excess(trace.path[-1:], trace.losses[-1:])[0] <= problem.tolerance)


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


def stable_plan(problem: LinearProblem, asked: Plan) -> Plan:
    """Give a plan a rate that no batch can blow up, and a schedule that lets the noise die down."""
    lr = _propose(problem, asked.scale, asked.optimizer, None).lr
    assert lr
    if asked.batch_size:
        data, scaling = problem.data.in_memory, problem.scaling(asked.scale)
        X = scaling.transform(data.X - scaling.centre)
        norms = np.einsum("ij,ij->i", X, X) + problem.fit_intercept
        steepest_row = problem.curvature * (norms * (1 if data.weights is None else data.weights))
        rates = RateAnalysis(problem, asked.scale, asked.optimizer)
        lr /= 2 * (1 + steepest_row.max() / asked.batch_size / rates.lambda_max)
        if rates.limit:  # Momentum adds up the batches' noise too.
            lr *= 1 - rates.linear.momentum
    return replace(asked, lr=tidy(lr), schedule=asked.schedule or Cosine())


def tidy(value: float, *, down: bool = False) -> float:
    """Round to three digits, so that the number we print is the number we use."""
    unit = 10.0 ** (math.floor(math.log10(value)) - 2)
    return float(f"{math.floor(value / unit * (1 + 1e-12)) * unit if down else value:.3g}")


def decaying_plan(scale: Scale, optimizer: Optimizer, distance: float, lambda_max: float) -> Plan:
    """Where theory gives no rate: start with steps of a tenth of the way, and let them decay."""
    if isinstance(optimizer, LinearOptimizer):
        lr = (1 - optimizer.momentum) / lambda_max
    else:
        lr = distance if isinstance(optimizer, AdaGrad) else distance / 10
    return Plan(scale, optimizer, tidy(lr), PATIENCE, Cosine())


def _scales(problem: LinearProblem) -> list[Scale]:
    geometry = problem.geometry
    # With many columns, finding out how slow the others are would take longer than the fit. In a
    # null space, they would not feel the penalty.
    if len(geometry.spread) > MANY or geometry.whitener.has_null_space:
        return [Scale.WHITEN]
    # Among many optima, unscaled descent would pick one that depends on the columns' units.
    is_unique = geometry.rank == len(geometry.spread) and geometry.spread.all()
    if is_unique and geometry.least_condition <= SLOW_CONDITION:
        return [Scale.NONE, Scale.STANDARD, Scale.WHITEN]
    return [Scale.STANDARD, Scale.WHITEN]


def _propose(
    problem: LinearProblem, scale: Scale, optimizer: Optimizer | None, goal: float | None
) -> Plan:
    rates = RateAnalysis(problem, scale, optimizer or GradientDescent())
    if not (rates.best and (limit := rates.limit)):
        way = problem.scaling(scale).point(problem.optimum.params - problem.start)
        distance = float(np.abs(way).max()) or problem.typical.residual
        return decaying_plan(scale, rates.optimizer, distance, rates.lambda_max)
    # At the limit the steepest direction bounces for ever, so stay a little inside it.
    lr = tidy(min(rates.best, 0.98 * limit))
    condition = rates.lambda_max / rates.local.lambda_min
    if optimizer is None and condition > PLAIN_CONDITION:
        decay = 1 - tidy(max(2 / (math.sqrt(condition) + 1), 1e-9))
        rates = RateAnalysis(problem, scale, Nesterov(round(decay, 12)))
        lr = tidy(1 / rates.lambda_max, down=True)
    steps = _enough_steps(rates, lr, goal)
    if rates.certainty is Certainty.BOUND:
        steps = 1.5 * steps + 10  # Far from the optimum the loss is not quadratic.
    return Plan(scale, rates.optimizer, lr, int(min(steps, 1e18)))


def _enough_steps(rates: RateAnalysis, lr: float, goal: float | None) -> float:
    """A remedy names the exact number. For a `goal`, the slowest direction gives a quick one."""
    if goal and rates.certainty is Certainty.EXACT:
        spectrum, optimizer = rates.local, rates.linear
        factor = max(optimizer.factor(lr, c) for c in (spectrum.lambda_min, spectrum.lambda_max))
        if 0 < factor < 1 and (excess := float(spectrum.excess.sum())) > goal:
            log_ratio = (math.log(excess) - math.log(goal)) / 2
            # With momentum the error is up to (1 + k (1 - factor)) factor^k after k steps.
            log_ratio += math.log(1 + 2 * log_ratio) if optimizer.momentum else 0
            return math.ceil(log_ratio / -math.log(factor))
    return rates.steps_needed(lr, goal) or 0


def _newton(problem: LinearProblem, most: int | None) -> Trace:
    if problem.loss.quadratic:  # There it is whitened descent, at the rate that takes one step.
        trace = _whitened(problem, most)
        return replace(trace, plan=replace(trace.plan, optimizer=Newton(), lr=None))
    trace = problem.solution.trace(Newton(), Scale.WHITEN, most)
    return replace(trace, path=problem.geometry.whitening.params(trace.path))


def _whitened(problem: LinearProblem, most: int | None) -> Trace:
    """Whitened descent on squared error, with exact gradients if it needs them."""
    plan = Plan(Scale.WHITEN, GradientDescent(), 1 / problem.curvature, 2 if most is None else most)
    if not problem.needs_refining:
        return problem.run(replace(plan, steps=min(plan.steps, 2)))
    whitening = problem.geometry.whitening
    start = whitening.params(whitening.point(problem.start))
    path = np.array([start, *problem.refinement][: None if most is None else most + 1])
    return Trace(replace(plan, steps=len(path) - 1), path, problem.values(path))
