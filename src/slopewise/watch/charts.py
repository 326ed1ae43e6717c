"""A watched run as charts, and as a page."""

import base64
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes

from slopewise.errors import InputError
from slopewise.explain import pages, plots
from slopewise.explain.explanation import Explanation
from slopewise.watch import sentences
from slopewise.watch.finding import LoopFinding
from slopewise.words import say

if TYPE_CHECKING:
    from slopewise.watch.loop import Loop

COLOURS = (plots.ACCENT, "#1c7ed6", "#2b8a3e", "#862e9c", "#e67700", "#0b7285")


def picture(loops: list["Loop"], findings: list[LoopFinding], lang: str) -> plots.Picture:
    lang = plots.drawable(lang)
    if not (panels := _panels(loops, lang)):
        raise InputError("watch.chart.nothing")
    return plots.picture(sentences.headline(loops, findings, lang), panels)


def report(explanation: Explanation, loops: list["Loop"], lang: str) -> str:
    def words(key: str) -> str:
        return say(f"watch.report.{key}" if key in ("title", "made") else f"report.{key}", lang)

    charts = map(plots.as_svg, _panels(loops, plots.drawable(lang)))
    return pages.render(
        "watch.html",
        explanation=explanation,
        remedies=[""] * len(explanation.advice),
        lang=lang,
        words=words,
        charts=[(title, base64.b64encode(svg).decode()) for title, svg in charts],
    )


def _panels(loops: list["Loop"], lang: str) -> list[plots.Panel]:
    """Of many loops, those with findings are preferred."""
    trained = sorted((each for each in loops if each.step), key=lambda each: not each.findings)
    shown = [each for each in loops if each in trained[: len(COLOURS)]]
    charts = {"plots.curve": _losses, "watch.chart.gradient": _norms, "watch.chart.rate": _rates}
    return [partial(_draw, shown, title, lines, lang) for title, lines in charts.items() if shown]


#: Values by step, under the key of their name. A chart's main line has no name.
Lines = dict[str, dict[int, float]]


def _losses(loop: "Loop") -> Lines:
    steps = np.unique(np.linspace(1, loop.step, plots.MOST_POINTS).astype(int))
    return {"": {step: loop.losses[step - 1] for step in steps}}


def _norms(loop: "Loop") -> Lines:
    return {"": loop.gradient_norms()}


def _rates(loop: "Loop") -> Lines:
    return {"lr": loop.rates(), "limit": loop.limits()}


def _while_finite(line: dict[int, float], loop: "Loop") -> dict[int, float]:
    return {s: value for s, value in line.items() if np.isfinite(value + loop.losses[s - 1])}


def _draw(
    loops: list["Loop"], title: str, lines_of: Callable[["Loop"], Lines], lang: str, axes: Axes
) -> None:
    lines = [
        (index, name, shown)
        for index, loop in enumerate(loops)
        for name, line in lines_of(loop).items()
        if (shown := _while_finite(line, loop))
    ]
    # All the lines share one axis, which is logarithmic only if none of them goes below 0.
    lowest = min((min(line.values()) for *_, line in lines), default=0)
    floor = min((v for *_, line in lines for v in line.values() if v > 0), default=0)
    for index, name, line in lines:
        values = np.array([*line.values()])
        names = [say(f"watch.chart.{name}", lang)] if name else []
        if len(loops) > 1:
            names.append(
                say("watch.chart.loop", lang, n=index + 1, line=str(loops[index].place.line))
            )
        style = {"color": COLOURS[index], "label": ", ".join(names), "marker": ""}
        if name == "limit":  # It holds only where it was measured.
            style |= {"marker": "v", "linestyle": "none", "markersize": "7"}
            style |= {"color": plots.INK} if len(loops) == 1 else {}
        is_log = lowest >= 0 and floor > 0
        values = np.maximum(values, floor) if is_log else values
        plots.series(axes, np.array([*line]), values, lang, is_log, **style)
    marks = {(each.step, each.code) for loop in loops for each in loop.findings}
    low, high = axes.get_ylim()
    axes.set_ylim(low, high + 0.08 * len(marks) * (high - low))  # Room for their names.
    for row, (step, code) in enumerate(sorted(marks)):
        axes.axvline(step, color=plots.MUTED, linestyle="--", linewidth=1)
        is_late = step > np.mean(axes.get_xlim())
        axes.annotate(
            f" {say(f'watch.{code}.title', lang)} ",
            (step, 0.99 - 0.06 * row),
            xycoords=("data", "axes fraction"),
            ha="right" if is_late else "left",
            va="top",
            fontsize=8,
        )
    if axes.get_legend_handles_labels()[0]:
        axes.legend(frameon=False)
    axes.set(title=say(title, lang), xlabel=say("plots.step", lang))
