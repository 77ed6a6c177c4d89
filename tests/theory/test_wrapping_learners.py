import math

import numpy as np
import pytest

import olsim

EXPERTS = {"kind": "experts", "experts": 3}
THRESHOLDS = {"kind": "classification", "class": {"kind": "thresholds", "points": 7}}
HINGE = {"kind": "convex", "loss": "hinge", "dimension": 3}
BALL = {**HINGE, "domain": {"kind": "ball", "radius": 2}}
SIMPLEX = {**HINGE, "loss": "logistic", "domain": {"kind": "simplex"}}


def wrapped(wrapper, learner):
    return {"kind": wrapper, "learner": learner if isinstance(learner, dict) else {"kind": learner}}


def play(game, learner, adversary, rounds=None, compiled=False):
    return olsim.play(
        game=game, learners=[learner], adversaries=[adversary], rounds=rounds, compiled=compiled
    )


def replay(rows):
    return {"kind": "replay", "file": rows}


def weights(results):
    return np.stack(results.decisions.weights)


@pytest.mark.parametrize("learner", ["hedge", "ftl", "ogd", wrapped("doubling", "ftl")])
def test_doubling_is_separate_matches_end_to_end(learner):
    losses = np.random.default_rng(0).random((31, 3))
    whole = play(EXPERTS, wrapped("doubling", learner), replay(losses))
    apart = [play(EXPERTS, learner, replay(losses[2**k - 1 : 2 * 2**k - 1])) for k in range(5)]
    assert weights(whole) == pytest.approx(np.concatenate([weights(epoch) for epoch in apart]))
    claim = whole.guarantees.iloc[0]
    assert claim.id == f"doubling-{apart[0].guarantees.id[0]}"
    assert claim.bound == pytest.approx(sum(epoch.guarantees.bound[0] for epoch in apart))
    assert claim.verdict == "held"


@pytest.mark.parametrize("rounds", [1, 2, 3, 4, 63, 64, 100])
def test_doubling_needs_no_horizon_and_costs_a_constant_factor(rounds):
    short, long = (play(EXPERTS, wrapped("doubling", "hedge"), "greedy", n) for n in (rounds, 130))
    assert weights(short).tolist() == weights(long)[:rounds].tolist()
    assert set(short.guarantees.verdict) == {"held"}
    assert short.guarantees.bound.max() <= (2 + 2**0.5) * math.sqrt(2 * rounds * math.log(3))
    assert short.bounds.bound.tolist() == pytest.approx(long.bounds.bound[:rounds].tolist())


@pytest.mark.parametrize(
    ("game", "learner", "adversary"),
    [
        (THRESHOLDS, "hedge", "contrarian"),
        (THRESHOLDS, "weighted-vote", "contrarian"),
        (THRESHOLDS, "agnostic-soa", "contrarian"),
        (THRESHOLDS, "soa", "tree"),
        (BALL, "ogd", "label-noise"),
        (HINGE, "perceptron", "margin"),
        (HINGE, wrapped("doubling", "perceptron"), "margin"),
        (SIMPLEX, "hedge", "label-noise"),
    ],
)
def test_doubling_carries_guarantees_over_in_every_game(game, learner, adversary):
    claims = play(game, wrapped("doubling", learner), adversary, 45).guarantees
    assert claims.verdict[0] == "held"
    assert "violated" not in set(claims.verdict)


class Claimant(olsim.ExpertsLearner):
    """Always plays expert 1, so it has no regret against that one."""

    against: int | None = None
    odd: int | None = None

    def start(self, game):
        self.weights = np.eye(game.experts)[0]

    def predict(self):
        return self.weights

    def update(self, losses):
        pass

    def guarantees(self, match):
        against = self.against if match.rounds > 1 else self.odd
        yield olsim.Guarantee("none", regret=0, against=against)


@pytest.mark.parametrize(
    ("named", "verdict", "bound"),
    [({}, "violated", 0), ({"against": 0, "odd": 0}, "held", 0), ({"against": 0}, "violated", 6)],
)
def test_doubling_keeps_track_of_what_regret_is_measured_from(named, verdict, bound):
    results = play(EXPERTS, wrapped("doubling", {"kind": Claimant, **named}), "greedy", 7)
    assert (results.guarantees.verdict[0], results.guarantees.bound[0]) == (verdict, bound)


