"""A seeded search for a formula's best fit, which needs no starting values.

Each round scores many guesses on a sample of the rows, with the linear parameters solved for, and
takes damped Gauss-Newton steps from the best of them, all at once. Later rounds also keep the best
fit so far and guess a few of its parameters afresh, which moves one peak or wave at a time.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations, permutations, product

import numpy as np

from slopewise.engine import progress
from slopewise.engine.arrays import Array, Indices
from slopewise.engine.nonlinear.levenberg_marquardt import LinearizedSolution, levenberg_marquardt
from slopewise.engine.nonlinear.objective import FormulaObjective

SAMPLE_ROWS = 256
DRAWS, GUESSES_A_DRAW = 8, 400
GUESSES, REFINED, STEPS, POLISHED = 800, 40, 25, 4
MOST_ROUNDS = 20
RIDGE = 0.1
RARE = 7  # Standard deviations from a column's mean, as for an indicator of under 2% of the rows.
MOST_SAMPLES = 5


@np.errstate(all="ignore")
def search(
    objective: FormulaObjective, given: Mapping[str, float], seed: int, like: Array | None = None
) -> LinearizedSolution | None:
    """The best run from many starts that share the `given` values. None if no start is finite.

    Where terms of the formula could be swapped, they keep the order that they have in `like`.
    """
    random, curve = np.random.default_rng(seed), objective.curve
    free = [i for i, name in enumerate(curve.names) if i not in curve.linear and name not in given]
    # A few rows may be all that shows a parameter, or all that bounds it, as c in log(x - c).
    needed = [rows for each in curve.columns.values() if free and len(rows := _rare(each))]
    for _ in range(MOST_SAMPLES):
        sample = _Sample(objective, given, random, needed)
        if not (len(finalists := _finalists(sample, free, random)) and free):
            break
        if not len(undefined := np.flatnonzero(~np.isfinite(objective.predictions(finalists[0])))):
            break
        needed.append(undefined)
    if len(objective.blocks) > 1 and len(finalists):  # Polishing is costly: skip the hopeless.
        values = np.nan_to_num([objective.value(each) for each in finalists], nan=np.inf)
        finalists = finalists[values <= values.min() + abs(values.min())]
    runs = [levenberg_marquardt(objective, each) for each in finalists]
    if not (runs := [run for run in runs if run.last.is_finite]):
        return None
    lowest = min(run.losses[-1] + run.last.noise for run in runs)
    tied = lowest + 1e-9 * abs(lowest)
    run = max(runs, key=lambda run: (run.losses[-1] <= tied, run.converged))
    if (simplest := sample.canonical(run.last.params, like)) is run.last.params:
        return run
    again = levenberg_marquardt(objective, simplest)
    return again if again.losses[-1] <= tied + run.last.noise else run


def _rare(column: Array) -> Indices:
    """The rows that lie far from all the rest."""
    squares = np.square(column - column.mean())
    return np.flatnonzero(squares > RARE**2 * squares.mean())


def _finalists(sample: "_Sample", free: list[int], random: np.random.Generator) -> Array:
    """The best few points on this sample, one in each row."""
    # A wave fits only within a narrow band of frequencies, so it takes more guesses.
    effort = 4 if sample.guesser.periodic else 1
    count = GUESSES_A_DRAW * effort if free else 1
    guesses = np.hstack([sample.guesser.draw(random, count, sample.size) for _ in range(DRAWS)])
    finalists = _explore(sample, guesses, free, GUESSES * effort, random)
    # Two peaks can fall on one spot and mimic a third shape by all but cancelling. That is a trap,
    # which a penalty on their heights removes.
    if free and len(finalists) and sample.cancels(finalists[0]):
        sample.ridge = RIDGE
        others = _explore(sample, guesses, free, GUESSES * effort, random)
        finalists = np.vstack([finalists, *others])
        sample.ridge = 0.0
    return finalists


def _explore(
    sample: "_Sample", guesses: Array, free: list[int], count: int, random: np.random.Generator
) -> Array:
    """Refine `count` starts a round, until some rounds in a row have found nothing better.

    Returns the best few points, one in each row.
    """
    found, losses, idle = np.empty((len(guesses), 0)), np.empty(0), 0
    with progress.task("search") as advance:
        for _ in range(MOST_ROUNDS if free else 1):
            starts = guesses[:, random.permutation(guesses.shape[1])[:count]]
            best = losses.min(initial=np.inf)
            if best < np.inf and len(free) > 1:
                starts = _crossed(found[:, np.argmin(losses)], starts, free, random)
            points, values = sample.refine(starts, advance)
            found, losses = np.hstack([found, points]), np.append(losses, values)
            idle = 0 if losses.min() < best - 1e-3 * abs(losses.min()) - sample.floor else idle + 1
            if idle > min(len(free) // 2, 3) + sample.guesser.periodic:
                break
    return np.array([sample.best_conditioned(found[:, tied]) for tied in _ties(losses)[:POLISHED]])


def _crossed(best: Array, guesses: Array, free: list[int], random: np.random.Generator) -> Array:
    """Copies of `best` with up to three neighbouring parameters, or all, from a guess."""
    count = guesses.shape[1]
    first, length = random.integers(-1, len(free), count), random.integers(1, 4, count)
    places = np.arange(len(free))[:, None]
    is_new = ((first <= places) & (places < first + length)) | (random.random(count) < 0.25)
    crossed = np.repeat(best[:, None], count, axis=1)
    crossed[free] = np.where(is_new, guesses[free], crossed[free])
    return crossed[:, is_new.any(axis=0)]


def _variants(params: Array, nonlinear: list[int]) -> Array:
    """The point itself, then with signs flipped, with whole turns taken off, or terms swapped."""
    points = [params]

    def add(places: list[int], values: Array | list[float]) -> None:
        points.append(params.copy())
        points[-1][places] = values

    for i in nonlinear:
        for value in (-params[i], params[i] % np.pi, params[i] % (2 * np.pi)):
            add([i], [value])
    for i, j in permutations(nonlinear, 2):
        for value in (-params[j], -params[j] % np.pi, -params[j] % (2 * np.pi)):
            add([i, j], [-params[i], value])
    for (i, j), size in product(combinations(range(len(nonlinear)), 2), (1, 2, 3)):
        if i + size <= j <= len(nonlinear) - size:
            one, other = nonlinear[i : i + size], nonlinear[j : j + size]
            add(one + other, params[other + one])
    # Most of them add a negative value. Those are not worth the time that scoring them takes.
    negatives = (np.array(points)[:, nonlinear] < 0).sum(axis=1)
    return np.transpose(points)[:, negatives <= negatives[0]]


def _ties(losses: Array) -> list[Indices]:
    """The positions of the finite losses, lowest first, in groups that are all but equal."""
    order = np.argsort(losses, kind="stable")[: np.isfinite(losses).sum()]
    is_new = np.diff(losses[order], prepend=-np.inf) > 1e-6 * np.abs(losses[order])
    return np.split(order, np.flatnonzero(is_new))[1:]


class _Sample:
    """Some of the rows, on which many points are tried at once. Each point is a column."""

    def __init__(
        self,
        objective: FormulaObjective,
        given: Mapping[str, float],
        random: np.random.Generator,
        needed: Sequence[Indices],
    ) -> None:
        """Each group of `needed` rows has a share of the draws to itself, however small it is."""
        y, loss = objective.y, objective.loss
        self.guesser = objective.curve.guesser(given)
        loss = loss.smoothed(float(np.abs(y - np.median(y)).mean() or 1) / 10)[0]
        objective = replace(objective, loss=loss)
        if len(y) > SAMPLE_ROWS:  # Rows that stand out, as in a narrow peak, are drawn more often.
            weights = objective.weighted(np.ones(len(y)))
            unusual = weights * np.abs(y - np.median(y))
            chance = weights / weights.sum() + unusual / (unusual.sum() or 1)
            for group in needed:
                chance[group] += min(0.5, 2 / len(needed)) / len(group)
            rows = random.choice(len(y), SAMPLE_ROWS, p=chance / chance.sum())
            curve, weights = objective.curve.on(rows), (weights / chance)[rows]
            objective = FormulaObjective(curve, y[rows], weights, loss)
        self.objective, self.linear = objective, objective.curve.linear
        self.ridge = 0.0  # On the linear parameters, as a share of their curvature.
        self.constant = np.full((1, len(objective.y)), np.median(y) * loss.residual_based)
        self.size = float(np.abs(y).mean() or 1) if loss.residual_based else 1.0
        self.floor = 1e-14 * abs(float(self._losses(self.constant)[0]))

    def refine(self, guesses: Array, advance: progress.Advance) -> tuple[Array, Array]:
        """Where the best of the guesses lead, and the losses there."""
        parts = np.array_split(guesses, 1 + guesses.shape[1] * len(self.objective.y) // 20_000, 1)
        scored = [self._project(part, self.constant) for part in parts]
        losses = np.concatenate([each[2] for each in scored])
        chosen = np.argsort(losses, kind="stable")[:REFINED]
        points = np.hstack([each[0] for each in scored])[:, chosen]
        points, predictions, losses = self._project(points, self.constant)
        damping, active = np.full(len(losses), 1e-3), np.flatnonzero(np.isfinite(losses))
        for _ in range(STEPS):
            if not len(active):
                break
            advance()
            now, before = points[:, active], losses[active]
            jacobian = self.objective.derivatives(now, self.objective.first_order[:-1])
            ridge = np.repeat(damping[active, None], len(now), axis=1)
            ridge[:, self.linear] = 0
            step = self._solve(jacobian, predictions[active], predictions[active], ridge)
            trial, predicted, after = self._project(now + step, predictions[active])
            better = after < before
            moved = active[better]
            points[:, moved], predictions[moved] = trial[:, better], predicted[better]
            losses[moved] = after[better]
            is_settled = np.abs(before - after) <= 1e-7 * np.abs(before) + self.floor
            is_settled &= (damping[active] < 1e-11) | ~better
            damping[active] *= np.where(better, 0.1, 30)
            active = active[~is_settled & (damping[active] < 1e4)]
        return points, losses

    def cancels(self, point: Array) -> bool:
        """Whether the terms that linear parameters multiply are far larger than their sum."""
        *basis, predictions = self.objective.derivatives(point, (*zip(self.linear), ()))
        terms = np.abs(point[self.linear]) @ np.abs(np.reshape(basis, (-1, len(predictions))))
        return bool(terms.max() > 10 * np.abs(predictions).max())

    def best_conditioned(self, points: Array) -> Array:
        """Of points that fit equally well, the one whose parameters are most independent."""
        jacobian = self.objective.derivatives(points, self.objective.first_order[:-1])
        jacobian = np.nan_to_num(jacobian / np.hypot.reduce(jacobian, axis=2, keepdims=True))
        volume = np.linalg.slogdet(jacobian @ jacobian.mT)[1]
        return points[:, np.argmax(volume >= volume.max() - 0.1)]

    def canonical(self, params: Array, like: Array | None) -> Array:
        """Of the parameters that give this very curve, those that a person would write: few
        negative ones, small phases, and terms in the order that they have in `like`."""
        wanted = self.objective.predictions(params)[None]
        nonlinear = [i for i in range(len(params)) if i not in self.linear]
        for _ in range(2 * len(nonlinear)):
            points, predictions, _ = self._project(_variants(params, nonlinear), wanted)
            error = np.abs(predictions - predictions[0]).max(axis=1)
            inner = points[nonlinear]
            faults = (points < 0).sum(axis=0) + (inner < 0).sum(axis=0)
            if like is not None:
                order = np.sign(like[nonlinear, None] - like[nonlinear])[..., None]
                faults = faults + (order * (inner[:, None] - inner) < 0).sum(axis=(0, 1)) / 1000
            faults = np.where(error <= 1e-7 * np.ptp(wanted), faults, np.inf)
            if (choice := np.lexsort([np.sort(np.abs(inner), 0).sum(axis=0), faults])[0]) == 0:
                break
            params = points[:, choice]
        return params

    def _project(self, points: Array, around: Array) -> tuple[Array, Array, Array]:
        """The points with their linear parameters solved for, their predictions and losses."""
        points = points.copy()
        points[self.linear] = 0
        parts = self.objective.derivatives(points, ((), *zip(self.linear)))
        predictions, basis = parts[:, 0], parts[:, 1:]
        if self.linear:
            points[self.linear] = self._solve(basis, predictions, around, self.ridge)
            predictions = predictions + (points[self.linear].T[:, None] @ basis)[:, 0]
        losses = self._losses(predictions)
        is_valid = np.isfinite(losses) & ~self.guesser.aliased(points)
        return points, predictions, np.where(is_valid, losses, np.inf)

    def _solve(self, basis: Array, offset: Array, around: Array, ridge: Array | float) -> Array:
        """What to add of each basis row to `offset`, by the loss's quadratic model at `around`."""
        objective = self.objective
        slopes = objective.loss.formula(around, objective.y)[1]
        curvatures = objective.curvatures(around, slopes, 1.0)
        wanted = around - slopes / curvatures - offset
        basis[np.isnan(basis)] = 0
        scale = np.abs(basis).max(axis=2) + 1e-300
        basis = basis / scale[..., None]
        weighted = basis * np.atleast_2d(objective.weighted(curvatures))[:, None]
        gram, moments = weighted @ basis.mT, weighted @ wanted[..., None]
        diagonal = np.einsum("kii->ki", gram)
        diagonal += diagonal * (ridge + 1e-14) + 1e-300
        gram[~np.isfinite(gram).all(axis=(1, 2))] = np.eye(gram.shape[1])
        return np.asarray((np.linalg.solve(gram, moments)[..., 0] / scale).T)

    def _losses(self, predictions: Array) -> Array:
        costs = self.objective.loss.formula(predictions, self.objective.y)[0]
        return np.asarray(self.objective.weighted(costs).mean(axis=1))
