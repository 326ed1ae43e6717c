"""Printing results. Rich's markup is off, so users' text stays text."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from slopewise.engine.diagnosis.verdict import Outcome
from slopewise.errors import InputError
from slopewise.explain.explanation import Explanation, printable
from slopewise.explain.repeat import remedy
from slopewise.words import number, say, written

if TYPE_CHECKING:
    from rich.console import Console

    from slopewise.api import Run

COLOURS = {Outcome.CONVERGED: "green", Outcome.UNFINISHED: "yellow", Outcome.DIVERGED: "red"}
CURVE_WIDTH, CURVE_HEIGHT = 48, 4
WIDEST = 100


def console() -> "Console":
    from rich.console import Console

    return Console(markup=False, emoji=False, highlight=False)


@contextmanager
def printing() -> Iterator[None]:
    """Name the cause if the output cannot be written, as on a full disk."""
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:  # The reader has had enough, as `head` does. Typer ends quietly.
        raise
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or exiting tries again.
        raise InputError("large.cannot_print", reason=error.strerror) from None


def printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


@printing()
def show_styled(*parts: tuple[str, str]) -> None:
    """Print pieces of text, each in its style, without wrapping them."""
    from rich.text import Text

    safe = [(printable_lines(text), style) for text, style in parts]
    console().print(Text.assemble(*safe), soft_wrap=True)


@printing()
def show_json(value: Any) -> None:
    print(json.dumps(value, indent=2, allow_nan=False, default=str))


@printing()
def show(
    explanation: Explanation,
    lang: str,
    outcome: Outcome | None = None,
    curve: list[str] | None = None,
) -> None:
    out = console()

    def write(text: str, style: str = "", *, wrap: bool = True) -> None:
        # A pipe gets whole lines, so that a name or a sentence can be searched for.
        is_soft = not (wrap and out.is_terminal)
        out.print(printable(text), style=style, width=min(out.width, WIDEST), soft_wrap=is_soft)

    for note in explanation.notes:
        write(note, "dim")
    if explanation.notes:
        out.line()
    write(explanation.headline, f"bold {COLOURS[outcome] if outcome else ''}")
    for sentence in explanation.story:
        write(sentence)
    for heading, *rows in [*explanation.lines(), *filter(None, [curve])]:
        out.line()
        write(heading, "bold", wrap=False)
        for row in rows:
            write(row, wrap=False)
    if explanation.closing:
        out.line()
    for sentence in explanation.closing:
        write(sentence, "dim")
    for advice in explanation.advice:
        out.line()
        write(advice.title, "bold yellow")
        write(advice.cause + explanation.space + advice.remedy)
        if advice.changes:
            write(f"  {remedy(advice.changes, lang)}", "cyan", wrap=False)


@printing()
def show_grid(columns: dict[str, list[str]], total: str | None) -> None:
    from rich.table import Column, Table

    table = Table(*(Column(name, justify="right", overflow="fold") for name in columns), box=None)
    for row in zip(*columns.values(), strict=True):
        table.add_row(*row)
    console().print(table)
    if total:
        console().print(f"\n{total}", style="bold")


def loss_curve(run: "Run", lang: str) -> list[str] | None:
    """The loss above any minimum, as bars on a log scale; for a short run, each loss."""
    if len(run.losses) < 2:
        return None
    if len(run.losses) <= 6:
        return [f"  {say('cli.losses', lang)}", "  " + " → ".join(number(x, 6) for x in run.losses)]
    entries = np.linspace(0, len(run.losses) - 1, CURVE_WIDTH).round().astype(int)
    title, values, tolerance = "cli.curve", run.excess, run.evidence.tolerance
    if run.is_separable:
        title, values, tolerance = "cli.falling", run.losses, run.losses.min()
    tolerance = tolerance or 1e-12 * abs(run.losses[0]) or 1.0
    excess = np.maximum(values[entries], 1e-6 * tolerance).clip(max=1e308)
    low, high = np.log10([min(excess.min(), tolerance), max(excess.max(), 10 * tolerance)])
    eighths = 1 + ((np.log10(excess) - low) / (high - low) * (8 * CURVE_HEIGHT - 1)).round()
    bars = " ▁▂▃▄▅▆▇█" if console().encoding.startswith("utf") else " ....####"
    labels = [number(10**high, 2), *[""] * (CURVE_HEIGHT - 2), number(10**low, 2)]
    rows = [
        f"  {label:>8} " + "".join(bars[int(h)] for h in (eighths - 8 * level).clip(0, 8)).rstrip()
        for label, level in zip(labels, reversed(range(CURVE_HEIGHT)), strict=True)
    ]
    axis = f"{'0':>12}{written(run.steps, lang):>{CURVE_WIDTH - 1}}"
    return [f"  {say(title, lang)}", *rows, axis]
