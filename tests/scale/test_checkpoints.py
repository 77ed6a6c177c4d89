"""A match that is saved and restored goes on exactly as if it had not been."""

import collections
import fractions

import numpy as np
import pytest
import scipy.sparse

import olsim
from olsim.engine.match import Match
from olsim.engine.state import Unsavable
from olsim.scenario import Document, Scenario
from olsim.storage.packing import pack, unpack
from playing import replay
from stateful_learners import POOL, Counting, Dyadic, Growing, Unusual

EXPERTS = {"kind": "experts", "experts": 3}
THRESHOLDS = {"kind": "classification", "class": {"kind": "thresholds", "points": 63}}
LOGISTIC = {"kind": "convex", "loss": "logistic", "dimension": 3}
RNG = np.random.default_rng(0)
SPARSE = scipy.sparse.csr_array(
    (RNG.random(400), RNG.integers([[40], [100_000]], size=(2, 400))), (40, 100_000)
)


def pairing_of(game, learner, adversary, rounds=40):
    tables = {"game": game, "learner": [learner], "adversary": [adversary], "rounds": rounds}
    return Scenario(Document(tables)).specs[0]


def checkpoint_after(spec, rounds, compiled):
    runner = Match(spec, compiled=compiled).runner
    runner.start()
    while runner.played < rounds:
        runner.advance(rounds)
    return runner.checkpoint()


def assert_resumes(spec, saved_after, compiled=False):
    whole = Match(spec, compiled=compiled).play()
    match = Match(spec, compiled=compiled)
    traced = []
    match.trace = traced.append
    resumed = match.play(checkpoint_after(spec, saved_after, compiled))
    assert (traced[0], match.events.notices) == (saved_after + 1, [])
    assert whole.record["status"] == "done"
    assert resumed.record | {"play_seconds": 0} == whole.record | {"play_seconds": 0}
    for name in ("curves", "bounds", "decisions"):
        np.testing.assert_equal(getattr(resumed, name), getattr(whole, name))
    return match.runner.loop


@pytest.mark.parametrize("compiled", [True, False])
def test_anytime_hedge_saved_after_round_two(compiled):
    spec = pairing_of("experts", "hedge-anytime", replay([[1, 0], [0, 1], [1, 0], [1, 0]]), 4)
    learner = assert_resumes(spec, 2, compiled).learner
    unbroken = Match(spec, compiled=compiled)
    unbroken.play()
    expected = vars(unbroken.runner.loop.learner)
    assert learner.rng.bit_generator.state == expected.pop("rng").bit_generator.state
    np.testing.assert_equal({name: vars(learner)[name] for name in expected}, expected)


@pytest.mark.parametrize("saved_after", [1, 7, 20])
@pytest.mark.parametrize(
    ("game", "learner", "adversary"),
    [
        (EXPERTS, "ftpl", "bernoulli"),
        (EXPERTS, {"kind": "doubling", "learner": "adahedge"}, "greedy"),
        (EXPERTS, "ogd", "bernoulli"),
        (THRESHOLDS, "soa", "tree"),
        (THRESHOLDS, "hedge", "contrarian"),
        (LOGISTIC, "ogd", "label-noise"),
        (
            {"kind": "convex", "loss": "hinge"},
            "perceptron",
            {"kind": "replay", "file": (SPARSE, RNG.choice([-1, 1], 40)), "shuffle": True},
        ),
        ({"kind": "guessing"}, "consistent", "absurdle"),
    ],
)
def test_built_ins(game, learner, adversary, saved_after):
    assert_resumes(pairing_of(game, learner, adversary), saved_after)


def test_compiled_random_streams():
    assert_resumes(pairing_of(EXPERTS, "hedge", "bernoulli", 5000), 1234, compiled=True)


class Window:
    def __init__(self):
        self.recent = collections.deque(maxlen=3)


class Elaborate(olsim.ExpertsLearner):
    """Keeps its state in views, aliases, containers and an object that is made in play."""

    def start(self, game):
        self.table = np.zeros((2, 3))
        self.column, self.row = self.table[::-1, 1], self.table[0]
        self.alias, self.window = self.row, None
        self.seen = {("count", 1): fractions.Fraction(0)}

    def predict(self):
        extra = sum(self.window.recent) if self.window else 0
        weights = np.exp(-self.table.sum(axis=0) - extra - float(self.seen["count", 1]) * self.row)
        return weights / weights.sum()

    def update(self, losses):
        self.window = self.window or Window()
        self.window.recent.append(losses)
        self.column += losses[:2] * np.float32(0.1)
        self.alias += losses / 10
        self.seen["count", 1] += fractions.Fraction(1, 7)


def test_views_aliases_and_containers():
    assert_resumes(pairing_of(EXPERTS, Elaborate, "bernoulli"), 9)


@pytest.mark.parametrize("learner", [Dyadic, Counting, Growing, POOL, Unusual])
def test_each_kind_of_container(learner):
    assert_resumes(pairing_of(EXPERTS, learner, "bernoulli"), 11)


@pytest.mark.parametrize("learner", [Dyadic, Counting])
def test_containers_that_compiled_code_has_changed(learner):
    spec = pairing_of(EXPERTS, learner, "bernoulli")
    assert_resumes(spec, 11, compiled=True)
    assert Match(spec).play().record["mode"] == "compiled"


class Generating(Elaborate):
    def start(self, game):
        super().start(game)
        self.numbers = iter(range(100))


def test_a_state_that_cannot_be_saved_says_so():
    with pytest.raises(Unsavable, match="range_iterator"):
        checkpoint_after(pairing_of(EXPERTS, Generating, "greedy"), 3, False)


def of_an_earlier_release(checkpoint):
    tree = ["list", 0, [["object", 1, "olsim.games.experts", "ExpertsReferee", {}], [], []], None]
    return pack({"tree": tree, "buffers": [], "refusal": None})


def naming_a_library_class(checkpoint):
    tree = [
        "reduced",
        0,
        ["kept", "Random", "random"],
        ["tuple"],
        ["tuple", None, ["tuple"], ["tuple"]],
    ]
    return pack(unpack(checkpoint) | {"tree": tree})


@pytest.mark.parametrize(
    "spoil", [lambda checkpoint: checkpoint[:-1], of_an_earlier_release, naming_a_library_class]
)
def test_a_checkpoint_that_cannot_be_used_restarts_its_match(spoil):
    spec = pairing_of(EXPERTS, "hedge", "bernoulli")
    match = Match(spec, compiled=False)
    resumed = match.play(spoil(checkpoint_after(spec, 5, False)))
    assert resumed.record["loss"] == Match(spec, compiled=False).play().record["loss"]
    assert "starts again" in match.events.notices[0]
