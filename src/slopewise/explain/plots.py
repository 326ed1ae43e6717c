"""Matplotlib figures: the fit, the loss curve, and the path on the contours."""

import io
import math
import textwrap
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from threading import RLock
from typing import Any

import numpy as np
from matplotlib import font_manager, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from slopewise.engine.arrays import Array
from slopewise.engine.descent import Trace
from slopewise.engine.diagnosis.rates import RateAnalysis
from slopewise.engine.diagnosis.verdict import Outcome
from slopewise.engine.losses import probability
from slopewise.engine.models.linear import LinearProblem
from slopewise.explain import plane
from slopewise.explain.explanation import printable
from slopewise.explain.methods import headline
from slopewise.words import number, say, written

ACCENT, INK, MUTED = "#d9480f", "#22303c", "#9aa7b2"
MOST_POINTS = 2000
MOST_ACROSS = 3
MOST_COEFFICIENTS = 15
LONGEST_NAME = 18
HUGE = 1e200  # Matplotlib overflows on axes much longer than this.
CHINESE_FONTS = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "Noto Sans SC", "Source Han Sans SC"),
    *("PingFang SC", "Hiragino Sans GB", "Microsoft YaHei", "SimHei", "WenQuanYi Micro Hei"),
)
_STYLING = RLock()


#: Draws one chart, with its title.
Panel = Callable[[Axes], None]


class Picture(Figure):
    """Charts side by side. It shows itself in a notebook without pyplot."""

    panels: Sequence[Panel] = ()

    def _repr_png_(self) -> bytes:
        png = io.BytesIO()
        self.savefig(png, format="png", dpi=90)
        return png.getvalue()


def picture(title: str, panels: Sequence[Panel]) -> Picture:
    rows = math.ceil(len(panels) / MOST_ACROSS)
    across = math.ceil(len(panels) / rows)
    with _styled():
        figure = Picture((4.4 * across, 4.2 * rows), dpi=130, layout="constrained")
        figure.suptitle(textwrap.fill(title, 42 * across), x=0.01, ha="left", fontsize=13)
        for place, draw in enumerate(panels, 1):
            draw(figure.add_subplot(rows, across, place))
    figure.panels = panels
    return figure


def as_svg(draw: Panel) -> tuple[str, bytes]:
    """A chart's title, and the chart alone, at a size whose labels can be read on a phone."""
    with _styled():
        figure, svg = Figure((3.9, 3.4), layout="constrained"), io.BytesIO()
        draw(axes := figure.add_subplot())
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return axes.get_title("left"), svg.getvalue()


def of_run(
    rates: RateAnalysis,
    trace: Trace,
    outcome: Outcome,
    intervals: Array | None,
    target: str,
    title: str,
    lang: str,
) -> Picture:
    problem, lang, params = rates.problem, drawable(lang), trace.path[-1]
    panels: list[Panel] = [partial(_fit, problem, params, target, lang)]
    # One coefficient without an interval is no picture.
    if outcome is Outcome.CONVERGED and len(problem.data.names) > (intervals is None):
        panels.append(_effects(problem, params, intervals, target, lang))
    panels.append(partial(excess_curve, problem, trace, outcome, lang))
    if view := plane.of_run(rates, trace.path, lang):
        panels.append(path_panel(view, outcome, 61 if problem.loss.quadratic else 31, lang))
    return picture(printable(title), panels)


def of_descent(
    function: Callable[[Array], tuple[float, Array]], trace: Trace, outcome: Outcome, lang: str
) -> Picture:
    lang = drawable(lang)
    panels: list[Panel] = [partial(loss_curve, trace, trace.losses, say("plots.loss", lang), lang)]
    if view := plane.of_path(lambda at: np.array([function(p)[0] for p in at]), trace.path, lang):
        panels.append(path_panel(view, outcome, 41, lang))
    return picture(headline(trace, outcome, lang), panels)


