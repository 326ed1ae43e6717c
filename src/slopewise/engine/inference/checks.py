"""The findings about a fitted model. A remedy is offered only after it has been tried."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from slopewise.engine.data import Data
from slopewise.engine.diagnosis.finding import Code, Finding
from slopewise.engine.inference.assessment import Assessment
from slopewise.engine.inference.curved_residuals import Term, find_term
from slopewise.engine.inference.folds import FEWEST_ROWS, subset
from slopewise.engine.inference.influence import find_influence
from slopewise.engine.inference.outliers import find_outliers, without_remote_rows
from slopewise.engine.inference.scoring import HeldOut, Tally
from slopewise.engine.least_squares.summary import summarize
from slopewise.engine.models.linear import LinearProblem
from slopewise.engine.models.softmax import SoftmaxProblem

OVERFIT_RATIO = 1.5  # Held-out loss over training loss, below which nothing is amiss.
OVERFIT_GAP = 0.2  # A wide gap between the two, as a share of the best constant's loss.
OVERFIT_CURE = 0.95  # A narrower gap counts only if a penalty cuts the held-out loss to this.
#: A model has room to overfit if it has fewer rows than the first number for each coefficient
#: beyond the second. Classes tell less than quantities.
CROWDED, CROWDED_FOR_CLASSES = (5, 3), (10, 4)
CHANCE_GAIN = 1.0  # Noise can beat a constant by about this many rows' share of the loss.
USEFUL, USEFUL_FOR_CLASSES = 1 / 3, 1 / 5  # What a useful model removes of a constant's loss.
DOUBT = 2.0  # The standard errors by which a model must fall short of that to be ruled out.


@dataclass(eq=False)
class Checks:
    """What was found, what was looked for and not found, and what the rows are too few to show."""

    findings: list[Finding] = field(default_factory=list)
    passed: list[Code] = field(default_factory=list)
    undecided: list[Code] = field(default_factory=list)

    def found(self, code: Code) -> Finding | None:
        return next((each for each in self.findings if each.code is code), None)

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
    if not isinstance(assessment.problem, SoftmaxProblem):  # There a row has no one residual.
        _check_residuals(assessment, checks)
    if checks.found(Code.INFLUENTIAL_ROWS):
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
    loss, intercept = assessment.problem.loss, assessment.problem.fit_intercept
    sample = assessment.sample.data(assessment.data.names)
    if sample.rows < len(sample.names) + 6 or not np.ptp(sample.y):
        return
    found = None if loss.classifies else find_outliers(sample, intercept)
    bulk = subset(sample, ~found.mask) if found else sample
    if loss.classifies:
        bulk = without_remote_rows(sample, intercept)
    term = find_term(assessment.problem.on(bulk), assessment.ranges[0] > 0)
    curved = _curved(assessment, bulk, term) if term else None
    if found and term and curved and found.mask.any():
        beyond = find_outliers(term.added_to(sample), intercept)
        found = found if beyond and beyond.mask.any() else None
    if found and loss.quadratic:
        checks.record(Code.INFLUENTIAL_ROWS, find_influence(assessment, summarize(bulk), found.fit))
    if term and curved and bulk.rows < sample.rows:
        # Unless the outliers are reported, the figures should be those that the remedy will give.
        on_all = not checks.found(Code.INFLUENTIAL_ROWS) and _curved(assessment, sample, term)
        left_out = {"rows_tried": sample.rows, "rows_left_out": sample.rows - bulk.rows}
        curved = on_all or replace(curved, numbers=curved.numbers | left_out)
    if curved or not term:
        checks.record(Code.CURVED_RESIDUALS, curved)


def _curved(assessment: Assessment, bulk: Data, term: Term) -> Finding | None:
    """The caller, who knows where the columns came from, turns `cause` into a remedy."""
    extended, tallies = term.added_to(bulk), []
    if assessment.problem.loss.classifies and not assessment.problem.on(extended).optimum.exists:
        return None  # The new column would separate the classes, and leave no model at all.
    for data in (bulk, extended):
        validation = Assessment(assessment.problem.on(data), assessment.seed).validation
        if validation.obstacle:
            return None
        tallies.append(validation.tally())
    if not tallies[1].loss < tallies[0].loss:
        return None
    numbers = {**_errors(assessment, before=tallies[0], after=tallies[1]), "rows_tried": bulk.rows}
    return Finding(Code.CURVED_RESIDUALS, term.transform, [bulk.names[term.column]], numbers, {})


def _check_overfit(assessment: Assessment, validated: HeldOut, checks: Checks) -> None:
    problem, rows, size = assessment.problem, validated.rows, len(assessment.data.names)
    code, training = Code.OVERFIT, assessment.training
    loss, baseline = validated.model.mean_loss, validated.constant.mean_loss
    if loss <= max(OVERFIT_RATIO * training.mean_loss, 1e-12 * baseline):
        return checks.record(code, None)
    is_wide_gap = loss - training.mean_loss > OVERFIT_GAP * baseline
    # With few coefficients for the rows, a gap says more of the folds' luck than of the model.
    rows_for_each, free = CROWDED_FOR_CLASSES if problem.loss.classifies else CROWDED
    if rows > rows_for_each * (size - free):
        return checks.undecided.append(code) if is_wide_gap else checks.record(code, None)
    l2, cured = assessment.validation.best_penalty
    errors = _errors(assessment, training=training, before=validated.model, after=cured)
    numbers = {**errors, "rows": rows, "size": size, "l2": l2}
    if cured.mean_loss < (0.999 if is_wide_gap and not problem.l2 else OVERFIT_CURE) * loss:
        remedy = {"l2": "auto", "penalty": None}
        return checks.record(code, Finding(code, "curable", [], numbers, remedy))
    if is_wide_gap and not problem.l2:
        return checks.record(code, Finding(code, "incurable", [], numbers, {}))
    return None if is_wide_gap else checks.record(code, None)


def _check_constant(assessment: Assessment, held_out: HeldOut, checks: Checks) -> None:
    """On few rows a useful model often fails to beat a constant, so that alone shows nothing."""
    code, problem = Code.NO_BETTER_THAN_CONSTANT, assessment.problem
    if _beats_constant(problem, held_out):
        return checks.record(code, None)
    numbers = _errors(assessment, model=held_out.model, constant=held_out.constant)
    cause = "worse" if numbers["model"] >= numbers["constant"] else "chance"
    validated = assessment.cross_validated
    is_shown = held_out is not validated and _test_rules_out_use(problem, held_out)
    if isinstance(validated, HeldOut) and _beats_constant(problem, validated):
        cause = "test"
    else:
        is_shown = is_shown or bool(checks.found(Code.OVERFIT)) or _fit_rules_out_use(assessment)
    if not is_shown:
        return checks.undecided.append(code)
    return checks.record(code, Finding(code, cause, [], numbers, {}))


def _beats_constant(problem: LinearProblem, held_out: HeldOut) -> bool:
    model, constant = held_out.model, held_out.constant
    # One confident mistake can outweigh many right answers in the loss.
    if problem.loss.classifies and model.error < 0.7 * constant.error:
        return True
    gain = constant.mean_loss - model.mean_loss
    return gain > CHANCE_GAIN * _usual_loss(problem, constant) / held_out.rows


def _fit_rules_out_use(assessment: Assessment) -> bool:
    """Whether a useful model would have fitted its own rows better than this one does.

    Its likelihood-ratio statistic would be a noncentral χ², whose root is close to normal, with a
    standard deviation of at most 1.
    """
    problem, rows = assessment.problem, assessment.data.rows
    size = len(assessment.data.names) * max(len(problem.shares) - 1, 1)
    gain, useful = _deviance_gains(problem, assessment.training, assessment.baseline)
    statistic = gain * max(rows - (size + 3) / 2, 1)  # Bartlett's correction for few rows.
    return math.sqrt(max(statistic, 0)) < math.sqrt(useful * rows + size - 1) - DOUBT


def _test_rules_out_use(problem: LinearProblem, test: HeldOut) -> bool:
    """The same on test rows, where the statistic's variance is four times its mean."""
    gain, useful = _deviance_gains(problem, test.model, test.constant)
    return gain < useful - DOUBT * math.sqrt(4 * useful / test.rows)


def _deviance_gains(problem: LinearProblem, model: Tally, constant: Tally) -> tuple[float, float]:
    """By how much this model lowers a row's deviance, and by how much a useful one would."""
    gain = constant.mean_loss - model.mean_loss
    if problem.loss.classifies:
        return 2 * gain, 2 * USEFUL_FOR_CLASSES * constant.mean_loss
    usual = _usual_loss(problem, constant)
    if gain >= usual or not usual:
        return math.inf if usual else -math.inf, 0.0
    return -math.log1p(-gain / usual), -math.log1p(-USEFUL)


def _usual_loss(problem: LinearProblem, constant: Tally) -> float:
    """Under a robust loss, outliers add alike to every model's loss, and nothing to chance."""
    return min(constant.mean_loss, math.inf if problem.loss.quadratic else problem.typical.loss)


def _errors(assessment: Assessment, **tallies: Tally) -> dict[str, Any]:
    """Squared error is given as its root, which is in the target's units."""
    if assessment.problem.loss.quadratic:
        return {"measure": "rmse", **{k: (v.error / v.mass) ** 0.5 for k, v in tallies.items()}}
    return {"measure": "loss", **{name: tally.mean_loss for name, tally in tallies.items()}}
