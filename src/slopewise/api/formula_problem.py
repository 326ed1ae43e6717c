"""`fit` and `analyze` with a formula: from its text and a table to a run."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import numpy as np

from slopewise.api.inputs import Reading, Source, gather, is_dask, is_table, open_table
from slopewise.api.options import Method
from slopewise.engine.arrays import Array, real_array
from slopewise.engine.chunked_data import MOST_GATHERED
from slopewise.engine.data import SMALLEST, as_columns, default_names
from slopewise.engine.descent import Scale, Trace, descend
from slopewise.engine.fast.threads import limit_blas
from slopewise.engine.losses import Loss, logistic, mse
from slopewise.engine.models.cross_entropy import Softmax
from slopewise.engine.nonlinear.best_fit import BestFit, best_fit
from slopewise.engine.nonlinear.objective import FormulaObjective
from slopewise.engine.optimizers import Solver
from slopewise.errors import InputError
from slopewise.formula import Equation, Expression, parse_equation
from slopewise.formula.curve import Curve
from slopewise.formula.equation import LEFT_SIDE
from slopewise.words import spelling

#: The options of a linear model that mean nothing beside a formula, and their usual values.
NOT_FOR_FORMULAS = {"features": None, "drop": None, "intercept": True, "l2": 0, "penalty": None}


@dataclass(frozen=True, eq=False)
class FormulaProblem:
    equation: Equation
    source: Source
    objective: FormulaObjective
    #: The starting values that the user gave.
    given: dict[str, float]

    @property
    def start(self) -> Array:
        """Where gradient descent begins. At 0 many formulas have no slope, so the default is 1."""
        return np.array([self.given.get(name, 1.0) for name in self.equation.parameters])

    def on(self, source: Source) -> FormulaObjective:
        """The same formula and loss on other rows."""
        return _objective(self.equation, source, self.objective.loss)

    def as_test(self, test: Any) -> Any:
        """The targets in a pair of arrays pass through the formula's left side."""
        is_pair = isinstance(test, tuple | list) and len(test) == 2 and not self.source.dataset
        return (test[0], _left_side(self.equation, test[1])) if is_pair else test

    def best_fit(self, seed: int) -> BestFit:
        with limit_blas(self.objective.work):
            if fit := best_fit(self.objective, self.given, seed):
                return fit
        if np.isfinite(self.objective.predictions(self.start)).any():  # Some rows are to blame.
            self._check_start()
        raise InputError("curves.error.nowhere_finite", text=self.equation.model.text)

    def descend(self, method: Method) -> tuple[Trace, BestFit | None]:
        """The run, and the automatic fit if the run is the whole of that."""
        plan = replace(method.plan(self.objective.rows), scale=Scale.NONE)
        if method.lr:
            self._check_start()
            return descend(self.objective, self.start, plan), None
        # A formula's parameters differ so much in scale that no rate could be chosen for them.
        if plan.schedule or plan.batch_size or not isinstance(method.rule, Solver | None):
            raise InputError("curves.error.needs_rate")
        fit = self.best_fit(method.seed)
        trace = fit.trace(method.epochs if method.steps is None else method.steps)
        return trace, fit if len(trace.path) == len(fit.solution.points) else None

    def _check_start(self) -> None:
        if not np.isfinite(self.objective.value(self.start)):
            values = dict(zip(self.equation.parameters, self.start, strict=True))
            columns = _columns(self.equation, self.source)
            _check(self.equation.model, columns | values, self.source, finite=True)


