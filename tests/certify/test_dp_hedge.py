import math

import numpy as np
import pytest

import olsim
from olsim_plugins.experts.learners.dp_hedge import PrivateHedge


def test_the_noise_is_that_of_a_padded_binary_tree():
    """Two totals share the noise of the nodes that both cover, and each has k terms in all."""
    experts, rounds, rho = 20_000, 12, 3.0
    learner = PrivateHedge(rho=rho)
    learner.rng = np.random.default_rng(0)
    learner.start(olsim.ExpertsGame(rounds=rounds, experts=experts, range=(0, 2)))
    noise = [learner.noisy.copy()]
    for t in range(1, rounds):
        learner.update(np.ones(experts))
        noise.append(learner.noisy - t)

    def nodes(t):
        return {(level, t >> level) for level in range(4) if t >> level & 1}

    shared = [
        [4 if s == t else len(nodes(s) & nodes(t)) for s in range(rounds)] for t in range(rounds)
    ]
    variance = 2**2 * experts * 4 / (2 * rho)
    assert np.cov(noise) / variance == pytest.approx(np.array(shared), abs=0.15)


def play(adversary, learner):
    game = {"kind": "experts", "experts": 2}
    keys = {"rounds": 200, "repeats": 5, "compiled": False}
    return olsim.play(game=game, learners=[learner], adversaries=[adversary], **keys)


def test_with_no_privacy_it_is_hedge():
    coins = {"kind": "bernoulli", "means": [0.2, 0.7]}
    private = play(coins, {"kind": "dp-hedge", "eta": 0.3, "rho": 1e20}).matches.loss
    assert list(private) == pytest.approx(
        list(play(coins, {"kind": "hedge", "eta": 0.3}).matches.loss)
    )


def test_its_guarantee_holds_only_for_losses_fixed_in_advance():
    claims = play({"kind": "bernoulli", "means": [0.2, 0.7]}, "dp-hedge").guarantees
    assert set(claims.verdict) == {"held"}
    assert claims.bound[0] == pytest.approx(
        math.sqrt(100 * math.log(2)) + 8 * math.sqrt(2 * math.log(2))
    )
    claims = play("greedy", "dp-hedge").guarantees
    assert set(claims[claims.id == "dp-hedge"].verdict) == {"not-applicable"}
