"""Gaps on badly scaled, collinear and huge rows, against high precision and exact fractions."""

import itertools
import math
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

import high_precision
import olsim
from high_precision import DOMAINS, LOSSES, SHAPES, solved
from olsim.comparators import best_point, gradient, matrices, rounding, span, widest_margin
from olsim_plugins.convex.domains.ball import Ball
from olsim_plugins.convex.domains.space import Space
from olsim_plugins.convex.losses.linear import Linear
from olsim_plugins.convex.losses.squared import Squared

fractions = np.vectorize(Fraction, otypes=[object])
PAIRS = [pair for pair in itertools.product(LOSSES, DOMAINS) if pair != ("log-wealth", "space")]
# Each shape meets up to five of the pairs, and the benchmark has them all.
SAMPLE = [
    (*PAIRS[(5 * i + 4 * j) % len(PAIRS)], shape)
    for i, shape in enumerate(SHAPES)
    for j in range(3)
] + [(LOSSES[(i + j) % 5], "space", shape) for i, shape in enumerate(SHAPES) for j in (0, 2)]


def started(domain, dimension):
    domain.start(SimpleNamespace(dimension=dimension))
    return domain


@pytest.mark.parametrize(("loss", "domain", "shape"), list(dict.fromkeys(SAMPLE)))
def test_the_least_loss_is_within_the_gap(loss, domain, shape, monkeypatch):
    x, y, size = high_precision.problem(loss, shape, 0)
    least = float(high_precision.least_total(loss, domain, size, x, y))
    best = solved(loss, domain, size, x, y)
    assert best.loss - best.gap <= least + 1e-12 * (1 + abs(least) + abs(best.loss))
    exact = float(high_precision.total(loss, x, y, best.point))
    assert best.loss == pytest.approx(exact, rel=1e-9, abs=1e-8 + 1e-15 * np.abs(y).sum())
    monkeypatch.setattr(matrices, "MOST_PER_SYSTEM", 1.0)
    monkeypatch.setattr(gradient, "_MOST_STEPS", 200)
    best = solved(loss, domain, size, x, y)
    assert best.loss - best.gap <= least + 1e-12 * (1 + abs(least) + abs(best.loss))


@pytest.mark.parametrize("shape", ["scaled", "huge", "copied", "one-hot", "low rank", "wide"])
@pytest.mark.parametrize("loss", LOSSES[:5])
def test_scale_and_exact_dependence_leave_the_gap_narrow(loss, shape):
    for seed, domain in enumerate(("space", "ball", "box")):
        x, y, _ = high_precision.problem(loss, shape, seed)
        best = solved(loss, domain, 1e18, x, y)
        assert best.gap <= 1e-5 * (1 + best.loss)


def exact_least_squares(x, y):
    """The last pivot of the Gram matrix of features and targets."""
    table = fractions(np.c_[x, y])
    table = table.T @ table
    for k in range(x.shape[1]):
        if table[k, k]:
            table = table - np.outer(table[:, k], table[k]) / table[k, k]
    return float(table[-1, -1])


@pytest.mark.parametrize("domain", [Space(), Ball(radius=1e15)])
def test_powers_of_the_year_are_fitted(domain):
    years = np.arange(1990.0, 2021.0)
    x = np.vander(years, 6, increasing=True)
    y = 1e-4 * (years - 2005) ** 5 + np.random.default_rng(0).normal(size=31)
    best, least = best_point(Squared(), started(domain, 6), x, y), exact_least_squares(x, y)
    assert least <= best.loss <= 1.01 * least
    assert 0.9999 * least <= best.loss - best.gap <= least


def test_a_dependence_that_rounding_breaks_widens_the_gap_and_keeps_the_point():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(300, 3)), rng.normal(size=300)
    x[:, 2] = x[:, 0] + 0.1 * x[:, 1]
    best = best_point(Squared(), Space(), x, y)
    assert best.point == pytest.approx(np.linalg.lstsq(x, y)[0])
    assert best.loss - best.gap == pytest.approx(exact_least_squares(x, y))
    assert "nearly dependent" in best.note


