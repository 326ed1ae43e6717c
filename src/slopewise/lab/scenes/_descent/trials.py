"""Short runs at rates that the learner chooses, which close in on the limit from both sides."""

from functools import lru_cache

from slopewise.api import Landscape
from slopewise.lab import pace
from slopewise.lab.fields import Fields
from slopewise.lab.runs import Walk
from slopewise.lab.scenes import Json
from slopewise.lab.scenes._descent.line import RATE, landscape, pictured
from slopewise.lab.translator import Translator

RATES = 0.001, 1
STEPS = 30
MOST_KEPT = 4
MOST_PLAYED = 40
NARROW = 0.05
ASKED = {"play": RATE, "play-small": 0.01, "play-large": 0.5, "play-huge": 0.8}


def scene(fields: Fields, tell: Translator) -> Json:
    lr, step = fields.number("lr", RATE, *RATES), fields.step(0, STEPS)
    played = fields.numbers("played", (), *RATES, range(MOST_PLAYED + 1))
    is_over = step == STEPS
    if is_over and lr not in played:
        played = fields.state["played"] = (*played, lr)[-MOST_PLAYED:]
    land = landscape()
    run, marks = Walk.on(land, lr, step), pace.marks(land)
    # A run's place sets its colour, so a new one takes the oldest one's place and moves no other.
    others = (rate for rate in played if rate != lr)
    earlier = {i % MOST_KEPT: rate for i, rate in enumerate(others)}.values()
    safe = max((rate for rate in played if rate < marks["limit"]), default=None)
    unsafe = min((rate for rate in played if rate > marks["limit"]), default=None)
    is_narrow = bool(safe and unsafe and round(unsafe - safe, 9) <= NARROW)
    reached = {task: is_over and lr == rate for task, rate in ASKED.items()}
    return pictured(run.params.tolist()) | {
        "run": drawn(run),
        "kept": [kept(land, rate, STEPS) for rate in earlier],
        "horizon": STEPS,
        "marks": {"limit": marks["limit"]},
        "bracket": tell("bracket", safe=safe, unsafe=unsafe) if safe and unsafe else "",
        "isLast": is_over,
        "reached": reached | {"bracket": is_over and is_narrow},
    }


@lru_cache(maxsize=4 * MOST_KEPT)
def kept(land: Landscape, lr: float, steps: int, is_log: bool = False) -> Json:
    """An earlier run, which stays as it is while the rate is dragged."""
    return drawn(Walk.on(land, lr, steps).tamed(), is_log)


def drawn(walk: Walk, is_log: bool = False) -> Json:
    heights = walk.excess if is_log else walk.trace.losses
    path = walk.trace.path.tolist()
    return {"lr": walk.lr, "path": path, "heights": heights.tolist(), "loss": walk.loss}
