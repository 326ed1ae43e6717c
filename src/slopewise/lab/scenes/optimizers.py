"""Plain descent, momentum and Adam, racing from one start."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from slopewise.engine.arrays import Array
from slopewise.engine.optimizers import Adam, GradientDescent, Momentum, Optimizer
from slopewise.lab import mathml as m
from slopewise.lab.fields import Fields
from slopewise.lab.runs import Numbers, last_tame
from slopewise.lab.scenes import Json
from slopewise.lab.scenes._surfaces import STEPS, SURFACES
from slopewise.lab.translator import Translator

#: The race is shown this far. It runs on to `STEPS`, so that passing by is not taken for arriving.
SHOWN = STEPS - 20
FINISH = 1e-3  # How near a minimum's loss a run must stay.
BATCHES = {"4": 4, "1": 1, "16": 16, "all": None}
QUICK = 35
WATCHED = 25  # Steps after which plain descent has stopped zigzagging.


@dataclass(frozen=True, eq=False)
class Racer:
    path: Array
    #: The loss above the deepest minimum.
    heights: Array
    fate: str
    arrival: int | None


def scene(fields: Fields, lang: str) -> Json:
    name = fields.choice("surface", list(SURFACES))
    surface = SURFACES[name]
    # Left empty, these two are the surface's own.
    rates = fields.numbers("lr", (), 1e-4, 10, [0, 3]) or surface.rates
    start = fields.numbers("start", (), -20, 20, [0, 2]) or surface.start
    decay = fields.number("decay", 0.8, 0, 0.99)
    chosen_batch = BATCHES[fields.choice("batch", list(BATCHES))]
    step = fields.step(10, SHOWN)

    batch, tell = chosen_batch if name == "noise" else None, Translator("lab_optimizers", lang)
    methods = GradientDescent(), Momentum(decay), Adam()
    racers = [_race(name, *entry, start, batch) for entry in zip(methods, rates, strict=True)]
    lanes = [
        {
            "id": method.name,
            "path": racer.path[: SHOWN + 1].round(4).tolist(),
            "heights": racer.heights[: SHOWN + 1].tolist(),
            "fate": racer.fate,
            "arrival": racer.arrival,
            "story": tell(f"fates.{racer.fate}", step=racer.arrival, last=SHOWN),
            "move": _move(method, lr, racer.path[step : step + 2]),
        }
        for method, lr, racer in zip(methods, rates, racers, strict=True)
    ]
    plain, ball, _ = racers
    arrival = SHOWN if ball.arrival is None else ball.arrival
    has_crossed = ball.fate != "diverges" and start[0] < 0 < ball.path[: SHOWN + 1, 0].max()
    is_done = {
        "tune": name == "valley" and start == surface.start and arrival <= QUICK,
        "escape": name == "wells" and plain.fate == "trapped" and has_crossed,
        "quiet": name == "noise" and plain.fate == "arrives",
    }
    return {
        **surface.map,
        "window": surface.window,
        "minima": [place.tolist() for place, _ in surface.minima],
        "start": start,
        "rates": rates,
        "lanes": lanes,
        "horizon": SHOWN,
        "finish": FINISH,
        "mapCaption": tell(f"maps.{'exact' if name == 'noise' and not batch else name}", n=batch),
        "raceCaption": tell("race", finish=FINISH),
        "isLast": step == SHOWN,
        "isSettled": all(racer.arrival is not None and step >= racer.arrival for racer in racers),
        "reached": {"watch": step >= WATCHED},
        "tasks": tell.tasks(is_done, step=arrival),
        "announcement": tell("announcement", step=step, **{x["id"]: x["story"] for x in lanes}),
    }


@lru_cache(maxsize=64)
def _race(name: str, method: Optimizer, lr: float, start: Numbers, batch: int | None) -> Racer:
    surface = SURFACES[name]
    trace, outcome = surface.run(method, lr, start, batch)
    tame = slice(last_tame(trace.losses) + 1)
    path, losses, deepest = trace.path[tame], trace.losses[tame], surface.minima[0][1]
    _, nearest = min(surface.minima, key=lambda minimum: np.linalg.norm(minimum[0] - path[-1]))
    arrival = int(np.flatnonzero(np.append(True, np.abs(losses - nearest) > FINISH))[-1])
    heights = np.maximum(losses - deepest, 0)
    if outcome == "diverged" or len(path) <= STEPS:
        return Racer(path, heights, "diverges", None)
    if arrival <= SHOWN:
        return Racer(path, heights, "arrives" if nearest == deepest else "trapped", arrival)
    is_stirred = batch and (np.diff(losses[STEPS // 2 :]) > 0).mean() > 0.25
    return Racer(path, heights, "jitters" if is_stirred else "late", None)


def _move(method: Optimizer, lr: float, ends: Array) -> list[m.Node]:
    """The method's rule, and the move that it makes next if the run goes on."""
    rule: m.Part = "g"
    if isinstance(method, Momentum):
        rule = m.bracket(method.decay, "v + g")
    elif isinstance(method, Adam):
        rule = m.row("m /", m.root("s"))
    pieces = [m.formula("−", lr, "·", rule)]
    if len(ends) == 2:
        across, up = (m.result(round(part, 3)) for part in ends[1] - ends[0])
        pieces.append(m.formula("=", m.bracket(across, ",", up)))
    return pieces
