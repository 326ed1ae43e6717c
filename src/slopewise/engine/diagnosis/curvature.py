"""The curvature of any objective at one point, measured by differences of its gradient."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from slopewise.engine.arrays import EPS, Array, Indices
from slopewise.engine.diagnosis import lanczos
from slopewise.engine.diagnosis.gradient_check import around
from slopewise.engine.diagnosis.spectrum import Spectrum
from slopewise.engine.objective import Objective

DENSE = 300  # With more parameters, the Hessian is probed by Lanczos's method and not formed.
PRODUCTS = 100
MOST_PRODUCTS = 300  # To rule out a downward direction among many that are nearly flat.


@dataclass(frozen=True, eq=False)
class Curvature:
    """The Hessian in coordinates `scale × point`, where its diagonal is ±1 whatever the units."""

    #: The diagonal in the parameters' own units, or in a large problem the rows' lengths.
    diagonal: Array
    scale: Array
    #: In rising order, each good to within `error`. The eigenvectors are rows.
    eigenvalues: Array
    eigenvectors: Array
    error: float
    #: The largest eigenvalue in the parameters' own units, which limits the rate, and its vector.
    lambda_max: float
    steepest: Array
    #: Whether the eigenvectors span the gradient, so that the Newton step is known, and no
    #: direction that they leave out can curve downward.
    is_complete: bool = True

    @property
    def is_flat(self) -> Indices:
        """Along which eigenvectors it is not clearly upward."""
        return self.eigenvalues <= 10 * self.error

    def spectrum(self, offset: Array) -> Spectrum:
        """Of the upward directions, for a run that begins this far from the point."""
        roots, axes = np.sqrt(self.eigenvalues[~self.is_flat]), self.eigenvectors[~self.is_flat]
        root, inverse = roots[:, None] * axes * self.scale, (axes / self.scale).T / roots
        return Spectrum.of(root, lambda: inverse, root @ offset)


@np.errstate(all="ignore")
def measure(objective: Objective, point: Array, sizes: Array) -> Curvature | None:
    """`sizes` guesses each parameter's scale. None if the gradient is not smooth close by."""
    try:
        if (hessian := objective.hessian(point)) is None and len(point) > DENSE:
            return _probe(objective, point, sizes)
        if hessian is None:
            hessian = _hessian(objective, point, sizes)
        if not np.isfinite(hessian).all():
            return None
        scale = _scale(hessian.diagonal(), sizes)
        scaled = hessian / scale / scale[:, None]
        values, vectors = np.linalg.eigh((scaled + scaled.T) / 2)
        # Each mixed derivative was measured twice, and the difference shows the error.
        error = np.linalg.norm(scaled - scaled.T) + len(point) * EPS * max(np.abs(values).max(), 1)
        unscaled, directions = np.linalg.eigh((hessian + hessian.T) / 2)
    except (FloatingPointError, np.linalg.LinAlgError):
        return None
    steepest = float(unscaled[-1]), directions[:, -1]
    return Curvature(hessian.diagonal(), scale, values, vectors.T, float(error), *steepest)


def _scale(diagonal: Array, sizes: Array) -> Array:
    """A parameter without curvature of its own is scaled by its size instead."""
    scale = np.sqrt(np.abs(diagonal))
    return np.where(scale > 0, scale, (np.max(scale * sizes) or 1.0) / sizes)


def _hessian(objective: Objective, point: Array, sizes: Array) -> Array:
    """One difference gives each row. Only those that fail a common check are studied closely."""
    steps = objective.precision ** (1 / 3) * sizes
    hessian = np.array([_difference(objective, point, i, h) for i, h in enumerate(steps)])
    # The check is a shorter step along all the parameters at once.
    move = np.random.default_rng(0).choice([-0.1, 0.1], len(point)) * steps
    ahead, behind = point + move, point - move
    change = objective.value_and_grad(ahead)[1] - objective.value_and_grad(behind)[1]
    misfit, own_share = change - (ahead - behind) @ hessian, (ahead - behind) * hessian.diagonal()
    for index in np.flatnonzero(~(np.abs(misfit) < 1e-6 * np.abs(own_share))):
        hessian[index] = _row(objective, point, int(index), sizes[index])
    return hessian


def _difference(objective: Objective, point: Array, index: int, h: float) -> Array:
    ahead, behind, width = around(lambda at: objective.value_and_grad(at)[1], point, index, h)
    return (ahead - behind) / width


