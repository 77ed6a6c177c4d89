"""A match that calls Python from its compiled loop ends just as one that is played in Python."""

import functools
import random
from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse
import scipy.special

import olsim
from olsim.compiler.codegen import build
from playing import first, noticed, replay

RNG = np.random.default_rng(0)
LOSSES, ROWS, TARGETS = RNG.random((30, 3)), RNG.normal(size=(30, 3)), RNG.normal(size=30)
SQUARED = {"kind": "convex", "loss": "squared", "comparator": "none"}


@pytest.fixture(autouse=True)
def _compile_quickly(monkeypatch):
    monkeypatch.setattr(build, "SPEED_LEVEL", 0)


def both_ways(game, learner, adversary, **keys):
    """The compiled match and its notices, once it has been compared with Python's."""
    results, notices = noticed(game, learner, adversary, **keys)
    found = first(results)
    plain = first(noticed(game, learner, adversary, compiled=False, **keys)[0])
    assert (found["error"], found["rounds"]) == (plain["error"], plain["rounds"])
    assert found["loss"] == (plain["loss"] and pytest.approx(plain["loss"], rel=1e-12))
    return found, notices


MOVES = {
    "list": lambda kept: [0, 1, 0],
    "tuple": lambda kept: (0.5, 0.25, 0.25),
    "whole numbers": lambda kept: np.array([0, 0, 1]),
    "single precision": lambda kept: np.array([0.5, 0.5, 0], np.float32),
    "strided": lambda kept: np.eye(3)[:, 1],
    "first losses": lambda kept: kept[0] / kept[0].sum(),
    "nothing": lambda kept: None,
    "text": lambda kept: "abc",
    "matrix": lambda kept: np.eye(3),
    "too short": lambda kept: np.ones(1),
    "raises": lambda kept: kept[99],
    "writes": lambda kept: kept[-1].fill(0),
}
VALID = list(MOVES)[:6]


class InPython(olsim.ExpertsLearner):
    move: str = "list"

    def start(self, game):
        self.third, self.kept = Fraction(1, 3), []

    def predict(self):
        even = np.full(3, float(self.third))
        return even if len(self.kept) < 20 else MOVES[self.move](self.kept)

    def update(self, losses):
        self.kept.append(losses)


@pytest.mark.parametrize("move", MOVES)
def test_a_learner_in_python_may_return_anything(move):
    match, _ = both_ways("experts", InPython(move=move), replay(LOSSES))
    if move in VALID:
        assert (match["status"], match["mode"]) == ("done", "mixed")
    else:
        assert "'InPython' failed in round 21" in match["error"]


class Descent(olsim.ConvexLearner):
    def start(self, game):
        self.rate, self.w = Fraction(1, 20), np.zeros(game.dimension)

    def predict(self, x):
        return self.w

    def update(self, x, y, feedback):
        assert (type(y), type(feedback)) == (float, olsim.Feedback)
        self.w -= float(self.rate) * feedback.slope * x
        return feedback.loss > 1


class SparseDescent(Descent):
    sparse = True


@pytest.mark.parametrize("cls", [Descent, SparseDescent])
@pytest.mark.parametrize("rows", [ROWS, scipy.sparse.csr_matrix(ROWS.clip(0))], ids=type)
def test_a_learner_in_python_gets_rows_and_feedback(cls, rows):
    match, (notice,) = both_ways(SQUARED, cls, {"kind": "replay", "file": (rows, TARGETS)})
    assert 0 < match["updates"] < 30
    assert "'rate' holds a Fraction" in notice


class Leaning(olsim.ExpertsAdversary):
    def start(self, game):
        self.half, self.losses = Fraction(1, 2), np.zeros(game.experts)

    def respond(self, t, weights):
        self.losses[:] = weights * float(self.half**t) + np.arange(3) / 4
        return self.losses


def test_an_adversary_in_python_meets_a_compiled_learner():
    match, (notice,) = both_ways({"kind": "experts", "experts": 3}, "hedge", Leaning, rounds=30)
    assert match["mode"] == "mixed"
    assert notice.startswith("The adversary 'Leaning' runs uncompiled")


class CallsLibraries(olsim.ExpertsLearner):
    def start(self, game):
        self.total, self.t = np.zeros(3), 0

    def predict(self):
        return scipy.special.softmax(-self.total)

    def update(self, losses):
        self.t += 1
        self.total += np.gradient(losses)
        # One result is an array and then a number. The other call raises in one round.
        self.total += np.sinc(losses if self.t < 15 else losses[0])
        try:
            self.total += np.vander(losses, self.t - 21 if self.t == 20 else 2)[:, 0]
        except ValueError:
            self.total *= 2


def test_one_notice_names_each_call_that_python_makes():
    match, (notice,) = both_ways("experts", CallsLibraries, replay(LOSSES))
    assert match["mode"] == "mixed"
    assert notice.startswith("The learner 'CallsLibraries' calls Python in its rounds")
    for name in ("gradient", "sinc", "vander"):
        assert f"no 'np.{name}'" in notice
        assert f"self.total += np.{name}(" in notice


class OwnGenerators(olsim.ExpertsLearner):
    def start(self, game):
        self.legacy, self.plain, self.t = np.random.RandomState(0), random.Random(0), 0

    @functools.cached_property
    def late_weights(self):
        return np.eye(3)[0]

    def predict(self):
        return self.late_weights if self.t > 20 else np.full(3, 1 / 3)

    def update(self, losses):
        self.t += 1
        self.noise = self.legacy.randn()
        self.coin = self.plain.random()


def test_other_generators_and_a_cached_property_get_a_way_out():
    _, (notice,) = both_ways("experts", OwnGenerators, replay(LOSSES))
    assert "'legacy' holds a RandomState; use self.rng" in notice
    assert "'plain' holds a Random; use self.rng" in notice
    assert "'late_weights' is a cached_property; set it in start()" in notice
