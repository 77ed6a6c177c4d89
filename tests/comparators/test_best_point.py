import json
import math
import subprocess
import sys
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import scipy.optimize
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_svmlight_file
from sklearn.linear_model import LogisticRegression, QuantileRegressor

import olsim
from olsim.comparators import best_point, matrices, row_losses, widest_margin
from olsim_plugins.convex.domains.ball import Ball
from olsim_plugins.convex.domains.box import Box
from olsim_plugins.convex.domains.simplex import Simplex
from olsim_plugins.convex.domains.space import Space
from olsim_plugins.convex.losses.absolute import Absolute
from olsim_plugins.convex.losses.hinge import Hinge
from olsim_plugins.convex.losses.linear import Linear
from olsim_plugins.convex.losses.log_wealth import LogWealth
from olsim_plugins.convex.losses.logistic import Logistic
from olsim_plugins.convex.losses.pinball import Pinball
from olsim_plugins.convex.losses.squared import Squared

LOSSES = {
    "hinge": Hinge(),
    "logistic": Logistic(),
    "squared": Squared(),
    "absolute": Absolute(),
    "pinball": Pinball(quantile=0.8),
}
DOMAINS = {"space": Space(), "ball": Ball(radius=0.7), "box": Box(high=0.4), "simplex": Simplex()}
BOUNDS = {"space": (None, None), "ball": (None, None), "box": (-1, 0.4), "simplex": (0, None)}


def solve(loss, domain, features, targets=None):
    domain.start(SimpleNamespace(dimension=features.shape[1]))
    targets = np.zeros(features.shape[0]) if targets is None else targets
    return best_point(loss, domain, features, targets)


def sample(loss, rows=80, columns=4, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, columns))
    y = x @ rng.normal(size=columns) + 2 * rng.normal(size=rows)
    return x, np.sign(y) if loss.targets == "binary" else y


def total(loss, x, y, w):
    return math.fsum(map(loss.value, x @ w, y))


def by_slsqp(loss, domain, x, y):
    constraints = {
        "ball": [{"type": "ineq", "fun": lambda w: 0.49 - w @ w}],
        "simplex": [{"type": "eq", "fun": lambda w: w.sum() - 1}],
    }
    return scipy.optimize.minimize(
        lambda w: total(loss, x, y, w) / len(y),
        np.full(x.shape[1], 0.25),
        method="SLSQP",
        bounds=[BOUNDS[domain]] * x.shape[1],
        constraints=constraints.get(domain, []),
        options={"ftol": 1e-13, "maxiter": 300},
    ).fun * len(y)


def by_linprog(kind, domain, x, y):
    """Minimise the sum of t, where each t lies above two lines. A ball is cut out by tangents."""
    n, d = x.shape
    lines = {
        "hinge": [(-y, np.ones(n)), (0 * y, 0 * y)],
        "absolute": [(np.ones(n), -y), (-np.ones(n), y)],
        "pinball": [(np.full(n, 0.2), -0.2 * y), (np.full(n, -0.8), 0.8 * y)],
    }[kind]
    a = np.vstack([np.hstack([slope[:, None] * x, -np.eye(n)]) for slope, _ in lines])
    b = np.concatenate([-offset for _, offset in lines])
    unit_sum = {"A_eq": [[1] * d + [0] * n], "b_eq": [1]} if domain == "simplex" else {}
    bounds = [BOUNDS[domain]] * d + [(None, None)] * n
    for _ in range(200):
        found = scipy.optimize.linprog([0] * d + [1] * n, a, b, bounds=bounds, **unit_sum)
        norm = np.linalg.norm(found.x[:d])
        if domain != "ball" or norm < 0.7 + 2e-7:
            break
        a, b = np.vstack([a, np.r_[found.x[:d] / norm, np.zeros(n)]]), np.r_[b, 0.7]
    return found.fun


@pytest.mark.parametrize("domain", DOMAINS)
@pytest.mark.parametrize("kind", LOSSES)
def test_agrees_with_scipy_dense_and_sparse(kind, domain):
    loss = LOSSES[kind]
    x, y = sample(loss)
    smooth = kind in ("logistic", "squared")
    expected = by_slsqp(loss, domain, x, y) if smooth else by_linprog(kind, domain, x, y)
    for features in (x, scipy.sparse.csr_matrix(x)):
        best = solve(loss, DOMAINS[domain], features, y)
        assert best.loss == pytest.approx(expected, rel=1e-6)
        assert best.loss == pytest.approx(total(loss, x, y, best.point), rel=1e-12)
        assert best.loss == pytest.approx(row_losses(loss, features, y, best.point).sum())
        assert 0 <= best.gap <= 1e-7 * best.loss
        assert DOMAINS[domain].contains(best.point)
        assert (best.attained, best.note) == (True, "")


