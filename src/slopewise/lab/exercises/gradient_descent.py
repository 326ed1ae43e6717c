"""Exercises on one update of a line fitted to two points."""

from dataclasses import dataclass
from random import Random

import numpy as np

from slopewise.api import Run, fit
from slopewise.engine.losses import mse
from slopewise.lab.exercises import Exercise, listed
from slopewise.lab.runs import gradient


@dataclass(frozen=True)
class Setting:
    x: list[float]
    y: list[float]
    start: list[float]
    lr: float

    @classmethod
    def drawn(cls, random: Random, points: int = 2) -> "Setting":
        x = sorted(random.sample([0.0, 1.0, 2.0, 3.0], points))
        y = [float(random.randint(1, 7)) for _ in x]
        start = [float(random.randint(0, 2)), float(random.randint(0, 1))]
        return cls(x, y, start, random.choice([0.05, 0.1]))

    def run(self, steps: int, loss: str = "mse") -> Run:
        return fit(self.x, self.y, loss, self.lr, steps, start=self.start)

    def slopes(self, params: list[float]) -> list[float]:
        slopes = gradient(self.run(0).landscape, np.array(params))
        return [round(float(slope), 12) for slope in slopes]

    def values(self) -> dict[str, object]:
        (w, b), (dw, db) = self.start, self.slopes(self.start)
        points = [listed(list(point)) for point in zip(self.x, self.y, strict=True)]
        misses = listed((self.run(0).predict(self.x) - self.y).tolist())
        return {"points": points, "w": w, "b": b, "lr": self.lr, "dw": dw, "db": db, "e": misses}


def slope(random: Random) -> Exercise:
    setting = Setting.drawn(random, points=3)  # With two, forgetting both the 2 and n goes unseen.
    dw, db = setting.slopes(setting.start)
    slips = {"forgot_2": dw / 2, "forgot_n": dw * 3, "wrong_sign": -dw, "forgot_x": db}
    return Exercise(setting.values(), dw, slips)


def update(random: Random) -> Exercise:
    setting = Setting.drawn(random)
    b, (new_w, new_b) = setting.start[1], setting.run(1).path[1].tolist()
    db, late_db = setting.slopes(setting.start)[1], setting.slopes([new_w, b])[1]
    slips = {
        "forgot_2": setting.run(1, "half_mse").intercept,
        "forgot_n": b - setting.lr * db * 2,
        "uphill": b + setting.lr * db,
        "new_w": b - setting.lr * late_db,
        "forgot_rate": b - db,
    }
    return Exercise(setting.values(), new_b, slips)


def new_loss(random: Random) -> Exercise:
    setting = Setting.drawn(random)
    run = setting.run(1)
    predictions = run.predict(setting.x)
    after = {"new_w": float(run.coef[0]), "new_b": run.intercept, "p": listed(predictions.tolist())}
    slips = {"old_loss": float(run.losses[0]), "forgot_n": mse(predictions, setting.y, "sum")}
    return Exercise(setting.values() | after, run.loss, slips)


EXERCISES = [slope, update, new_loss]
