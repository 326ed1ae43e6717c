"""An account as HTML: a card in a notebook, or a whole report."""

import base64
import io
from functools import cache
from typing import TYPE_CHECKING

from jinja2 import Environment, PackageLoader

from slopewise.explain import repeat, windows
from slopewise.explain.account import Account
from slopewise.words import say

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def card(account: Account) -> str:
    return _templates().get_template("card.html").render(account=account)


def report(
    account: Account,
    figure: "Figure",
    target: str,
    file: str | None,
    options: repeat.Options,
    lang: str,
) -> str:
    from slopewise.explain.plots import MOST_POINTS

    # As pixels, the rows give away no more than can be seen; SVG would hold their coordinates.
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=150)

    def words(key: str) -> str:
        return say(f"report.{key}", lang, target=target, points=MOST_POINTS)

    return (
        _templates()
        .get_template("report.html")
        .render(
            account=account,
            lang=lang,
            words=words,
            file=file,
            picture=base64.b64encode(picture.getvalue()).decode(),
            command=(command := repeat.command(file, options)),
            windows_command=command and windows.requoted(command),
            python=repeat.python(file, options),
        )
    )


@cache
def _templates() -> Environment:
    loader = PackageLoader("slopewise.explain")
    return Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
