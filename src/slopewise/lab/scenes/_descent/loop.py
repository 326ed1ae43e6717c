"""The loop of gradient descent, with blanks that the learner fills with expressions."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice

import numpy as np

from slopewise.engine.arrays import Array
from slopewise.errors import InputError
from slopewise.formula import Expression, parse
from slopewise.lab.fields import Fields
from slopewise.lab.scenes import Json
from slopewise.lab.scenes._descent.line import RATE, START, X, Y, pictured
from slopewise.lab.scenes._descent.trials import STEPS
from slopewise.lab.translator import Translator
from slopewise.words import say

Code = Mapping[str, Expression]
Points = tuple[tuple[float, ...], tuple[float, ...]]

#: With two points, 2/n is 1, and with x of 0 and 1, x² is x. These hide neither slip.
UNSEEN = (-1.0, 0.5, 2.0), (4.0, 1.0, -0.5)
LONGEST = 120
FARTHEST = 1e6
HINTS = 3
RIGHT = {"dw": "2 * mean(e * x)", "db": "2 * mean(e)", "w": "w - lr * dw", "b": "b - lr * db"}
#: Each slip as it would be written, where {right} is the right expression for that blank.
DERIVATIVE_SLIPS = {
    "half": "{right} / 2",
    "sign": "-{right}",
    "sum": "{right} * n",
    "bare_sum": "{right} * n / 2",
}
UPDATE_SLIPS = {
    "uphill": "{name} + lr * d{name}",
    "no_rate": "{name} - d{name}",
    "no_old": "-lr * d{name}",
    "only_step": "lr * d{name}",
}
SLIPS = {
    "dw": DERIVATIVE_SLIPS | {"no_x": RIGHT["db"]},
    "db": DERIVATIVE_SLIPS | {"extra_x": RIGHT["dw"]},
    "w": UPDATE_SLIPS | {"swapped": "w - lr * db"},
    "b": UPDATE_SLIPS | {"swapped": "b - lr * dw"},
}


def scene(fields: Fields, tell: Translator) -> Json:
    texts = {name: fields.text(name, "", LONGEST) for name in RIGHT}
    degrees = fields.numbers("hints", [0] * len(RIGHT), 0, HINTS, [len(RIGHT)])
    verdicts, code = {}, {}
    for name, text in texts.items():
        try:
            if text.strip():
                code[name] = _read(name, text)
            verdicts[name] = _judge(name, code[name]) if name in code else "blank"
        except InputError as error:
            verdicts[name] = "unreadable"
            texts[name] = error.explain(tell.lang)
    right = {name: _read(name, text) for name, text in RIGHT.items()}
    is_whole = len(code) == len(RIGHT)

    def agrees(points: Points) -> bool:
        return is_whole and _is_close(_path(code, points), _path(right, points))

    # Only the path counts, so the 2 may as well be in the update.
    if is_right := agrees((X, Y)) and agrees(UNSEEN):
        verdicts = dict.fromkeys(RIGHT, "right")
    slip = next((name for name in RIGHT if verdicts[name] not in ("right", "blank")), None)
    reply = [tell("loop.lucky")] if slip and agrees((X, Y)) else []
    if slip and verdicts[slip] == "unreadable":
        reply.append(texts[slip])
    elif slip:
        reply.append(tell(f"loop.slips.{verdicts[slip]}", name=slip))
    path = _path(code, (X, Y)) if is_whole else np.array([START])
    stuck = slip or next((name for name in RIGHT if verdicts[name] == "blank"), None)
    return pictured(path[-1].tolist()) | {
        "rightPath": _path(right, (X, Y)).tolist(),
        "path": path.tolist(),
        "verdicts": verdicts,
        "reply": " ".join(reply),
        "isWrong": slip is not None,
        "hint": _hint(stuck, degrees, tell.lang) if stuck else None,
        "reached": {"loop": is_right},
    }


def _read(name: str, text: str) -> Expression:
    """An expression that gives one number. It may be spelt as for NumPy."""
    if "^" in text:
        raise InputError("lab_gradient_descent.loop.caret")
    plain = re.sub(r"\blen\(\s*[xye]\s*\)", "n", re.sub(r"\b(?:np|numpy)\.", "", text))
    expression = parse(plain, reductions=True)
    if np.ndim(expression(_probe(name, START))):
        raise InputError("lab_gradient_descent.loop.list", name=name)
    return expression


def _variables(points: Points, w: float, b: float) -> dict[str, Array | float]:
    x, y = np.array(points)
    return {"x": x, "y": y, "e": w * x + b - y, "w": w, "b": b, "n": len(x), "lr": RATE}


def _probe(name: str, at: tuple[float, float]) -> dict[str, Array | float]:
    """What a blank may use, at some line through the unseen points."""
    values = _variables(UNSEEN, *at)
    if name in ("w", "b"):
        values |= {each: parse(RIGHT[each], reductions=True)(values) for each in ("dw", "db")}
    return values


def _judge(name: str, expression: Expression) -> str:
    """`right`, `wrong`, or the slip that gives the same numbers."""
    probes = [_probe(name, at) for at in [(0.7, -0.4), (-1.3, 2.1)]]
    given = np.array([expression(values) for values in probes])
    for verdict, text in {"right": "{right}", **SLIPS[name]}.items():
        known = parse(text.format(name=name, right=RIGHT[name]), reductions=True)
        if _is_close(given, np.array([known(values) for values in probes])):
            return verdict
    return "wrong"


def _path(code: Code, points: Points) -> Array:
    def steps() -> Iterator[tuple[float, float]]:
        w, b = START
        while abs(w) < FARTHEST and abs(b) < FARTHEST:  # False of NaN too.
            yield w, b
            values = _variables(points, w, b)
            values |= {name: code[name](values) for name in ("dw", "db")}
            w, b = float(code["w"](values)), float(code["b"](values))

    return np.array(list(islice(steps(), STEPS + 1)))


def _is_close(a: Array, b: Array) -> bool:
    return a.shape == b.shape and np.allclose(a, b)


def _hint(name: str, degrees: tuple[float, ...], lang: str) -> Json:
    """For the first blank that is not right: an idea, then its formula, then the code."""
    index = list(RIGHT).index(name)
    degree, kind = int(degrees[index]), name if name in ("dw", "db") else "update"
    keys = ["", f"{kind}.idea", f"{kind}.formula", "code"]
    key = f"lab_gradient_descent.loop.hints.{keys[degree]}"
    text = say(key, lang, name=name, code=RIGHT[name]) if degree else ""
    return {"index": index, "text": text, "isLast": degree == HINTS}