def scatter(axes: Axes, x: Array, y: Array) -> None:
    """Draw rows so that a vector file tells no more of them than the eye can see.

    They are rounded to a thousandth of each axis, and lose their order.
    """
    points = np.column_stack([x, y])
    low, grain = points.min(axis=0), np.ptp(points, axis=0) / 1000
    points = low + np.round((points - low) / np.where(grain > 0, grain, 1)) * grain
    size, alpha = (10, 0.4) if len(points) > 100 else (28, 0.9)
    x, y = points[np.lexsort(points.T)].T
    axes.scatter(x, y, s=size, color=INK, alpha=alpha, lw=0)


@np.errstate(all="ignore")
def _fit(problem: LinearProblem, params: Array, target: str, lang: str, axes: Axes) -> None:
    data, target = problem.data, printable(target)
    rows = np.linspace(0, data.rows - 1, min(data.rows, MOST_POINTS)).astype(int)
    X, y = data.take(rows)
    scores = np.clip(X @ params[:-1] + params[-1], -HUGE, HUGE)
    if X.shape[1] == 1:
        across, label = X[:, 0].astype(float), printable(data.names[0])
        ends = np.linspace(across.min(), across.max(), 200)
        line = np.clip(ends * params[0] + params[-1], -HUGE, HUGE)
    else:
        key = "plots.logit" if problem.loss.classifies else "plots.predicted"
        across, label = scores, say(key, lang, target=target)
        ends = line = np.linspace(across.min(), across.max(), 200)
    if problem.loss.classifies:
        line = probability(line)
    scatter(axes, across, y)
    low, high = axes.get_ylim()  # A diverged line must not squash the data.
    axes.plot(ends, line, color=ACCENT)
    room = (high - low) / 2
    axes.set_ylim(max(min(low, line.min()), low - room), min(max(high, line.max()), high + room))
    axes.set(title=say("plots.fit", lang), xlabel=label, ylabel=target)


def _effects(
    problem: LinearProblem, params: Array, intervals: Array | None, target: str, lang: str
) -> Panel:
    """Coefficients in different units can share an axis once each is times its column's spread."""
    names, spreads = problem.data.names, np.linalg.norm(problem.summary.root[:, :-1], axis=0)
    intervals = None if intervals is None else intervals[: len(names)] * spreads[:, None]
    key = "log_odds" if problem.loss.classifies else "effect"
    label = say(f"trust.plot.{key}", lang, target=clipped(printable(target)))
    return partial(coefficients, names, params[:-1] * spreads, intervals, label, lang)


def excess_curve(
    problem: LinearProblem, trace: Trace, outcome: Outcome, lang: str, axes: Axes
) -> None:
    excess = np.maximum(problem.excess(trace.path, trace.losses), 1e-6 * problem.tolerance)
    loss_curve(trace, excess, say("plots.excess", lang), lang, axes)
    if excess.min() < 1e6 * problem.tolerance or outcome is Outcome.UNFINISHED:
        level = np.log10(problem.tolerance)
        axes.axhline(level, color=MUTED, linestyle="--", linewidth=1)
        where = ("axes fraction", "data")
        axes.annotate(say("plots.converged", lang), (0.02, level), xycoords=where, va="bottom")


def series(
    axes: Axes, steps: Array, values: Array, lang: str, may_be_log: bool = True, **style: Any
) -> None:
    """Draw values against steps, on a log axis if they are all positive."""
    # Matplotlib's own log axis overflows on the values of a diverged run.
    if may_be_log and values.min() > 0:
        values = np.log10(values)
        axes.yaxis.set_major_locator(MaxNLocator(6, integer=True))
        axes.yaxis.set_major_formatter(FuncFormatter(lambda y, _: number(10.0 ** min(y, 308))))
    usual: dict[str, Any] = {
        "color": ACCENT,
        "marker": "o" if len(values) < 40 else "",
        "markersize": 3,
    }
    axes.plot(steps, np.clip(values, -HUGE, HUGE), **usual | style)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: written(round(x), lang)))


