import math

import pytest
from scipy import stats

from slopewise.engine.inference.distributions import t_quantile, t_tail

DOFS = [1, 2, 3, 7, 30, 500, 9_999, 10_000, 10**6, 10**9, math.inf]


@pytest.mark.parametrize("dof", DOFS)
@pytest.mark.parametrize("p", [1e-9, 0.025, 0.5, 0.51, 0.75, 0.975, 0.9995])
def test_quantiles_agree_with_scipy(p, dof):
    assert t_quantile(p, dof) == pytest.approx(stats.t.ppf(p, dof), rel=1e-9, abs=1e-15)


@pytest.mark.parametrize("dof", [1, 2, 7, 500, 10**6, math.inf])
@pytest.mark.parametrize("t", [0, 0.1, -1, 2.5, 9, math.inf])
def test_tails_agree_with_scipy(t, dof):
    assert t_tail(t, dof) == pytest.approx(2 * stats.t.sf(abs(t), dof), rel=1e-7)
