"""The first update, typed by the learner. The line goes where their numbers say."""

import numpy as np

from slopewise.lab import mathml as m
from slopewise.lab.exercises import Exercise
from slopewise.lab.fields import Fields
from slopewise.lab.runs import gradient, predict
from slopewise.lab.scenes import Json
from slopewise.lab.scenes._descent.line import LARGEST, RATE, START, Y, landscape, loss_at, pictured
from slopewise.lab.translator import Translator

RESIDUAL = "e_{0} = p_{0} − y_{0} ="
FORMULAS = {
    "e1": m.formula(RESIDUAL.format(1)),
    "e2": m.formula(RESIDUAL.format(2)),
    "dw": m.formula("∂ L / ∂ w = 2 ( e_1 x_1 + e_2 x_2 ) / n ="),
    "db": m.formula("∂ L / ∂ b = 2 ( e_1 + e_2 ) / n ="),
    "w": m.formula("w ← w −", RATE, "· ∂ L / ∂ w ="),
    "b": m.formula("b ← b −", RATE, "· ∂ L / ∂ b ="),
}


def scene(fields: Fields, tell: Translator) -> Json:
    typed = {name: fields.number_or_blank(name, -LARGEST, LARGEST) for name in FORMULAS}
    verdicts = {
        name: "blank" if (given := typed[name]) is None else exercise.judge(given)
        for name, exercise in _exercises().items()
    }
    line = [
        old if (new := typed[name]) is None else new for name, old in zip("wb", START, strict=True)
    ]
    slip = next((name for name in verdicts if verdicts[name] not in ("right", "blank")), None)
    before, after = loss_at(START), loss_at(line)
    reply = [tell("by_hand.slip", name=tell(f"figure.blanks.{slip}"))] if slip else []
    reply += [tell(f"slips.{verdicts[slip]}")] if slip else []
    if after != before:
        way = "rises" if after > before else "falls"
        reply.append(tell(f"by_hand.{way}", before=before, after=after))
    return pictured(line) | {
        "start": START,
        "startPredictions": predict(landscape(), np.array(START)).tolist(),
        "blanks": [[name, FORMULAS[name], verdict] for name, verdict in verdicts.items()],
        "reply": " ".join(reply),
        "isWrong": slip is not None,
        "reached": {"update": set(verdicts.values()) == {"right"}},
    }


def _exercises() -> dict[str, Exercise]:
    """What belongs in each blank, and where the usual slips lead."""
    land, start = landscape(), np.array(START)
    (e1, e2), (dw, db) = (predict(land, start) - Y).tolist(), gradient(land, start).tolist()
    late_db = float(gradient(land, np.array([START[0] - RATE * dw, START[1]]))[1])

    def residual(e: float) -> Exercise:
        return Exercise({}, e, {"wrong_sign": -e, "squared": e**2})

    def derivative(slope: float, **slips: float) -> Exercise:
        usual = {"wrong_sign": -slope, "forgot_2": slope / 2, "forgot_n": slope * len(Y)}
        return Exercise({}, slope, usual | slips)

    def update(old: float, slope: float, **slips: float) -> Exercise:
        usual = {"uphill": old + RATE * slope, "forgot_rate": old - slope}
        return Exercise({}, old - RATE * slope, usual | slips)

    return {
        "e1": residual(e1),
        "e2": residual(e2),
        "dw": derivative(dw, forgot_x=db),
        "db": derivative(db, extra_x=dw),
        "w": update(START[0], dw),
        "b": update(START[1], db, new_w=START[1] - RATE * late_db),
    }
