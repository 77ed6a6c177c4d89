import math
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.metrics import mean_pinball_loss

import olsim
from olsim_plugins.convex.domains.ball import Ball
from olsim_plugins.convex.domains.box import Box
from olsim_plugins.convex.domains.simplex import Simplex
from olsim_plugins.convex.losses.absolute import Absolute
from olsim_plugins.convex.losses.hinge import Hinge
from olsim_plugins.convex.losses.linear import Linear
from olsim_plugins.convex.losses.log_wealth import LogWealth
from olsim_plugins.convex.losses.logistic import Logistic
from olsim_plugins.convex.losses.pinball import Pinball
from olsim_plugins.convex.losses.squared import Squared

LOSSES = [Absolute(), Hinge(), Linear(), Logistic(), LogWealth(), Pinball(quantile=0.9), Squared()]
NUMBERS = st.floats(-50, 50)


@pytest.mark.parametrize("loss", LOSSES, ids=repr)
@given(NUMBERS, NUMBERS, st.sampled_from([-1.0, 1.0]))
def test_the_methods_of_a_loss_describe_one_convex_function(loss, score, other, y):
    if loss.kind == "log-wealth":
        score = abs(score) + 0.01
    value, slope = loss.value(score, y), loss.slope(score, y)
    assert loss.value(other, y) >= value + slope * (other - score) - 1e-9
    assert abs(slope) <= loss.max_slope(abs(score), 1.0) + 1e-12
    if lines := loss.pieces(np.array(y)):
        assert max(a * score + b for a, b in lines) == pytest.approx(value)
    else:
        bend = (loss.slope(score + 1e-6, y) - loss.slope(score - 1e-6, y)) / 2e-6
        curve = np.ravel(loss.curve(np.array([score]), np.array([y])))
        assert curve == pytest.approx([value, slope, bend], rel=1e-6, abs=1e-7)


@given(NUMBERS, NUMBERS, st.floats(0.01, 0.99))
def test_pinball_agrees_with_scikit_learn(score, y, quantile):
    expected = mean_pinball_loss([y], [score], alpha=quantile)
    assert Pinball(quantile=quantile).value(score, y) == pytest.approx(expected)


@pytest.mark.parametrize("quantile", [0, 1, 90])
def test_a_quantile_is_strictly_between_0_and_1(quantile):
    with pytest.raises(olsim.InputError, match="quantile"):
        Pinball(quantile=quantile)


def test_extreme_scores():
    assert Logistic().value(-1e4, 1.0) == 1e4
    assert LogWealth().value(0.0, 0.0) == math.inf


@pytest.mark.parametrize(
    "domain", [Ball(radius=2), Box(low=[-1, 0, 2], high=3), Simplex()], ids=repr
)
@given(arrays(float, 3, elements=NUMBERS))
def test_a_projection_is_the_nearest_point(domain, w):
    domain.start(SimpleNamespace(dimension=3))
    nearest = w.copy()
    domain.project(nearest)
    assert domain.contains(nearest)
    assert np.linalg.norm(nearest) <= domain.radius + 1e-9
    # No point of the domain lies further towards w, and the nearest itself lies as far.
    corner = domain.minimise_linear(nearest - w)
    assert (w - nearest) @ (corner - nearest) == pytest.approx(0, abs=1e-9)
    if np.linalg.norm(w - nearest) > 1e-6:
        assert not domain.contains(w)


def test_a_bad_box_is_refused():
    with pytest.raises(olsim.InputError, match="empty: in coordinate 2"):
        Box(low=[0, 2]).start(SimpleNamespace(dimension=2))
    with pytest.raises(olsim.InputError, match="a list of 2, but the dimension is 3"):
        Box(low=[0, 0]).start(SimpleNamespace(dimension=3))
