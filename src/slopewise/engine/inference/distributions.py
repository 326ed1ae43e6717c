"""Student's t, without SciPy, which a browser would have to download."""

import math
from functools import lru_cache

NEARLY_NORMAL = 10_000  # From this many degrees of freedom, a series gives t to eleven digits.


@lru_cache(256)
def t_quantile(p: float, dof: float) -> float:
    """The value that Student's t stays below with probability p. Infinite `dof` is the normal.

    >>> round(t_quantile(0.975, 10), 4), round(t_quantile(0.975, math.inf), 4)
    (2.2281, 1.96)
    """
    from statistics import NormalDist  # It takes milliseconds to load, and few calls need it.

    z = NormalDist().inv_cdf(p)
    if dof >= NEARLY_NORMAL or not z:  # The Cornish-Fisher expansion.
        terms = (z**2 + 1) / 4, (5 * z**4 + 16 * z**2 + 3) / 96
        last = (3 * z**6 + 19 * z**4 + 17 * z**2 - 15) / 384
        return z * (1 + (terms[0] + (terms[1] + last / dof) / dof) / dof)
    # t lies between the normal's quantile and Cauchy's, which is below 1 / tail.
    tail = 2 * min(p, 1 - p)
    low, high = abs(z), 1 / tail
    while high - low > 1e-13 * high:
        middle = math.sqrt(low * high)
        low, high = (middle, high) if t_tail(middle, dof) > tail else (low, middle)
    return math.copysign(high, z)


def t_tail(t: float, dof: float) -> float:
    """The chance that Student's t lies further from zero than this, on either side."""
    if dof == math.inf:
        return math.erfc(abs(t) / math.sqrt(2))
    if not 0 < (odds := t * t / dof) < math.inf:
        return float(not odds > 0)
    a, b, x, rest = dof / 2, 0.5, 1 / (1 + odds), odds / (1 + odds)
    if x < (a + 1) / (a + b + 2):
        return _incomplete_beta(a, b, x, rest)
    return 1 - _incomplete_beta(b, a, rest, x)


def _incomplete_beta(a: float, b: float, x: float, rest: float) -> float:
    """The regularised function, by its continued fraction in Lentz's form. `rest` is 1 - x."""
    fraction, above, below = 1.0, 1.0, 0.0
    for n in range(1, 100_000):
        m = n // 2
        term = -(a + m) * (a + b + m) if n % 2 else m * (b - m)
        term *= x / ((a + n - 1) * (a + n))
        above, below = 1 + term / above, 1 / (1 + term * below)
        fraction *= above * below
        if abs(above * below - 1) < 1e-15:
            break
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    return math.exp(a * math.log(x) + b * math.log(rest) - log_beta) / (a * fraction)