class Gambler(olsim.ExpertsLearner):
    def start(self, game):
        self.weights, self.paid, self.last = self.rng.dirichlet(np.ones(game.experts)), 0, None

    def predict(self):
        return self.weights

    def update(self, losses):
        self.paid += self.weights @ losses
        self.last = losses[0]


def test_each_epoch_has_its_own_coins():
    short, long = (play(EXPERTS, wrapped("doubling", Gambler), "greedy", n) for n in (7, 15))
    assert len(np.unique(weights(long), axis=0)) == 4
    assert weights(short).tolist() == weights(long)[:7].tolist()


@pytest.mark.filterwarnings("error")
def test_doubling_runs_compiled_round_a_learner_whose_types_settle_late():
    learner = wrapped("doubling", Gambler)
    fast, slow = (play(EXPERTS, learner, "greedy", 300, compiled) for compiled in (True, False))
    assert fast.matches["mode"][0] == "compiled"
    assert fast.matches.loss[0] == pytest.approx(slow.matches.loss[0])


@pytest.mark.parametrize("wrapper", ["doubling", "averaging"])
def test_a_wrapper_needs_its_learner(wrapper):
    with pytest.raises(olsim.InputError, match="needs the parameter 'learner'"):
        play(EXPERTS, wrapper, "greedy", 5)


@pytest.mark.parametrize(
    ("game", "learner", "adversary"),
    [
        (EXPERTS, "ftl", "bernoulli"),
        (EXPERTS, wrapped("doubling", "hedge"), "bernoulli"),
        (BALL, "ogd", "label-noise"),
        (HINGE, "perceptron", "margin"),
    ],
)
def test_averaging_plays_the_running_mean(game, learner, adversary):
    plain = weights(play(game, learner, adversary, 40))
    averaged = play(game, wrapped("averaging", learner), adversary, 40)
    assert weights(averaged) == pytest.approx(plain.cumsum(axis=0) / np.arange(1, 41)[:, None])
    assert set(averaged.guarantees.quantity.dropna()) <= {"updates"}


def test_averaging_takes_the_mean_of_whole_classifiers():
    game = {"kind": "classification", "class": {"kind": "singletons", "points": 3}}
    rows = np.array([[0, 0], [1, 0], [0, 0], [2, 1]])
    results = play(game, wrapped("averaging", "consistent"), replay(rows))
    # Consistent follows the singletons 0, 1, 2, 2.
    assert results.decisions.prediction.tolist() == pytest.approx([1, 1 / 2, 1 / 3, 2 / 4])


def nested(depth, kinds=("doubling",)):
    learner = "hedge"
    for level in range(depth):
        learner = {"kind": kinds[level % len(kinds)], "learner": learner}
    return learner


def play_nested(learner, rounds=20):
    keys = {"game": {"kind": "experts", "experts": 2}, "adversaries": ["greedy"], "rounds": rounds}
    return olsim.play(learners=[learner], compiled=False, **keys)


def test_eight_wrappers_play_and_more_are_refused():
    kinds = ("doubling", "averaging")
    assert list(play_nested(nested(8, kinds)).matches["status"]) == ["done"]
    for depth in (9, 40):
        with pytest.raises(olsim.InputError, match="more than 8 wrappers"):
            play_nested(nested(depth, kinds))


def test_doubling_within_doubling_has_a_limit_on_its_copies():
    # Five levels over 20 epochs: the multisets of 5 from 20.
    with pytest.raises(olsim.InputError, match="nested 5 deep needs 42,504 copies"):
        play_nested(nested(5), rounds=10**6)


def test_tables_too_deep_to_walk_are_refused(write, command):
    circle = {"kind": "doubling"}
    circle["learner"] = circle
    for learner in (circle, nested(2000)):
        with pytest.raises(olsim.InputError, match="nested more than 64 deep"):
            play_nested(learner)
    write("s.toml", f"[{'.'.join(['learner'] * 2000)}]")
    write("t.toml", "")
    for words in (["s.toml"], ["t.toml", "--set", f"game{'.a' * 2000}=1"]):
        refused = command("play", *words)
        assert (refused.exit_code, "nested more than 64 deep" in refused.stderr) == (2, True)
