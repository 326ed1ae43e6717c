"""Matplotlib figures in one style, and the charts that every kind of run shares."""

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
from slopewise.engine.diagnosis.verdict import Outcome
from slopewise.explain import plane
from slopewise.explain.explanation import printable
from slopewise.words import number, say, written

ACCENT, INK, MUTED = "#d9480f", "#22303c", "#9aa7b2"
MOST_POINTS = 2000
MOST_ACROSS = 3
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
        title = textwrap.fill(printable(title), 42 * across)
        figure.suptitle(title, x=0.01, ha="left", fontsize=13)
        for place, draw in enumerate(panels, 1):
            draw(figure.add_subplot(rows, across, place))
    figure.panels = panels
    return figure


def as_svg(draw: Panel) -> tuple[str, bytes]:
    """A chart's title, and the chart alone, at a size whose labels can be read on a phone."""
    with _styled():
        figure, svg = Figure((3.9, 3.4), layout="constrained"), io.BytesIO()
        draw(axes := figure.add_subplot())
        # A tight box grows to hold a title that is wider than its chart.
        anonymous = {"Date": None, "Creator": None}
        figure.savefig(svg, format="svg", metadata=anonymous, bbox_inches="tight")
    return axes.get_title("left").replace("\n", " "), svg.getvalue()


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


def series(
    axes: Axes, steps: Array, values: Array, lang: str, may_be_log: bool = True, **style: Any
) -> None:
    """Draw values against steps, on a log axis if they are all positive."""
    # Matplotlib's own log axis overflows on the values of a diverged run.
    if may_be_log and values.min() > 0:
        values = np.log10(values)
        axes.yaxis.set_major_locator(MaxNLocator(6, integer=True))
        axes.yaxis.set_major_formatter(FuncFormatter(lambda y, _: number(10.0 ** min(y, 308))))
    marker = "o" if len(values) < 40 else ""
    usual: dict[str, Any] = {"color": ACCENT, "marker": marker, "markersize": 3}
    axes.plot(steps, np.clip(values, -HUGE, HUGE), **usual | style)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: written(round(x), lang)))


def clipped(name: str) -> str:
    name = printable(name)
    return name if len(name) <= LONGEST_NAME else f"{name[:8]}…{name[9 - LONGEST_NAME :]}"


def loss_curve(
    trace: Trace, values: Array, label: str, lang: str, axes: Axes, may_be_log: bool = True
) -> None:
    entries = np.unique(np.linspace(0, len(values) - 1, MOST_POINTS).astype(int))
    series(axes, entries * trace.plan.every, values[entries], lang, may_be_log)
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
            side, align = (-7, "right") if spot[0] > window[:, 0] @ [0.3, 0.7] else (7, "left")
            name, at = say(f"plots.{key}", lang), (spot[0], spot[1])
            axes.annotate(name, at, (side, 6), textcoords="offset points", ha=align)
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
        "axes.formatter.useoffset": False,  # Few readers can decode 1e-5+9e2.
        "axes.titlelocation": "left",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.edgecolor": MUTED,
        **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], INK),
        **dict.fromkeys(["figure.facecolor", "axes.facecolor"], "white"),  # Under any theme.
    }
    with _STYLING, rc_context(style):
        yield