def test_a_loss_that_is_not_convex_gets_no_bound():
    class Wrong(olsim.Loss):
        def value(self, score, y):
            return (score - y) ** 2 - 5 * math.exp(-10 * score * score)

        def slope(self, score, y):
            return 2 * (score - y)

    best = best_point(Wrong(), Space(), np.ones((2, 1)), np.array([1.0, 2.0]))
    assert best.gap == math.inf
    assert "convex" in best.note


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("left", [0.0, 1.0])
def test_a_linear_loss_keeps_what_is_left_after_terms_of_many_sizes_cancel(form, left):
    rows = np.array([[1e40], [1e20], [left], [-1e40], [-1e20]])
    best = best_point(Linear(), started(Ball(), 1), form(rows), np.zeros(5))
    assert (best.loss, best.gap) == (-left, 0.0)


def test_a_linear_loss_is_summed_exactly():
    x = np.array([[1e17], [1.0], [-1e17]])
    assert best_point(Linear(), started(Ball(), 1), x, np.zeros(3)).loss == -1
    assert best_point(Linear(), Space(), x, np.zeros(3)).loss == -math.inf


@pytest.mark.parametrize("shape", SHAPES)
def test_a_margin_is_what_its_direction_has(shape):
    x, _, _ = high_precision.problem("hinge", shape, 0)
    y = np.where(
        x[:, -1] - x[:, 0] > np.median(x[:, -1] - x[:, 0]) * (shape == "powers"), 1.0, -1.0
    )
    widest = widest_margin(x, y)
    assert widest or shape != "plain"
    if widest:
        exact = (fractions(y) * (fractions(x) @ fractions(widest.direction))).min()
        assert widest.margin == pytest.approx(float(exact), rel=1e-9, abs=0)


@given(st.integers(0, 10**6), st.booleans())
def test_products_are_within_their_errors(seed, sparse):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(6, 5)) * 10.0 ** rng.integers(-30, 30, 5) * (rng.random((6, 5)) < 0.8)
    w = rng.normal(size=5) / (np.abs(x).max(axis=0) + 1e-40)
    x[:, 0] = -(x[:, 1:] @ w[1:]) / w[0] * (1 + 10.0 ** -rng.integers(0, 18, 6))
    rows, weights = scipy.sparse.csr_array(x) if sparse else x, rng.normal(size=6)
    values, errors = rounding.scores(rows, w)
    assert (abs(fractions(values) - fractions(x) @ fractions(w)) <= errors).all()
    assert (errors <= 2e-9 * np.abs(values) + 1e-26 * (np.abs(x) @ np.abs(w)) + 1e-27).all()
    values, errors = rounding.column_sums(rows, weights)
    assert (abs(fractions(values) - fractions(weights) @ fractions(x)) <= errors).all()


@settings(max_examples=40)
@given(
    st.integers(0, 10**6), st.sampled_from([(9, 5), (4, 9), (150, 90), (70, 140)]), st.booleans()
)
def test_the_exact_rank_sees_the_last_digit(seed, shape, sparse):
    rng, rank = np.random.default_rng(seed), min(shape) - 2
    left = np.r_[np.eye(rank), rng.integers(-99, 99, (shape[0] - rank, rank))]
    x = left @ np.c_[np.eye(rank), rng.integers(-99, 99, (rank, shape[1] - rank))]
    x *= 2.0 ** rng.integers(-200, 200, shape[1]) if seed % 2 else 1.0
    form = scipy.sparse.csr_array if sparse else np.asarray
    assert list(span.independent_columns(form(x))) == list(range(rank))
    x[-1, -1] = np.nextafter(x[-1, -1], np.inf)
    assert list(span.independent_columns(form(x))) == [*range(rank), shape[1] - 1]


def test_a_match_keeps_what_is_left_of_linear_losses_that_cancel():
    results = olsim.play(
        game={"kind": "convex", "loss": "linear", "domain": "ball"},
        learners=["ogd"],
        adversaries=[{"kind": "replay", "file": [[1e40], [1e20], [1.0], [-1e40], [-1e20]]}],
        compiled=False,
    )
    assert results.matches.comparator_loss[0] == -1
