"""An explanation as HTML: a card in a notebook, or a whole report."""

import base64
import re
from functools import cache
from os import PathLike
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader
from markupsafe import Markup

from slopewise.explain import repeat, windows
from slopewise.explain.explanation import Explanation
from slopewise.words import keyword, say, spelling

if TYPE_CHECKING:
    from slopewise.explain.plots import Picture

#: The options that can name a file. A report is made to be sent, so it leaves out their folders.
FILES = ("loss", "test")
#: A browser would break a line at the hyphens of 1.2e-7, -3 and --lr.
UNBREAKABLE = re.compile(r"(-?[\d.]+e-\d+|(?<!\S)-\d[\d.]*|(?<!\S)--[a-z][\w-]*)")
WHOLE = Markup('<span style="white-space: nowrap">{}</span>')


def card(explanation: Explanation) -> str:
    remedies = [advice.arguments() for advice in explanation.advice]
    return render("card.html", explanation=explanation, remedies=remedies)


def report(
    explanation: Explanation,
    figure: "Picture",
    target: str,
    file: str | None,
    options: repeat.Options,
    lang: str,
) -> str:
    """Its remedies are flags if the command made it, and arguments if Python did."""
    from slopewise.explain import plots

    def words(key: str) -> str:
        return say(f"report.{key}", lang, target=target, points=plots.MOST_POINTS)

    options = {name: _without_folder(name, value) for name, value in options.items()}
    command = repeat.command(file, options)
    charts = map(plots.as_svg, figure.panels)
    return render(
        "report.html",
        explanation=explanation,
        remedies=[
            advice.arguments() if spelling() is keyword else repeat.remedy(advice.changes, lang)
            for advice in explanation.advice
        ],
        lang=lang,
        words=words,
        file=file,
        charts=[(title, base64.b64encode(svg).decode()) for title, svg in charts],
        command=command,
        windows_command=command and windows.requoted(command),
        python=repeat.python(file, options),
    )


def _without_folder(name: str, value: Any) -> Any:
    return PurePath(value).name if name in FILES and isinstance(value, str | PathLike) else value


def _unbroken(text: str) -> Markup:
    parts = enumerate(UNBREAKABLE.split(text))
    return Markup().join(WHOLE.format(part) if i % 2 else part for i, part in parts)


def _whole_words(text: str) -> Markup:
    """On a narrow screen an interval may break between its ends, but never inside one."""
    return Markup(" ").join(map(WHOLE.format, text.split(" ")))


def render(template: str, **values: object) -> str:
    return _templates().get_template(template).render(values)


@cache
def _templates() -> Environment:
    loader = PackageLoader("slopewise.explain")
    templates = Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    templates.filters |= {"unbroken": _unbroken, "whole_words": _whole_words}
    return templates
