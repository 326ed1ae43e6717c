"""Contours in two parameters: ellipses for squared error, and traced lines for anything else."""

import math
from collections.abc import Callable, Iterable

import numpy as np

from slopewise.api import Landscape
from slopewise.engine.arrays import Array
from slopewise.lab.runs import scaled
from slopewise.lab.scenes import Json

#: Evenly spaced near the bottom, then ever wider, to fill the plot around a narrow valley.
RINGS = [*range(1, 9), *(8 * 1.25**n for n in range(1, 13))]
RINGS_TO_START = 5  # Roughly.


def of_bowl(land: Landscape, start_excess: float, excess: float) -> Json:
    """Rings from the inside out, and the one whose loss is `excess` above the minimum."""
    modes = land.rates.local

    def radii(height: float) -> list[float]:
        return [float(radius) for radius in np.sqrt(2 * height / modes.curvatures)]

    # A power of two keeps the rings still while the start is dragged.
    gap = 2.0 ** round(math.log2(math.sqrt(max(start_excess, 0.25)) / RINGS_TO_START))
    return {
        "centre": scaled(land, land.optimum.params).tolist(),
        "direction": modes.directions[0].tolist(),
        "rings": [radii((gap * ring) ** 2) for ring in RINGS],
        "here": radii(excess),
    }


def of_function(
    values: Callable[[Array], Array], xs: Array, ys: Array, levels: Iterable[float]
) -> list[list[list[float]]]:
    """The lines on which a function of (x, y) takes each level, traced on this grid."""
    from contourpy import contour_generator

    tracer = contour_generator(xs, ys, values(np.array(np.meshgrid(xs, ys))))
    lines = (np.asarray(line) for level in levels for line in tracer.lines(level))
    return [line.round(3).tolist() for line in lines]