@pytest.mark.parametrize("domain", DOMAINS)
@pytest.mark.parametrize("kind", LOSSES)
def test_rows_that_stay_sparse_give_the_dense_answer(kind, domain):
    x, y = sample(LOSSES[kind], 1500, 50)
    x *= np.random.default_rng(1).random(x.shape) < 0.03
    sparse = scipy.sparse.csr_array(x)
    assert matrices.is_sparse(matrices.keep_columns(sparse, np.arange(50)))
    dense, best = (solve(LOSSES[kind], DOMAINS[domain], rows, y) for rows in (x, sparse))
    assert best.loss == pytest.approx(dense.loss, rel=1e-7)
    assert best.gap <= 1e-7 * best.loss


@pytest.mark.parametrize("domain", DOMAINS)
@pytest.mark.parametrize("kind", LOSSES)
def test_without_factorisations_the_gap_still_holds(kind, domain, monkeypatch):
    x, y = sample(LOSSES[kind])
    exact = solve(LOSSES[kind], DOMAINS[domain], x, y)
    monkeypatch.setattr(matrices, "MOST_PER_SYSTEM", 1.0)
    best = solve(LOSSES[kind], DOMAINS[domain], x, y)
    assert best.loss - best.gap <= exact.loss
    assert best.loss == pytest.approx(exact.loss, rel=1e-5)


def test_without_factorisations_the_hinge_has_a_bound_on_all_of_space(monkeypatch):
    x, y = sample(Hinge(), 1000, 100)
    y[::5] *= -1
    exact = solve(Hinge(), Space(), x, y)
    monkeypatch.setattr(matrices, "MOST_PER_SYSTEM", 1.0)
    best = solve(Hinge(), Space(), x, y)
    assert 0.99 * exact.loss <= best.loss - best.gap <= exact.loss


@settings(max_examples=200)
@given(
    st.sampled_from(sorted(LOSSES)),
    st.sampled_from(sorted(DOMAINS)),
    st.integers(1, 30),
    st.integers(1, 6),
    st.sampled_from(["plain", "whole", "scaled", "repeated"]),
    st.integers(0, 10**6),
)
def test_no_feasible_point_beats_the_lower_bound(kind, domain, rows, columns, shape, seed):
    loss, domain, rng = LOSSES[kind], DOMAINS[domain], np.random.default_rng(seed)
    x, y = sample(loss, rows, columns, seed)
    if shape == "whole":
        x = x.round()
    elif shape == "scaled":
        x *= 10.0 ** rng.integers(-3, 4, columns)
    elif shape == "repeated":
        x[:, -1] = x[:, 0]
    best = solve(loss, domain, x, y)
    assert domain.contains(best.point)
    assert best.gap <= 1e-7 * best.loss + 1e-8
    for scale in 10.0 ** np.arange(-7, 3):
        for w in (best.point * (1 + scale), *(best.point + scale * rng.normal(size=(4, columns)))):
            domain.project(w)
            assert best.loss - best.gap <= total(loss, x, y, w) + 1e-11 * (1 + best.loss)


def test_linear_loss_by_hand():
    x = np.array([[1.0, -1.0], [2.0, -3.0]])
    assert solve(Linear(), Ball(radius=2), x).loss == pytest.approx(-10)
    assert solve(Linear(), Box(low=[-1, 0], high=[1, 2]), x).loss == -11
    assert solve(Linear(), Simplex(), scipy.sparse.csr_array(x)).point.tolist() == [0, 1]
    best = solve(Linear(), Space(), x)
    assert (best.point, best.loss, best.attained) == (None, -math.inf, False)
    assert "unbounded below" in best.note


@pytest.mark.parametrize("shape", [(40, 6), (4, 9)])
def test_least_squares_has_the_least_norm(shape):
    x, y = sample(Squared(), *shape)
    x[:, 1] = 2 * x[:, 0]
    assert solve(Squared(), Space(), x, y).point == pytest.approx(np.linalg.lstsq(x, y)[0])


