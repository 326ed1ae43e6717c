"""The figures of a formula's fit, and of a fit with several classes."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes

from slopewise.engine.arrays import Array
from slopewise.engine.data import Data
from slopewise.engine.diagnosis.formula import FormulaEvidence
from slopewise.engine.diagnosis.linear import LinearEvidence
from slopewise.engine.diagnosis.verdict import Outcome
from slopewise.engine.losses import probability
from slopewise.engine.models.softmax import SoftmaxProblem
from slopewise.explain import plane, plots
from slopewise.explain.explanation import printable
from slopewise.explain.methods import headline
from slopewise.explain.plots import ACCENT, HUGE, INK, MOST_POINTS, MUTED, Panel, Picture
from slopewise.formula import Equation
from slopewise.words import number, say

MOST_CELLS = 12  # With more classes than this, the counts would not fit in their cells.


@np.errstate(all="ignore")
def of_formula(
    run: FormulaEvidence, outcome: Outcome, equation: Equation, data: Data, lang: str
) -> Picture:
    lang, trace, classifies = plots.drawable(lang), run.trace, run.objective.loss.classifies
    coef = dict(zip(equation.parameters, trace.path[-1], strict=True))

    def predict(X: Array) -> Array:
        values = equation.model(dict(zip(equation.inputs, X.T, strict=True)) | coef)
        return np.clip(probability(values) if classifies else values, -HUGE, HUGE)

    X, y = data.take(np.linspace(0, data.rows - 1, min(data.rows, MOST_POINTS)).astype(int))
    predictions, target = np.nan_to_num(predict(X)), printable(equation.target.text)
    if len(equation.inputs) == 1:
        x, label = X[:, 0], printable(equation.inputs[0])
        # A dose or a size that spans decades is crowded into a corner by a linear axis.
        is_log = x.min() > 0 and np.median(x) - x.min() < np.ptp(x) / 20
        grid = (np.geomspace if is_log else np.linspace)(x.min(), x.max(), MOST_POINTS)
        curve = grid, predict(grid[:, None])
    else:
        x, label, is_log = predictions, say("plots.predicted", lang, target=target), False
        curve = np.sort(x), np.sort(x)

    def points(values: Array, title: str, ylabel: str, axes: Axes) -> None:
        plots.scatter(axes, np.log10(x) if is_log else x, values)
        if is_log:
            axes.xaxis.set_major_formatter(lambda power, _: number(10.0**power))
            axes.locator_params(axis="x", integer=True)
        axes.locator_params(axis="x", nbins=5)
        axes.set(title=title, xlabel=label, ylabel=ylabel)

    def fit(axes: Axes) -> None:
        points(y, say("plots.fit", lang), target, axes)
        limits = axes.get_ylim()  # A pole, or a diverged curve, must not squash the data.
        axes.plot(np.log10(curve[0]) if is_log else curve[0], curve[1], color=ACCENT)
        room, (low, high) = np.ptp(limits) / 2, axes.get_ylim()
        axes.set_ylim(max(low, limits[0] - room), min(high, limits[1] + room))

    def residuals(axes: Axes) -> None:
        points(
            y - predictions,
            say("curves.plot.residuals", lang),
            say("curves.plot.residual", lang),
            axes,
        )
        axes.axhline(0, color=ACCENT, linewidth=1)

    panels: list[Panel] = [fit, residuals]
    if trace.plan.lr:
        panels.append(partial(plots.loss_curve, trace, trace.losses, say("plots.loss", lang), lang))
        if data.rows <= MOST_POINTS and (view := plane.of_formula(run, lang)):
            panels.append(plots.path_panel(view, outcome, 41, lang))
    title = printable(equation.text) if run.fit and outcome is Outcome.CONVERGED else ""
    return plots.picture(title if 0 < len(title) < 80 else headline(trace, outcome, lang), panels)


def of_softmax(
    run: LinearEvidence, outcome: Outcome, target: str, title: str, lang: str
) -> Picture:
    problem, lang = run.problem, plots.drawable(lang)
    assert isinstance(problem, SoftmaxProblem)
    panels: list[Panel] = [
        partial(_confusion, problem.confusion(run.trace.path[-1]), problem.classes, target, lang),
        partial(plots.excess_curve, problem, run.trace, outcome, lang),
    ]
    return plots.picture(title, panels)


def _confusion(counts: Array, classes: tuple[str, ...], target: str, lang: str, axes: Axes) -> None:
    """How many rows of each class were taken for each."""
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.pcolormesh(shares, cmap="Oranges", vmin=0, vmax=2)
    step = -(-len(classes) // (2 * MOST_CELLS))
    places, labels = (
        np.arange(len(classes))[::step] + 0.5,
        [plots.clipped(printable(c)) for c in classes[::step]],
    )
    axes.set_xticks(places, labels, rotation=0 if len("".join(labels)) < 30 else 90)
    axes.set_yticks(places, labels)
    for (row, column), count in np.ndenumerate(counts if len(classes) <= MOST_CELLS else []):
        style = {"color": INK if count else MUTED, "fontsize": 9.5 if len(classes) < 7 else 7}
        axes.text(column + 0.5, row + 0.5, f"{count:.0f}", style, ha="center", va="center")
    axes.invert_yaxis()
    predicted = say("plots.predicted", lang, target=printable(target))
    axes.set(title=say("plots.fit", lang), xlabel=predicted, ylabel=printable(target))
