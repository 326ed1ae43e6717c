"""Formulas with live numbers in them, as the `[tag, attributes, *children]` nodes of `web/dom.js`.

A part of a formula is a node, a number, or text whose tokens are separated by spaces:

    formula("L_1 =", fraction(squared(bracket(1.5, "−", 1)), 3), "=", result(0.0833))
"""

from collections.abc import Iterable
from typing import Any

Node = list[Any]
Part = Node | str | float


def formula(*parts: Part) -> Node:
    return ["math", {"displaystyle": "true"}, *_nodes(parts)]


def row(*parts: Part) -> Node:
    nodes = _nodes(parts)
    return nodes[0] if len(nodes) == 1 else ["mrow", {}, *nodes]


def fraction(above: Part, below: Part) -> Node:
    return ["mfrac", {}, row(above), row(below)]


def partial(of: str, by: str) -> Node:
    return fraction(f"∂ {of}", f"∂ {by}")


def squared(base: Part) -> Node:
    return ["msup", {}, row(base), row(2)]


def root(*parts: Part) -> Node:
    return ["msqrt", {}, row(*parts)]


def bracket(*parts: Part) -> Node:
    return row("(", *parts, ")")


def operand(value: float) -> Node:
    """A number that is safe after a sign or under a power."""
    return bracket(value) if dusted(value) < 0 else row(value)


def joined(sign: str, parts: Iterable[Part]) -> Node:
    return row(*[piece for part in parts for piece in (sign, part)][1:])


def result(value: float) -> Node:
    return ["mn", {"class": "result"}, dusted(value)]


def is_cancelling(*terms: float) -> bool:
    """Whether these terms, as they are shown, would not add up to their sum: 1 − 1 = 0.0005."""
    total, shown = dusted(sum(terms)), dusted(sum(float(f"{term:.4g}") for term in terms))
    return abs(shown - total) > 0.005 * abs(total)


def difference(a: float, b: float, otherwise: Part) -> Node:
    """`a − b` in numbers, unless rounding would make that look false."""
    return row(otherwise) if is_cancelling(a, -b) else row(a, "−", operand(b))


def _nodes(parts: Iterable[Part]) -> list[Node]:
    nodes: list[Node] = []
    for part in parts:
        if isinstance(part, str):
            nodes += map(_token, part.split())
        else:
            nodes.append(part if isinstance(part, list) else ["mn", {}, dusted(part)])
    return nodes


def _token(text: str) -> Node:
    base, _, index = text.partition("_")
    if index:
        return ["msub", {}, _token(base), _token(index)]
    if text.isdigit():
        return ["mn", {}, text]
    if text.isalpha() or text == "∂":
        return ["mi", {}, text]
    return ["mo", {"stretchy": "false"}, text]


def dusted(value: float) -> float:
    """Without the rounding error that would show a zero as 2.2e-16."""
    return 0.0 if abs(value) < 1e-12 else float(value)