def test_agrees_with_scikit_learn():
    x, y = sample(Logistic(), 300)
    model = LogisticRegression(C=1e12, fit_intercept=False, tol=1e-10).fit(x, y)
    assert solve(Logistic(), Space(), x, y).point == pytest.approx(model.coef_[0], abs=1e-4)
    x, y = sample(Pinball(), 300)
    model = QuantileRegressor(quantile=0.9, alpha=0, fit_intercept=False).fit(x, y)
    best = solve(Pinball(quantile=0.9), Space(), x, y)
    assert best.point == pytest.approx(model.coef_, abs=1e-5)


def test_separable_logistic_data_gives_the_infimum():
    x, _ = sample(Logistic())
    y = np.sign(x @ [1, -2, 3, 0.5])
    best = solve(Logistic(), Space(), x, y)
    assert (best.loss, best.gap, best.attained) == (0, 0, False)
    assert "separable" in best.note
    assert total(Logistic(), x, y, best.point) < 1e-8


def test_partly_separable_logistic_data_gives_the_infimum():
    best = solve(Logistic(), Space(), np.array([[1.0, 0], [1, 0], [0, 1]]), np.array([1.0, -1, 1]))
    assert best.loss == pytest.approx(2 * math.log(2))
    assert not best.attained
    assert "1 of the 3 rows" in best.note


def test_log_wealth_bets_in_proportion_on_a_horse_race():
    best = solve(LogWealth(), Simplex(), np.array([[2.0, 0], [0, 2], [2, 0]]))
    assert best.point == pytest.approx([2 / 3, 1 / 3])
    assert math.exp(-best.loss) == pytest.approx(32 / 27)


def test_log_wealth_without_an_answer_says_so():
    ruined = solve(LogWealth(), Simplex(), np.array([[1.0, 2], [0, 0]]))
    assert (ruined.loss, ruined.note) == (math.inf, "No point with a finite loss was found.")
    unbounded = solve(LogWealth(), Space(), np.array([[1.0, 2], [1, 0.5]]))
    assert unbounded.gap == math.inf
    assert "unbounded below" in unbounded.note


def plain_loss(model):
    class Plain(olsim.Loss):
        targets = model.targets

        def value(self, score, y):
            return model.value(score, y)

        def slope(self, score, y):
            return model.slope(score, y)

    return Plain()


class PlainOrthant(olsim.Domain):
    def project(self, w):
        w[:] = np.maximum(w, 0)

    def contains(self, w):
        return w.min() >= 0

    def minimise_linear(self, g):
        return np.where(g < 0, np.inf, 0.0)


@pytest.mark.parametrize("domain", DOMAINS)
@pytest.mark.parametrize("kind", ["hinge", "logistic", "pinball"])
def test_a_loss_needs_only_its_value_and_slope(kind, domain):
    x, y = sample(LOSSES[kind])
    best = solve(plain_loss(LOSSES[kind]), DOMAINS[domain], x, y)
    assert best.loss == pytest.approx(solve(LOSSES[kind], DOMAINS[domain], x, y).loss, rel=1e-6)
    assert best.gap <= 1e-6 * best.loss


@pytest.mark.parametrize("seed", range(8))
def test_a_domain_needs_no_constraints(seed):
    x, y = sample(Squared(), 200, 5, seed)
    best = solve(Squared(), PlainOrthant(), x, y)
    assert best.loss == pytest.approx(scipy.optimize.nnls(x, y)[1] ** 2)
    assert best.gap <= 1e-7 * best.loss


def test_a_subclass_is_not_taken_for_its_parent():
    class Doubled(Squared):
        def value(self, score, y):
            return 2 * (score - y) ** 2

        def slope(self, score, y):
            return 4 * (score - y)

    x, y = sample(Squared())
    assert solve(Doubled(), Space(), x, y).loss == pytest.approx(2 * np.linalg.lstsq(x, y)[1][0])


@pytest.mark.parametrize(
    ("kind", "domain"), [("logistic", "ball"), ("hinge", "space"), ("absolute", "space")]
)
def test_a_million_columns_stay_sparse(kind, domain):
    rng, n = np.random.default_rng(0), 3000
    places = np.repeat(np.arange(n), 10), (1e6 * rng.random(10 * n) ** 4).astype(int)
    x = scipy.sparse.csr_array((rng.normal(size=10 * n), places), shape=(n, 10**6))
    tracemalloc.start()
    best = solve(LOSSES[kind], DOMAINS[domain], x, rng.choice([-1.0, 1.0], n))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6  # the used columns alone would take 600 MB if dense
    assert best.gap <= 1e-7 * best.loss + 1e-8