def _row(objective: Objective, point: Array, index: int, size: float) -> Array:
    """One row of the Hessian, with the step at which two step sizes agree best."""
    difference = partial(_difference, objective, point, index)

    def best_below(h: float) -> tuple[Array, float]:
        best, least = (coarse := difference(h)), np.inf
        while h > 1000 * objective.precision * max(abs(point[index]), 1e-9 * size):
            fine = difference(h := h / 10)
            disagreement = abs(fine[index] - coarse[index]) / abs(fine[index] or coarse[index] or 1)
            if disagreement < least or not np.isfinite(best).all():
                best, least = coarse, np.nan_to_num(disagreement, nan=np.inf)
            if least < 1e-6 or disagreement > least < 1e-2:  # From here on, rounding takes over.
                break
            coarse = fine
        return best, least

    h = objective.precision ** (1 / 3) * size
    row, disagreement = best_below(h)
    # The size was only a guess, and so short a step may be lost in the gradient's rounding.
    for longer in (1e3, 1e6, 1e9):
        if row[index] and disagreement < 1e-4:
            break
        other, its_disagreement = best_below(longer * h)
        if other[index] and its_disagreement < min(1e-3, disagreement if row[index] else 1):
            row, disagreement = other, its_disagreement
    # At a corner, or in rounding, the difference grows without end as the step shrinks.
    if disagreement > 0.1 and abs(difference(h / 10)[index]) > 3 * abs(difference(h)[index]):
        raise FloatingPointError
    return row


def _probe(objective: Objective, point: Array, sizes: Array) -> Curvature:
    def times_hessian(direction: Array) -> Array:
        h = objective.precision ** (1 / 3) / np.abs(direction / sizes).max()
        ahead, behind = (objective.value_and_grad(point + s * h * direction)[1] for s in (1, -1))
        if not np.isfinite(ahead - behind).all():
            raise FloatingPointError
        return (ahead - behind) / float(2 * h)

    # Equilibration by random products brings every row of the scaled Hessian near length 1.
    random, scale = np.random.default_rng(0), 1 / sizes
    for _ in range(5):
        images = [times_hessian(random.choice([-1, 1], len(point)) / scale) for _ in range(6)]
        diagonal = scale * np.sqrt(np.mean(np.square(images), axis=0))
        scale = _scale(diagonal, sizes)

    def times_scaled(direction: Array) -> Array:
        return times_hessian(direction / scale) / scale

    gradient, anywhere = objective.value_and_grad(point)[1] / scale, random.normal(size=len(point))
    least, vector, is_complete = _flattest(times_scaled, anywhere, objective.precision)
    values, vectors = np.array([least]), vector[None]
    if gradient.any():  # The flattest direction of all matters only if it is not clearly upward.
        along, axes, basis = lanczos.curvatures(times_scaled, gradient, PRODUCTS)
        axes = axes @ basis
        residual = times_scaled((axes @ gradient / along) @ axes) - gradient
        is_complete &= bool(np.linalg.norm(residual) <= 1e-4 * np.linalg.norm(gradient))
        kept = int(values[0] < min(along[0], 10 * _error(along, objective.precision)))
        values, vectors = np.append(values[:kept], along), np.vstack([vectors[:kept], axes])
    top, combinations, basis = lanczos.curvatures(times_hessian, anywhere, PRODUCTS // 2, 1e-4)
    error = _error(values, objective.precision)
    steepest = float(top[-1]), combinations[-1] @ basis
    return Curvature(diagonal, scale, values, vectors, error, *steepest, is_complete)


def _error(values: Array, precision: float) -> float:
    return float(10 * precision ** (2 / 3) * max(np.abs(values).max(), 1))


def _flattest(
    times_hessian: Callable[[Array], Array], start: Array, precision: float
) -> tuple[float, Array, bool]:
    """The least curvature found, its direction, and whether a downward one is found or ruled out.

    Conjugate gradients for `Hessian @ x = start` cannot shrink the residual along a direction that
    curves downward, and a standard normal `start` has about 1 along each. So a residual far below 1
    rules them out. A shift keeps directions that are merely flat from standing in the way.
    """
    is_settled = False

    def is_enough(values: Array, vectors: Array, length: float) -> bool:
        nonlocal is_settled
        shifted = values + 10 * _error(values, precision)
        residual = length * abs(vectors[:, -1] @ (vectors[:, 0] / shifted)) * np.linalg.norm(start)
        is_settled = bool(shifted[0] < 0 or residual < 1e-3)
        return is_settled and len(values) >= PRODUCTS // 2  # The direction takes longer to settle.

    values, vectors, basis = lanczos.curvatures(times_hessian, start, MOST_PRODUCTS, 0, is_enough)
    return float(values[0]), vectors[0] @ basis, is_settled or len(basis) < MOST_PRODUCTS