def read_problem(
    X: Any, y: Any, loss: Loss | None, options: Mapping[str, Any], reading: Reading
) -> FormulaProblem:
    """`options` are those of `fit` or `analyze`."""
    for name, usual in (NOT_FOR_FORMULAS | {"scale": "none"}).items():
        if options[name] is not None and options[name] != usual:
            raise InputError("curves.error.option", option=_spelt(name, options[name]))
    if isinstance(loss, Softmax):
        raise InputError("curves.error.softmax")
    text, start, weights = options["formula"], options["start"], options["weights"]
    if not isinstance(text, str):
        raise InputError("curves.error.not_text")
    target, y = (y, None) if isinstance(y, str) else (options["target"], y)
    if target is not None and LEFT_SIDE.match(text):
        raise InputError("curves.error.two_targets")
    meant = list(map(str, start)) if isinstance(start, Mapping) else []
    classes: Any = None if loss else "if_text"
    read = partial(gather, weights=weights, loss=loss or mse, reading=reading, classes=classes)
    X = open_table(X, reading) if is_table(X) else X
    names = X.names if is_table(X) else default_names(_width(X))
    if y is None and not is_table(X):
        raise InputError("api.no_targets")
    if y is not None:  # Targets that are given apart are known as y.
        target = None if LEFT_SIDE.match(text) else "y"
    text = text if target is None else f"{target} = {text}"
    equation = parse_equation(text, names if y is None else [*names, "y"], meant)
    left, inputs = equation.target, equation.inputs
    if y is None:
        source = read(
            X, None, left.names[0] if left.is_name else left.text, inputs, None, numeric=True
        )
    elif left.names != ("y",) or "y" in inputs:
        raise InputError("curves.error.arrays", names=list(names))
    else:
        unused = [name for name in names if name not in inputs]
        features, drop = (inputs, None) if is_table(X) else (None, unused)
        source = read(X, _left_side(equation, y), None, features, drop, numeric=True)
        source = replace(source, target=left.text)
    if len(source.classes or ()) > 2:
        raise InputError("curves.error.softmax")
    if not source.data.chunks.local or source.data.size > MOST_GATHERED:
        raise InputError("curves.error.in_memory", limit=MOST_GATHERED)
    source = replace(source, data=source.data.in_memory)
    if source.data.rows < (size := len(equation.parameters)):
        raise InputError("curves.error.few_rows", size=size, rows=source.data.rows)
    objective = _objective(equation, source, loss or (logistic if source.classes else mse))
    return FormulaProblem(equation, source, objective, _given(start, equation.parameters))


@np.errstate(all="ignore")
def _objective(equation: Equation, source: Source, loss: Loss) -> FormulaObjective:
    data, columns = source.data.in_memory, _columns(equation, source)
    if not np.isfinite(data.X.sum() + data.y @ data.y):
        raise data.fault()
    for name, values in (columns | {source.target: data.y}).items():
        if 0 < (size := max(values.max(), -values.min())) < SMALLEST or size > 1 / SMALLEST:
            raise InputError("engine.out_of_range", column=name)
    if loss.classifies and np.ptp(data.y) == 0:
        raise InputError("engine.one_class")
    # An infinity may do no harm: at a dose of 0, log(dose) only takes a sigmoid to its end.
    _check(equation.model, columns, source, finite=False)
    return FormulaObjective(Curve(equation, columns), data.y, data.weights, loss)


def _columns(equation: Equation, source: Source) -> dict[str, Array]:
    X = source.data.in_memory.X
    return {name: np.ascontiguousarray(X[:, i], float) for i, name in enumerate(equation.inputs)}


def _check(model: Expression, values: Mapping[str, Any], source: Source, finite: bool) -> None:
    try:
        model.check(values, finite=finite)
    except InputError as error:
        if (place := source.lines([cast(int, error.values["row"])])[0]).unit == "line":
            raise InputError("formula.undefined_line", **error.values, line=place.number) from None
        raise InputError("formula.undefined_row", **error.values | {"row": place.number}) from None


def _width(X: Any) -> int:
    return int((X if is_dask(X) and X.ndim == 2 else as_columns(X)).shape[1])


def _left_side(equation: Equation, y: Any) -> Any:
    if equation.target.is_name:
        return y
    equation.target.check(values := {"y": real_array(y, "y")})
    return equation.target(values)


def _given(start: Any, names: tuple[str, ...]) -> dict[str, float]:
    """From values by name, or from a value for each parameter in order."""
    if start is None:
        return {}
    is_named = isinstance(start, Mapping)
    keys = list(map(str, start)) if is_named else list(names)
    values = np.atleast_1d(real_array(list(start.values()) if is_named else start, "start"))
    for key in keys:
        if key not in names:
            raise InputError("curves.error.start_name", name=key, names=list(names))
    if values.shape != (len(keys),):
        raise InputError("curves.error.start_length", names=list(names))
    if not np.isfinite(values).all():
        raise InputError("engine.start_not_finite")
    return dict(zip(keys, map(float, values), strict=True))


def _spelt(name: str, value: object) -> str:
    return spelling()(name, False if value is False else None)