def test_widest_margin_agrees_with_a_quadratic_programme():
    x, _ = sample(Hinge(), 1000)
    y = np.sign(x @ [1, -2, 3, 0.5])
    beyond = scipy.optimize.LinearConstraint(y[:, None] * x, lb=1)
    shortest = scipy.optimize.minimize(
        lambda w: w @ w / 1e4, np.zeros(4), constraints=beyond, method="SLSQP", tol=1e-12
    ).x
    widest = widest_margin(x, y)
    assert widest.margin == pytest.approx(1 / np.linalg.norm(shortest), rel=1e-6)
    assert widest.margin == pytest.approx((y * (x @ widest.direction)).min())
    assert widest_margin(np.vstack([x, x[0]]), np.r_[y, -y[0]]) is None


def test_no_rows_lose_nothing():
    assert solve(Hinge(), Simplex(), np.zeros((0, 3))).loss == 0


def test_bad_rows_are_refused():
    with pytest.raises(olsim.InputError, match="Round 2 has a feature or target that is missing"):
        solve(Linear(), Ball(), np.array([[1.0, 2], [np.nan, 1]]))
    with pytest.raises(olsim.InputError, match="one target for each round"):
        solve(Squared(), Ball(), np.ones((3, 2)), np.ones(1))


def test_importing_loads_no_solver():
    script = "import sys, olsim.comparators; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"scipy.linalg", "scipy.sparse", "numba", "pandas"} & set(loaded)


def expected(public_data, name):
    return json.loads((public_data / "expected.json").read_text())["files"][name]


def test_heart_scale_and_agaricus(public_data):
    x, y = load_svmlight_file(public_data / "heart_scale")
    best = solve(Logistic(), Space(), x, y)
    assert best.loss == pytest.approx(95.08217589204543, rel=1e-10)
    assert best.gap < 1e-7
    assert widest_margin(x, y) is None
    x, y = load_svmlight_file(public_data / "agaricus.txt.train")
    assert not solve(Logistic(), Space(), x, 2 * y - 1).attained
    assert solve(Hinge(), Space(), x, 2 * y - 1).loss == 0


def test_best_convex_mix_of_electricity_forecasts(public_data):
    known = expected(public_data, "opera_electric_load.csv")
    table = pd.read_csv(public_data / "opera_electric_load.csv")
    weights = known["best_convex_weights"]
    best = solve(Squared(), Simplex(), table[list(weights)].to_numpy(), table["load"].to_numpy())
    assert math.sqrt(best.loss / len(table)) == pytest.approx(known["best_convex_rmse"], rel=1e-8)
    assert best.point == pytest.approx(list(weights.values()), abs=1e-4)
    assert best.gap <= 1e-7 * best.loss


@pytest.mark.parametrize("stocks", ["iroqu+kinar", "comme+kinar", "ibm+coke", "all_36"])
def test_best_constant_rebalanced_portfolio(public_data, stocks):
    table = pd.read_csv(public_data / "nyse_o.csv")
    relatives = (table if stocks == "all_36" else table[stocks.split("+")]).to_numpy()
    best = solve(LogWealth(), Simplex(), relatives)
    wealth = expected(public_data, "nyse_o.csv")[stocks]["bcrp_wealth"]
    assert math.exp(-best.loss) == pytest.approx(wealth, rel=1e-8)
    assert best.gap < 1e-6


def test_wide_sparse_rows_get_the_margin_of_their_dual():
    """Too many rows to factor, with a few common columns and many rare ones."""
    rng, n = np.random.default_rng(0), 1500
    columns = rng.integers([0, 20, 300, 300], [20, 300, 3000, 3000], (n, 4))
    columns = np.c_[columns, 3000 + np.arange(n)]
    x = scipy.sparse.csr_array((0.5 + rng.random(5 * n), (np.arange(n).repeat(5), columns.ravel())))
    y = rng.choice([-1.0, 1.0], n)
    signed = scipy.sparse.diags_array(y) @ x

    def dual(a):
        w = signed.T @ a
        return w @ w / 2 - a.sum(), signed @ w - 1

    options = {"ftol": 1e-15, "gtol": 1e-9}
    least = scipy.optimize.minimize(
        dual, np.zeros(n), jac=True, bounds=[(0, None)] * n, options=options
    )
    assert widest_margin(x, y).margin == pytest.approx((-2 * least.fun) ** -0.5, rel=1e-6)
    assert widest_margin(scipy.sparse.vstack([x, x[[0]]]), np.r_[y, -y[0]]) is None
