"""The findings about a fitted model. A remedy is offered only after it has been tried."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from slopewise.engine.data import Data
from slopewise.engine.diagnosis.finding import Code, Finding
from slopewise.engine.inference.assessment import Assessment, HeldOut
from slopewise.engine.inference.curvature import Curve, find_curve
from slopewise.engine.inference.distributions import f_tail
from slopewise.engine.inference.folds import FEWEST_ROWS, subset
from slopewise.engine.inference.influence import find_influence
from slopewise.engine.inference.outliers import LeastSquares, find_outliers, without_remote_rows
from slopewise.engine.inference.scoring import Tally
from slopewise.engine.inference.validation import CrossValidation
from slopewise.engine.least_squares.geometry import Geometry
from slopewise.engine.least_squares.summary import Summary, summarize
from slopewise.engine.models.linear import LinearProblem

OVERFIT_RATIO = 1.5  # Held-out loss over training loss, below which nothing is amiss.
OVERFIT_GAP = 0.2  # A wide gap between the two, as a share of the best constant's loss.
OVERFIT_CURE = 0.95  # A narrower gap counts only if a penalty cuts the held-out loss to this.
ROWS_FOR_EACH = 5  # The rows that a coefficient needs. Classes, which tell less, need twice that.
CHANCE_GAIN = 1.0  # Noise can beat a constant by about this many rows' share of the loss.
HUBER_CURE = 0.25  # Huber's loss is offered if it leaves at most this share of the outliers' harm.


@dataclass(eq=False)
class Checks:
    """What was found, and the codes that were looked for and not found."""

    findings: list[Finding] = field(default_factory=list)
    passed: list[Code] = field(default_factory=list)

    def record(self, code: Code, finding: Finding | None) -> None:
        if finding:
            self.findings.append(finding)
        else:
            self.passed.append(code)


def check(assessment: Assessment, held_out: HeldOut | None) -> Checks:
    """`held_out` is from a test table if there is one, and otherwise from cross-validation."""
    checks = Checks()
    if assessment.data.rows < FEWEST_ROWS or not assessment.problem.target_spread:
        return checks
    if assessment.has_changed:
        return checks
    if assessment.has_residuals:
        _check_residuals(assessment, checks)
    if any(finding.code is Code.INFLUENTIAL_ROWS for finding in checks.findings):
        return checks  # Those rows spoil the held-out error too, so it shows nothing more.
    if isinstance(validated := assessment.cross_validated, HeldOut):
        _check_overfit(assessment, validated, checks)
    if not held_out or held_out.rows < FEWEST_ROWS:  # So few test rows show nothing.
        held_out = validated if isinstance(validated, HeldOut) else None
    if held_out and assessment.data.names:
        _check_constant(assessment, held_out, checks)
    return checks


def _check_residuals(assessment: Assessment, checks: Checks) -> None:
    """An outlier can pass for a curve, and the end of a curve for an outlier."""
    loss, intercept = assessment.estimator.loss, assessment.estimator.intercept
    sample = assessment.sample.data(assessment.data.names)
    if sample.rows < len(sample.names) + 6 or not np.ptp(sample.y):
        return
    found = None if loss.classifies else find_outliers(sample, intercept)
    bulk = subset(sample, ~found.mask) if found else sample
    if loss.classifies:
        bulk = without_remote_rows(sample, intercept)
    curve = find_curve(bulk, assessment.estimator, assessment.ranges[0] > 0)
    curved = _curved(assessment, bulk, curve) if curve else None
    if found and curve and curved and found.mask.any():
        beyond = find_outliers(curve.added_to(sample), intercept)
        found = found if beyond and beyond.mask.any() else None
    if found and loss.quadratic:
        checks.record(Code.INFLUENTIAL_ROWS, _influential(assessment, bulk, found.fit))
    if curved or not curve:
        checks.record(Code.CURVED_RESIDUALS, curved)


def _influential(assessment: Assessment, bulk: Data, fit: LeastSquares) -> Finding | None:
    if not (found := find_influence(assessment, summarize(bulk), fit)):
        return None
    problem, rest, names = assessment.problem, found.rest, assessment.data.names
    params = problem.optimum.params
    now, best, huber = map(rest.squared_error, (params, found.without, found.huber))
    variance = float(rest.root[:, -1] @ rest.root[:, -1])
    numbers = {
        "count": found.count,
        "rows": found.outliers.positions.tolist(),
        "r2": 1 - problem.summary.squared_error(params) / problem.target_spread**2,
        "r2_without": 1 - best / variance,
        "coef_without": dict(zip(names, found.without[:-1].tolist(), strict=True)),
        "intercept_without": float(found.without[-1]),
        # These three are measured on the other rows.
        "rmse": now**0.5,
        "rmse_without": best**0.5,
        "rmse_huber": huber**0.5,
        "rows_tried": found.rows_tried,
    }
    moves = np.abs(found.without - params)[:-1] * np.linalg.norm(rest.root[:, :-1], axis=0)
    columns = [names[moves.argmax()]] if names else []
    if columns:  # The coefficient that they move the most.
        numbers |= {
            "before": params[moves.argmax()].item(),
            "after": found.without[moves.argmax()].item(),
        }
    # Huber's fit of clean rows is itself a little off theirs.
    if huber - best <= max(HUBER_CURE * (now - best), min(now - best, 0.05 * best)):
        remedy = {"loss": "huber", "delta": found.delta}
        return Finding(Code.INFLUENTIAL_ROWS, "residual", columns, numbers, remedy)
    return Finding(Code.INFLUENTIAL_ROWS, "leverage", columns, numbers, {})


def _curved(assessment: Assessment, bulk: Data, curve: Curve) -> Finding | None:
    """The caller, who knows where the columns came from, turns `cause` into a remedy."""
    estimator, tallies = assessment.estimator, []
    extended = curve.added_to(bulk)
    if estimator.loss.classifies and not estimator.problem(extended).optimum.exists:
        return None  # The new column would separate the classes, and leave no model at all.
    for data in (bulk, extended):
        validation = CrossValidation.of(data, assessment.seed)
        if validation.obstacle(estimator.loss):
            return None
        tallies.append(validation.tally(estimator))
    if not tallies[1].loss < tallies[0].loss:
        return None
    numbers = {**_errors(assessment, before=tallies[0], after=tallies[1]), "rows_tried": bulk.rows}
    return Finding(Code.CURVED_RESIDUALS, curve.transform, [bulk.names[curve.column]], numbers, {})


def _check_overfit(assessment: Assessment, validated: HeldOut, checks: Checks) -> None:
    problem, rows, size = assessment.problem, validated.rows, len(assessment.data.names)
    training = assessment.tally(problem.optimum.params, assessment.data, problem.summary)
    loss, baseline = validated.model.mean_loss, validated.constant.mean_loss
    if loss <= max(OVERFIT_RATIO * training.mean_loss, 1e-12 * baseline):
        return checks.record(Code.OVERFIT, None)
    is_wide_gap = loss - training.mean_loss > OVERFIT_GAP * baseline
    # With few coefficients for the rows, a gap says more of the folds' luck than of the model.
    if rows <= ROWS_FOR_EACH * (1 + problem.loss.classifies) * (size - 3):
        l2, cured = assessment.best_penalty
        errors = _errors(assessment, training=training, before=validated.model, after=cured)
        numbers = {**errors, "rows": rows, "size": size, "l2": l2}
        if cured.mean_loss < (0.999 if is_wide_gap and not problem.l2 else OVERFIT_CURE) * loss:
            finding = Finding(Code.OVERFIT, "curable", [], numbers, {"l2": "auto", "penalty": None})
            return checks.record(Code.OVERFIT, finding)
        if is_wide_gap and not problem.l2:
            return checks.record(Code.OVERFIT, Finding(Code.OVERFIT, "incurable", [], numbers, {}))
    return None if is_wide_gap else checks.record(Code.OVERFIT, None)


def _check_constant(assessment: Assessment, held_out: HeldOut, checks: Checks) -> None:
    code, problem = Code.NO_BETTER_THAN_CONSTANT, assessment.problem
    if _beats_constant(problem, held_out):
        return checks.record(code, None)
    # One unlucky fold can sink a sound model of a small table, which the F test then vouches for.
    validated = assessment.cross_validated
    is_plain = problem.fit_intercept and not problem.l2 and held_out is validated
    if is_plain and _f_test(problem.summary, held_out.rows) < 0.01:
        return None
    numbers = _errors(assessment, model=held_out.model, constant=held_out.constant)
    cause = "worse" if numbers["model"] >= numbers["constant"] else "chance"
    if isinstance(validated, HeldOut) and _beats_constant(problem, validated):
        cause = "test"
    return checks.record(code, Finding(code, cause, [], numbers, {}))


def _beats_constant(problem: LinearProblem, held_out: HeldOut) -> bool:
    model, constant = held_out.model, held_out.constant
    # One confident mistake can outweigh many right answers in the loss.
    if problem.loss.classifies and model.error < 0.7 * constant.error:
        return True
    # Under a robust loss, outliers add alike to both losses, and nothing to chance.
    usual = min(constant.mean_loss, np.inf if problem.loss.quadratic else problem.typical.loss)
    return constant.mean_loss - model.mean_loss > CHANCE_GAIN * usual / held_out.rows


def _f_test(summary: Summary, rows: int) -> float:
    """The chance that columns of noise would fit the target as well as these do."""
    geometry = Geometry(summary, True, 0.0)
    left, total = (
        summary.squared_error(geometry.least_squares),
        float(geometry.target_root @ geometry.target_root),
    )
    size, dof = geometry.rank, rows - geometry.rank - 1
    if min(size, dof) < 1:
        return 1.0
    return f_tail((total - left) / size / (left / dof), size, dof) if left else 0.0


def _errors(assessment: Assessment, **tallies: Tally) -> dict[str, Any]:
    """Squared error is given as its root, which is in the target's units."""
    if assessment.estimator.loss.quadratic:
        return {"measure": "rmse", **{k: (v.error / v.mass) ** 0.5 for k, v in tallies.items()}}
    return {"measure": "loss", **{name: tally.mean_loss for name, tally in tallies.items()}}
