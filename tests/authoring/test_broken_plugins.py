"""For each check, a plugin that is broken in just that way fails it, and no other."""

import json
import re
from fractions import Fraction
from typing import ClassVar

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import olsim
from olsim.authoring.conformance import PLAYER_CHECKS, examine
from olsim.authoring.transcripts import dependence

UNCOMPILED = {"compiles": "this test is of another check"}


class Sound(olsim.ExpertsLearner):
    check_skips = UNCOMPILED
    eta: float = 0.1

    def start(self, game):
        self.totals = np.zeros(game.experts)
        self.count = 1

    def predict(self):
        weights = np.exp(-self.eta * (self.totals - self.totals.min()))
        return weights / weights.sum()

    def update(self, losses):
        self.totals += losses


class TurnsToNaN(Sound):
    def update(self, losses):
        self.count += 1
        self.totals += losses if self.count < 738 else np.nan


class Scribbles(Sound):
    def update(self, losses):
        losses -= losses.min()
        self.totals += losses


class Unlocks(Sound):
    def update(self, losses):
        self.totals += losses
        losses.flags.writeable = True
        losses[0] = 0.25


class OwnCoins(Sound):
    def update(self, losses):
        self.totals += losses + np.random.default_rng().random(len(losses))


class Remembers(Sound):
    def start(self, game):
        self.totals = getattr(self, "totals", np.zeros(game.experts))


class DecaysItsParameter(Sound):
    def update(self, losses):
        self.totals += losses
        self.eta *= 0.99


class CountsQuestions(Sound):
    def predict(self):
        self.count += 1
        weights = np.exp((self.totals.min() - self.totals) / self.count)
        return weights / weights.sum()


class DrawsToPredict(Sound):
    def predict(self):
        return self.rng.dirichlet(np.ones(len(self.totals)))


class Underflows(Sound):
    def predict(self):
        weights = np.exp(-self.eta * self.totals)
        return weights / weights.sum()


class DividesBySpread(Sound):
    def update(self, losses):
        self.totals += losses / (losses.max() - losses.min())


class NeedsTwo(Sound):
    def update(self, losses):
        self.totals += losses - losses[1]


class UsesFractions(Sound):
    check_skips: ClassVar = {}

    def update(self, losses):
        self.totals += losses * float(Fraction(self.count, 3))


class MagnifiesRounding(Sound):
    check_skips: ClassVar = {}

    def update(self, losses):
        # Compiled sums add in another order on every CPU, while `exp` may agree to the last bit.
        self.totals[0] += np.sum(1 / (3 + np.abs(losses))) * 1e15 % 1.0


class Boasts(Sound):
    def guarantees(self, match):
        yield olsim.Guarantee("boast", regret=0.7 * np.log(match.experts) / self.eta)


class BoastsOfItsMean(Sound):
    def guarantees(self, match):
        yield olsim.Guarantee("boast", regret=-1.0, in_expectation=True)


class Descends(olsim.ConvexLearner):
    check_skips = UNCOMPILED
    check_with: ClassVar = {"game": {"loss": "hinge", "domain": "space"}}

    def start(self, game):
        self.w, self.largest = np.zeros(game.dimension), 1e-3

    def predict(self, x):
        return self.w

    def update(self, x, y, feedback):
        self.w -= (0.1 * feedback.slope) * x


class ScalesAsItPredicts(Descends):
    def predict(self, x):
        self.largest = max(self.largest, np.abs(x).max())
        return self.w / self.largest


class NotSparse(Descends):
    sparse = True

    def update(self, x, y, feedback):
        self.w[0] -= feedback.slope * np.sum(x[0])


class Coins(olsim.ExpertsAdversary):
    check_skips = UNCOMPILED
    behaviour = "iid"

    def start(self, game):
        self.low, self.high = game.range

    def respond(self, t, weights):
        return np.where(self.rng.random(len(weights)) < 0.5, self.high, self.low)


class Peeks(Coins):
    behaviour = "oblivious"

    def respond(self, t, weights):
        return np.where(weights == weights.max(), self.high, self.low)


class Cycles(Coins):
    def respond(self, t, weights):
        return np.where(np.arange(len(weights)) == t % 2, self.high, self.low)


class Misdeclared(Coins):
    behaviour = "random"


class SortsTheWeights(Coins):
    def respond(self, t, weights):
        weights.sort()
        return super().respond(t, weights)


class Overshoots(Coins):
    def respond(self, t, weights):
        return super().respond(t, weights) + 1.0


class Overclaims(Coins):
    def guarantees(self, match):
        yield olsim.Guarantee("all", loss=self.high * match.rounds)


