"""A run on the workbench. A linear model's rows are not read again for another rate."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from slopewise.api import Run, analyze
from slopewise.api.formula_problem import NOT_FOR_FORMULAS, read_problem
from slopewise.api.formula_run import FormulaRun
from slopewise.api.inputs import Source
from slopewise.api.linear_run import LinearRun
from slopewise.api.options import Call, Method, loss_from
from slopewise.api.trust import Trust
from slopewise.engine.arrays import Array
from slopewise.engine.fast.threads import limit_blas
from slopewise.engine.losses import Loss
from slopewise.engine.models.linear import LinearProblem
from slopewise.engine.nonlinear.levenberg_marquardt import LevenbergMarquardt
from slopewise.formula.equation import LEFT_SIDE
from slopewise.lab.workbench.bench import MARKS, Bench, Options
from slopewise.lab.workbench.columns import quoted
from slopewise.lab.workbench.limits import enforce, in_time

#: The options of `fit` that shape the loss,
SHAPING = ("target", "features", "drop", "weights", "loss", "l2", "penalty", "intercept", "start")
#: and those that only say how to descend it.
STEERING = ("lr", "steps", "optimizer", "scale", "schedule", "batch_size", "seed")
ROWS_PLOTTED = 400


class Sample(NamedTuple):
    """The rows that are plotted."""

    X: Array
    y: Array

    @classmethod
    def of(cls, source: Source) -> "Sample":
        # Every so-manyth row could fall in step with a table that is sorted or seasonal.
        rows, random = source.data.rows, np.random.default_rng(0)
        return cls(*source.data.take(np.sort(random.choice(rows, min(rows, ROWS_PLOTTED), False))))


@dataclass
class Study:
    """All that depends on the rows and the loss, but not on the descent."""

    shaping: Options
    source: Source
    problem: LinearProblem
    trust: Trust
    sample: Sample
    #: The last run, which serves again for another view of it or a download.
    run: LinearRun | None = None

    @classmethod
    def of(cls, bench: Bench, shaping: Options) -> "Study":
        land = analyze(bench.table, **shaping)
        source, problem = land.source, land.rates.problem
        trust = Trust(source, problem, bench.options.get("seed", 0), None)
        return cls(shaping, source, problem, trust, Sample.of(source))


def loss_of(run: Run) -> Loss:
    loss: Loss = run.objective.loss if isinstance(run, FormulaRun) else run.problem.loss
    return loss


def for_fit(bench: Bench, options: Options) -> Options:
    """The options as `fit` takes them. The page's `terms` are added to the usual features."""
    plain = {name: value for name, value in options.items() if name != "terms"}
    if formula := options["formula"]:
        if not LEFT_SIDE.match(formula):
            formula = f"{quoted(options['target'])} = {formula}"
        return plain | NOT_FOR_FORMULAS | {"formula": formula, "target": None, "scale": None}
    if not (terms := options["terms"]):
        return plain | {"features": None}
    unused = {options["target"], *options["drop"]}
    has_usual = any(column.width and column.name not in unused for column in bench.offered)
    enforce("features", bench.width + len(terms))
    enforce("cells", bench.table.rows * len(terms))
    usual = bench.usual_features(options) if has_usual else []
    return plain | {"features": [*dict.fromkeys([*usual, *terms])]}


@contextmanager
def fitted(bench: Bench, options: Options) -> Iterator[tuple[Run, Sample]]:
    """The run that `fit` makes with these options. Its diagnosis is lazy, so use it inside."""
    steering = {name: options[name] for name in STEERING if name in options}
    with in_time(), limit_blas(bench.cells):
        if options["formula"]:
            curve = _of_formula(bench, options, Method(**steering, solver=LevenbergMarquardt()))
            yield curve, Sample.of(curve.source)
        else:
            with _studied(bench, options) as study:
                run = study.run
                if run is None or run.call.options != options:
                    run = _of_linear(study, options, Method(**steering))
                    study.run = run if bench.has_room_for(run.trace) else None
                yield run, study.sample


def _of_formula(bench: Bench, options: Options, method: Method) -> Run:
    loss = options["loss"] and loss_from(options["loss"])
    marks: Any = {name: options.get(name) for name in MARKS}
    problem = read_problem(bench.table, None, loss, {"weights": None} | options, marks)
    return FormulaRun(problem, method, Call(None, options), None)


def _of_linear(study: Study, options: Options, method: Method) -> LinearRun:
    problem, plan = study.problem, method.plan(study.source.data.rows)
    enforce("path", plan.steps // plan.every * len(problem.start))
    run = LinearRun(study.source, problem, method.descend(problem), Call(None, options))
    run.trust = study.trust
    return run


@contextmanager
def _studied(bench: Bench, options: Options) -> Iterator[Study]:
    """Lend out the table's study. Meanwhile another caller makes its own, so that neither waits."""
    shaping = {name: options[name] for name in (*SHAPING, *MARKS) if name in options}
    try:
        study = bench.idle.pop()
    except IndexError:
        study = None
    if study is None or study.shaping != shaping:
        study = Study.of(bench, shaping)
    try:
        yield study
    finally:
        bench.idle = [study]
