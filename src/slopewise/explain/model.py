"""A fitted linear model in words and tables: what it is, and how far it can be trusted."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from slopewise.engine.arrays import Array
from slopewise.engine.inference.checks import Checks
from slopewise.engine.inference.reasons import Reason
from slopewise.engine.inference.scoring import HeldOut, Scores
from slopewise.engine.inference.uncertainty import Uncertainty
from slopewise.engine.models.linear import LinearProblem
from slopewise.engine.models.softmax import SoftmaxProblem
from slopewise.explain.estimates import coefficient_table, figure, rounding, score_table
from slopewise.explain.explanation import Row
from slopewise.explain.model_findings import checked
from slopewise.words import catalogue, say, spelling


@dataclass(frozen=True, eq=False)
class Figures:
    """How good a model of any kind is."""

    target: str
    scores: Scores  # On its own rows. The loss includes any penalty.
    uncertainty: Uncertainty | Reason
    held_out: HeldOut | Reason
    test_rows_dropped: int | None  # None if there is no test table.
    classes: tuple[Any, ...] | None
    shares: Array  # Of the weight, for each class.


@dataclass(frozen=True, eq=False, kw_only=True)
class ModelFacts(Figures):
    problem: LinearProblem
    params: Array
    checks: Checks
    places: list[str]  # Where the influential rows are.
    penalty_was_chosen: bool
    median_error: float | None  # Only under a robust loss.


def headline(model: Figures, lang: str) -> str:
    name, factor = ("accuracy", 100) if "accuracy" in model.scores else ("r2", 1)
    held_out = None if isinstance(model.held_out, Reason) else model.held_out.scores[name]
    scores = {"training": model.scores[name], "held_out": held_out}
    texts = {k: _short(factor * v, factor, lang) for k, v in scores.items() if v is not None}
    key = "plain" if "training" not in texts else name + "_held_out" * ("held_out" in texts)
    return say(f"trust.headline.{key}", lang, target=model.target, **texts)


def linear_headline(model: ModelFacts, lang: str) -> str:
    """R² says little of a robust fit whose squared error comes mostly from its outliers."""
    median, dust = model.median_error, 1e-9 * model.problem.target_spread
    if median is None or (model.scores["rmse"] or 0.0) <= 3 * median + dust:
        return headline(model, lang)
    error = figure(median if median > dust else 0.0, lang, 2)
    return say("trust.headline.robust", lang, target=model.target, error=error)


def coefficients(
    problem: LinearProblem,
    params: Array,
    title: str,
    lang: str,
    uncertainty: Uncertainty | None = None,
) -> list[Row]:
    names = [*problem.data.names, *[say("explanation.intercept", lang)] * problem.fit_intercept]
    if isinstance(problem, SoftmaxProblem):  # A column for each class.
        rows = zip(problem.classes, params.reshape(len(problem.classes), -1), strict=True)
        tables = [
            coefficient_table((title, k), names, row, *_sizes(problem), lang) for k, row in rows
        ]
        return [(row[0][0], *(value for _, value in row)) for row in zip(*tables, strict=True)]
    errors = (uncertainty.stderr, uncertainty.intervals(params, 0.95)) if uncertainty else ()
    heading = title, say("explanation.coefficient", lang)
    return coefficient_table(heading, names, params, *_sizes(problem), lang, *errors)


def scores(model: ModelFacts, minimum: float | None, lang: str) -> list[Row]:
    """`minimum` is the lowest possible loss, for a run that has not reached it."""
    problem, training = model.problem, dict(model.scores)
    held_out = None if isinstance(model.held_out, Reason) else dict(model.held_out.scores)
    losses, total = {"loss": _loss_without_penalty(model)}, training.pop("loss")
    if problem.l2 and total is not None:  # The held-out loss has no penalty in it.
        losses["penalised"] = total
    training = losses | ({} if minimum is None else {"minimum": minimum}) | training
    title = say("explanation.fit", lang, rows=problem.data.rows)
    dust = rounding(model.params.reshape(-1, len(problem.data.names) + 1), *_sizes(problem))
    table = score_table(title, problem.loss.name, training, held_out, lang, dust)
    return table + commonest_class(model, lang)


def commonest_class(model: Figures, lang: str) -> list[Row]:
    """The accuracy of always guessing it, if the model has classes."""
    if not model.classes:
        return []
    accuracies = [float(model.shares.max())]
    if isinstance(held_out := model.held_out, HeldOut):
        accuracies.append(1 - held_out.constant.error / held_out.constant.mass)
    name = say("trust.score.baseline", lang, name=model.classes[model.shares.argmax()])
    return [(name, *(figure(each, lang) for each in accuracies))]


def closing(model: ModelFacts, lang: str) -> list[str]:
    """`sources`, how to repeat a chosen penalty, and what was checked."""
    sentences = sources(model, lang)
    if _tests_own_rows(model):
        sentences.insert(1, say("trust.held_out.own_rows", lang))
    if model.penalty_was_chosen:
        options = [spelling()("l2", model.problem.l2), spelling()("penalty", "standard")]
        joint = " " if options[0].startswith("-") else ", "
        key = "auto" if model.test_rows_dropped is None else "auto_beside_test"
        sentences.insert(1, say(f"trust.penalty.{key}", lang, options=joint.join(options)))
    return sentences + checked(model.checks, lang)


def sources(model: Figures, lang: str) -> list[str]:
    """Where the held-out figures come from, and what cannot be given and why."""
    uncertainty, held_out, sentences = model.uncertainty, model.held_out, []
    if uncertainty is held_out and uncertainty in catalogue("trust", lang)["neither"]:
        return [say(f"trust.neither.{uncertainty}", lang)]
    if isinstance(held_out, Reason):
        sentences.append(say(f"trust.no_held_out.{held_out}", lang))
    elif model.test_rows_dropped is None:
        sentences.append(say("trust.held_out.folds", lang))
    else:
        parts = [say("trust.held_out.test", lang, rows=held_out.rows)]
        if model.test_rows_dropped:
            parts.append(say("trust.held_out.test_dropped", lang, rows=model.test_rows_dropped))
        sentences.append(say("language.space", lang).join(parts))
    if isinstance(uncertainty, Reason):
        sentences.append(say(f"trust.no_stderr.{uncertainty}", lang))
    return sentences


def _loss_without_penalty(model: ModelFacts) -> float | None:
    problem, total = model.problem, model.scores["loss"]
    if not problem.l2 or total is None:
        return total
    coef = (problem.parts(model.params)[0] * problem.geometry.units).ravel()
    return max(total - problem.l2 * float(coef @ coef), 0.0)


def _tests_own_rows(model: ModelFacts) -> bool:
    test, loss = model.held_out, _loss_without_penalty(model)
    if model.test_rows_dropped is None or isinstance(test, Reason) or not loss:
        return False
    return test.rows == model.problem.data.rows and math.isclose(test.model.mean_loss, loss)


def _sizes(problem: LinearProblem) -> tuple[Array, float]:
    """How far a unit of each parameter can move a prediction, and the target's spread."""
    summary = problem.summary
    reach = np.abs(summary.mean) + 3 * np.linalg.norm(summary.root, axis=0)
    spread = 1.0 if problem.loss.classifies else problem.target_spread or float(reach[-1])
    return np.append(reach[:-1], 1.0), spread


def _short(score: float, perfect: float, lang: str) -> str:
    """Three digits, or as many as keep a score that is not perfect from looking so."""
    score = round(score, 9) if abs(score) < 1 else score
    texts = (figure(score, lang, digits) for digits in range(3, 10))
    return next((text for text in texts if text != str(perfect)), str(perfect))
