"""Markdown with `$LaTeX$`, turned into HTML with MathML."""

import re
from typing import Any

from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from markupsafe import Markup
from mdit_py_plugins.dollarmath import dollarmath_plugin

#: A minus after `=`, `(` or a comma, which a browser would space as if it subtracted.
SIGN = re.compile(r"(&#x000(?:3D|28|2C);</mo>)<mo>&#x02212;</mo>")
#: Punctuation after a formula, which could be left alone on the next line.
STRANDED = re.compile(r"</math></span>([.,:;?!。，、：；？]+)")


def _mathml(latex: str, options: dict[str, Any]) -> str:
    mathml = convert(latex, display="block" if options["display_mode"] else "inline")
    mathml = SIGN.sub(r'\1<mo form="prefix">&#x02212;</mo>', mathml)
    mathml = mathml.replace("<mo>&#x02202;</mo>", "<mi>∂</mi>")  # An operator would be padded.
    return mathml.replace(' xmlns="http://www.w3.org/1998/Math/MathML"', "")


MARKDOWN = (
    MarkdownIt("commonmark", {"html": False})
    .enable("table")
    .use(dollarmath_plugin, renderer=_mathml, allow_labels=False)
)


def to_html(text: str, *, inline: bool = False) -> Markup:
    html = MARKDOWN.renderInline(text) if inline else MARKDOWN.render(text)
    html = STRANDED.sub(r"</math>\1</span>", html)
    # What may scroll sideways has to be reachable by keyboard.
    for tag in ("<pre", '<div class="math block"'):
        html = html.replace(tag, f'{tag} tabindex="0"')
    return Markup(html)
