"""Changes to a run that are known to make it converge: by proof, or by having been tried."""

from dataclasses import replace
from typing import Any

from slopewise.engine import automatic
from slopewise.engine.descent import Plan
from slopewise.engine.diagnosis.rates import Certainty, RateAnalysis
from slopewise.engine.diagnosis.verdict import has_arrived
from slopewise.engine.following import follow
from slopewise.engine.least_squares.scaling import Scale
from slopewise.engine.optimizers import GradientDescent

#: A remedy, and the numbers that describe the run it leads to.
Cure = tuple[dict[str, Any], dict[str, Any]]


def cure(terrain: RateAnalysis, plan: Plan) -> Cure:
    """The best rate in the mildest scale that is quick, or failing that an automatic fit."""
    problem, scales = terrain.problem, list(Scale)[list(Scale).index(plan.scale) :]
    is_exact = terrain.certainty is Certainty.EXACT
    budget = max(automatic.PATIENCE, plan.steps) if is_exact else automatic.patience(problem)
    for better in automatic.quick_plans(problem, scales, plan.optimizer, budget):
        if is_exact or has_arrived(problem, follow(problem, better)):
            return change(plan, better)
    return leave_to_us(terrain, plan)


def calm_batches(terrain: RateAnalysis, plan: Plan) -> Cure:
    """A rate that no batch can blow up. The run then ends near the optimum, but not on it."""
    scale = Scale.STANDARD if plan.scale is Scale.NONE else plan.scale
    better = automatic.calm_plan(terrain.problem, replace(plan, scale=scale))
    return change(plan, better)[0], {}


def leave_to_us(terrain: RateAnalysis, plan: Plan) -> Cure:
    """Give every choice back to the automatic fit."""
    options = ["lr", "steps", "scale", "optimizer"]
    options += ["schedule"] * bool(plan.schedule) + ["batch_size", "epochs"] * bool(plan.batch_size)
    trace = automatic.solve(terrain.problem, None, None, None)
    arrives = has_arrived(terrain.problem, trace)
    return dict.fromkeys(options), {"cured_in": trace.steps} if arrives else {}


def change(plan: Plan, better: Plan) -> Cure:
    remedy: dict[str, Any] = {"lr": better.lr}
    if better.scale is not plan.scale:
        remedy["scale"] = better.scale.value
    if better.schedule != plan.schedule:
        remedy["schedule"] = better.schedule and better.schedule.name
    if plan.batch_size and not better.batch_size:
        remedy |= {"batch_size": None, "epochs": None, "steps": better.steps}
    # Only plain descent at a steady rate is sure to be no worse for running longer.
    may_run_on = better.schedule is None and isinstance(better.optimizer, GradientDescent)
    if better.steps > plan.steps or (better.steps < plan.steps and not may_run_on):
        remedy["steps"] = better.steps
    return remedy, {"cured_in": better.steps}