class ShiftsItsSecret(olsim.GuessingAdversary):
    check_skips = UNCOMPILED
    behaviour = "oblivious"

    def start(self, game):
        self.survivors = game.candidates()

    def respond(self, t, guess):
        reply = self.survivors.replies(guess).min()
        self.survivors.restrict(guess, reply)
        return reply


BROKEN = [
    (TurnsToNaN, "plays", "round 738"),
    (Overshoots, "plays", "outside the game's range"),
    (Scribbles, "inputs", "losses -= losses.min()"),
    (Unlocks, "inputs", "update() changed an array"),
    (SortsTheWeights, "inputs", "weights.sort()"),
    (OwnCoins, "seed", "In round 2, entry 1 of 'weights'"),
    (Remembers, "restart", "In round 1,"),
    (DecaysItsParameter, "restart", "In round 2,"),
    (CountsQuestions, "predict", "In round 2,"),
    (DrawsToPredict, "predict", "In round 1,"),
    (ScalesAsItPredicts, "predict", "In round 2,"),
    (NotSparse, "sparse", "sparse rows gave another match"),
    (Peeks, "behaviour", "depends on the learner"),
    (Cycles, "behaviour", "correlated with that in round t - 1"),
    (Misdeclared, "behaviour", "no behaviour 'random'"),
    (ShiftsItsSecret, "behaviour", "no one secret fits"),
    (Underflows, "extremes", "1000000.0"),
    (DividesBySpread, "extremes", "the weight NaN"),
    (NeedsTwo, "extremes", "experts = 1 "),
    (UsesFractions, "compiles", "Fraction(self.count, 3)"),
    (MagnifiesRounding, "agrees", "another match than in Python"),
    (Boasts, "guarantees", "'boast' is violated"),
    (BoastsOfItsMean, "guarantees", "over 30 repeats"),
    (Overclaims, "guarantees", "'all' is violated"),
]


@pytest.mark.parametrize(("cls", "name", "words"), BROKEN, ids=[row[0].__name__ for row in BROKEN])
def test_a_broken_plugin_fails_just_its_check(cls, name, words):
    report = examine(cls, {})
    checks = report.plugins[0].checks
    assert [check for check in checks if checks[check].status == "failed"] == [name], str(report)
    assert words in checks[name].detail
    assert checks[name].mend
    assert json.loads(json.dumps(report.as_json(), allow_nan=False))["passed"] is False


def test_every_check_has_a_plugin_that_fails_it():
    assert {name for _, name, _ in BROKEN} == set(PLAYER_CHECKS)


@pytest.mark.parametrize("cls", [Sound, Sound(eta=2.0), Descends, Coins])
def test_the_sound_plugins_that_they_spoil_pass(cls):
    (report,) = olsim.check(cls).plugins
    skipped = {name for name, result in report.checks.items() if result.status == "skipped"}
    assert skipped - {"sparse"} == {"compiles", "agrees", "guarantees"}
    assert "this test is of another check" in report.checks["compiles"].detail
    assert report.speed["mode"] == "python"
    assert report.speed["rounds_per_second"] > 0


def test_a_failure_is_an_assertion_that_says_how_to_mend_it():
    with pytest.raises(AssertionError, match=r"(?s)FAILED  seed.*To mend: Draw from self\.rng"):
        olsim.check(OwnCoins)


def test_what_cannot_be_compared_is_skipped_and_not_passed():
    checks = examine(OwnCoins, {}).plugins[0].checks
    assert [checks[name].status for name in ("restart", "predict", "agrees")] == ["skipped"] * 3
    assert "seed" in checks["restart"].detail


@given(st.integers(0, 2**32), st.floats(0.001, 0.999))
def test_independent_draws_show_no_dependence_and_a_walk_does(seed, chance):
    rng = np.random.default_rng(seed)
    draws = np.column_stack([rng.random(1000) < chance, rng.standard_cauchy(1000)])
    assert dependence(draws) is None
    assert dependence(rng.standard_normal((1000, 1)).cumsum(axis=0))


def test_a_compiled_difference_is_named_and_not_put_down_to_rounding(monkeypatch):
    found = examine(MagnifiesRounding, {}).plugins[0].checks["agrees"]
    assert re.search(r"after round \d+, its attribute 'totals\[0\]' is", found.detail)
    assert "rounding" not in found.detail + found.mend

    # Even if the comparison of the states stops early, as it may at a coin of the game's.
    class Unnoticed(MagnifiesRounding):
        pass

    monkeypatch.setattr("olsim.engine.runner.differences", lambda *states, **how: [])
    assert "the loss is" in examine(Unnoticed, {}).plugins[0].checks["agrees"].detail