def coefficients(
    names: Sequence[str], values: Array, intervals: Array | None, label: str, lang: str, axes: Axes
) -> None:
    """A dot for each value, on the line of its interval. One that may be zero is hollow."""
    shown = np.sort(np.argsort(-np.abs(values), kind="stable")[:MOST_COEFFICIENTS])
    places, faces = np.arange(len(shown)), np.full(len(shown), ACCENT)
    axes.axvline(0, color=MUTED, linewidth=1)
    if intervals is not None:
        low, high = intervals[shown].T
        axes.hlines(places, low, high, color=ACCENT, linewidth=2)
        faces[(low <= 0) & (high >= 0)] = "white"
    axes.scatter(values[shown], places, s=30, c=faces.tolist(), edgecolors=ACCENT, zorder=3)
    axes.set_yticks(places, [clipped(printable(names[index])) for index in shown])
    axes.locator_params(axis="x", nbins=4)
    key = "largest" if len(shown) < len(names) else "bare" if intervals is None else "title"
    axes.set(title=say(f"trust.plot.{key}", lang, n=len(shown)), ylim=(len(shown) - 0.5, -0.5))
    axes.set_xlabel(label)


def clipped(name: str) -> str:
    return name if len(name) <= LONGEST_NAME else f"{name[:8]}…{name[9 - LONGEST_NAME :]}"


def loss_curve(trace: Trace, values: Array, label: str, lang: str, axes: Axes) -> None:
    entries = np.unique(np.linspace(0, len(values) - 1, MOST_POINTS).astype(int))
    series(axes, entries * trace.plan.every, values[entries], lang)
    axes.set(title=say("plots.curve", lang), xlabel=say("plots.step", lang), ylabel=label)


def path_panel(view: plane.Plane, outcome: Outcome, size: int, lang: str) -> Panel:
    """The contours take passes over the rows, so they are found once however often it is drawn."""
    window = view.window(outcome is Outcome.DIVERGED)
    return partial(_contours, view, window, view.grid(window, size), lang)


def _contours(
    view: plane.Plane, window: Array, grid: tuple[Array, Array, Array], lang: str, axes: Axes
) -> None:
    a, b, losses = grid
    finite = losses[np.isfinite(losses)]
    levels = np.unique(np.quantile(finite if finite.size else 0, np.linspace(0.06, 0.98, 11) ** 2))
    if len(levels) > 1:
        axes.contour(a, b, losses, levels, colors=MUTED, linewidths=0.7, linestyles="solid")
    path = view.visible_path(window, MOST_POINTS)
    axes.plot(*path.T, color=ACCENT, marker="o", markersize=2.5, linewidth=1)
    for key, spot, marker in (("start", path[0], "o"), ("optimum", view.optimum, "+")):
        if spot is not None:
            axes.plot(*spot, marker=marker, color=INK, markersize=5 if key == "start" else 11)
            axes.annotate(
                say(f"plots.{key}", lang), (spot[0], spot[1]), (7, 6), textcoords="offset points"
            )
    labels = [printable(label) for label in view.labels]
    axes.set(title=say("plots.path", lang), xlabel=labels[0], ylabel=labels[1])
    axes.set(xlim=window[:, 0], ylim=window[:, 1], box_aspect=1)
    axes.locator_params(nbins=4)


@cache
def _chinese_fonts() -> list[str]:
    installed = set(font_manager.get_font_names())
    return [name for name in CHINESE_FONTS if name in installed][:1]


def drawable(lang: str) -> str:
    """Without a Chinese font, English labels are more use than empty boxes."""
    return "en" if lang == "zh" and not _chinese_fonts() else lang


@contextmanager
def _styled() -> Iterator[None]:
    """Matplotlib's settings are global, so two threads would each restore the other's."""
    style: dict[Any, Any] = {
        "font.family": ["DejaVu Sans", *_chinese_fonts()],
        "font.size": 9.5,
        "text.parse_math": False,  # A column named $a_b$ is a name, not a formula.
        "text.usetex": False,
        "svg.fonttype": "path",  # The reader may lack the font.
        "svg.hashsalt": "slopewise",  # The same run gives the same file.
        "axes.formatter.use_mathtext": False,
        "axes.titlelocation": "left",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.edgecolor": MUTED,
        **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], INK),
        **dict.fromkeys(["figure.facecolor", "axes.facecolor"], "white"),  # Under any theme.
    }
    with _STYLING, rc_context(style):
        yield
