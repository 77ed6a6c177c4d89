"""On random sequences the six learners keep their guarantees, compiled or not; false ones fail."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from olsim_plugins.classification.learners.halving import Halving
from olsim_plugins.experts.learners.weighted_majority import WeightedMajority
from playing import first, play, replay, verdicts, weights_of

seeds, sizes, lengths = st.integers(0, 2**32), st.integers(1, 12), st.integers(1, 60)


def agreeing(*spec):
    compiled, plain = play(*spec), play(*spec, compiled=False)
    assert first(compiled)["mode"] == "compiled"
    assert "violated" not in verdicts(compiled).values()
    assert verdicts(compiled) == verdicts(plain)
    for name in ("loss", "regret"):
        np.testing.assert_allclose(compiled.curves[name], plain.curves[name], rtol=1e-9, atol=1e-7)
    assert first(compiled)["mistakes"] == first(plain)["mistakes"]
    return compiled


@given(
    seeds, sizes, lengths, st.sampled_from([1e-6, 1.0, 1e6]), st.sampled_from([None, 0.01, 30.0])
)
def test_weighted_majority(seed, experts, rounds, scale, eta):
    losses = np.random.default_rng(seed).choice([-1, 0, 0.3, 1], (rounds, experts)) * scale
    game = {"kind": "experts", "range": [-scale, scale]}
    results = agreeing(game, {"kind": "hedge", "eta": eta and eta / scale}, replay(losses))
    assert verdicts(results)["hedge"] == "held"
    regret = (weights_of(results) * losses).sum(axis=1).cumsum() - losses.cumsum(axis=0).min(axis=1)
    np.testing.assert_allclose(results.curves["regret"], regret, atol=1e-9 * scale)


@pytest.mark.parametrize("learner", ["consistent", "halving", "soa", "weighted-majority"])
@given(seeds, sizes, lengths)
def test_classifiers(learner, seed, points, rounds):
    rng = np.random.default_rng(seed)
    table = rng.integers(2, size=(rng.integers(1, 40), points))
    shown = rng.integers(points, size=rounds)
    game = {"kind": "classification", "class": {"kind": "table", "file": table}}
    labels = (
        replay(shown[:, None], table[-1, shown]) | {"positive": 1}
        if table[-1, shown].any()
        else replay(shown[:, None], table[-1, shown])
    )
    results = agreeing(game, learner, labels)
    assert set(verdicts(results).values()) == {"held"}
    assert first(results)["comparator_loss"] == 0


@pytest.mark.parametrize(
    ("loss", "domain"),
    [("hinge", "ball"), ("logistic", "space"), ("squared", "box"), ("absolute", "simplex")],
)
@given(seeds, sizes, lengths)
def test_ogd(loss, domain, seed, dimension, rounds):
    rng = np.random.default_rng(seed)
    rows = replay(rng.normal(size=(rounds, dimension)), rng.choice([-1, 1], rounds))
    results = agreeing({"kind": "convex", "loss": loss, "domain": domain}, "ogd", rows)
    assert verdicts(results)["ogd-sqrt" if domain == "space" else "ogd-tuned"] == "held"


@given(seeds, sizes, lengths, st.booleans())
def test_perceptron(seed, dimension, rounds, separable):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(rounds, dimension))
    labels = np.sign(points.sum(axis=1) if separable else rng.normal(size=rounds))
    results = agreeing({"kind": "convex", "loss": "hinge"}, "perceptron", replay(points, labels))
    assert verdicts(results)["perceptron" if separable else "perceptron-hinge"] == "held"


@pytest.mark.parametrize("dimension", [2, 3, 7])
def test_the_minimax_adversary_meets_the_bound_exactly(dimension):
    ball = {"kind": "ball", "radius": 2}
    game = {"kind": "convex", "loss": "linear", "dimension": dimension, "domain": ball}
    results = play(game, "ogd", {"kind": "orthogonal", "norm": 3}, rounds=100)
    assert first(results)["regret"] == pytest.approx(60)
    assert set(results.guarantees.query("id != 'ogd-sqrt'")["verdict"]) == {"held"}


def test_generators_keep_their_promises():
    game = {"kind": "convex", "loss": "squared", "dimension": 4}
    hidden = np.full(4, 0.5)

    def rows(adversary):
        decisions = play(game, "ogd", adversary, rounds=1000, compiled=False).decisions
        return np.stack(decisions["features"]), decisions["outcome"].to_numpy()

    x, y = rows({"kind": "margin", "margin": 0.5, "radius": 2})
    np.testing.assert_allclose(np.linalg.norm(x, axis=1), 2)
    assert (y * (x @ hidden)).min() == pytest.approx(0.5)
    x, y = rows({"kind": "label-noise", "noise": 0.2})
    assert (y * (x @ hidden) < 0).mean() == pytest.approx(0.2, abs=0.04)
    x, y = rows({"kind": "regression", "noise": 0.3})
    assert np.abs(y - x @ hidden).max() == pytest.approx(0.3, abs=0.01)


class Backwards(WeightedMajority):
    def update(self, losses):
        self.totals -= losses


class Minority(Halving):
    def predict(self, x):
        return 1.0 - super().predict(x)


def test_wrong_learners_are_violated():
    coins = {"kind": "bernoulli", "means": [0.1, 0.9]}
    assert set(
        verdicts(play("experts", Backwards, coins, rounds=500, compiled=False)).values()
    ) == {"violated"}
    game = {"kind": "classification", "class": {"kind": "singletons", "points": 16}}
    claim = first(play(game, Minority, "spoiler", rounds=20, compiled=False))["guarantees"][0]
    assert (claim["verdict"], claim["reason"]) == ("violated", "mistakes 5 is above 4 in round 5")
