"""For each check of a game, one that is broken in just that way fails it, and no other."""

import dataclasses
import itertools
from fractions import Fraction
from typing import ClassVar

import numpy as np
import pytest

import olsim
from authoring.roads import Driver, Explorer, Roads, RushHour
from olsim.authoring.conformance import GAME_CHECKS, examine

UNCOMPILED = {"compiles": "this test is of another check"}
ELSEWHERE = {}


class Sound(Roads):
    check_skips = UNCOMPILED


class Overruns(Sound):
    def delays(self, t, adversary):
        np.zeros(500)[t]
        return super().delays(t, adversary)


class PaysNaN(Sound):
    def reveal(self, t, learner, adversary, road):
        return super().reveal(t, learner, adversary, road) * (np.nan if t == 7 else 1.0)


class Undeclared(Sound):
    class Mute(olsim.Learner):
        plays = "roads"

        def predict(self) -> int: ...

    roles: ClassVar = Roads.roles | {"learner": Mute}

    @classmethod
    def check_cases(cls):
        return olsim.CheckCases(learners={"explorer": Explorer()})


class OwnCoins(Sound):
    def reveal(self, t, learner, adversary, road):
        self.jams.add(np.random.default_rng().random())
        return super().reveal(t, learner, adversary, road)


class LendsItsState(Sound):
    def delays(self, t, adversary):
        return olsim.check_losses(adversary.respond(t, self.trips), self.roads, 0, 1, "respond")


class ChangesTheMove(Sound):
    def delays(self, t, adversary):
        given = adversary.respond(t, self.trips.copy())
        olsim.check_losses(given, self.roads, 0, 1, "respond")
        given[0] = 0.0
        return given


class TrustsTheDriver(Sound):
    def decide(self, t, learner, adversary):
        return learner.predict()


class ForgetsNegatives(Sound):
    def decide(self, t, learner, adversary):
        road = learner.predict()
        if not isinstance(road, int | np.integer) or road >= self.roads:
            raise olsim.InvalidMove("predict", "no road")
        return road


class SwallowsNaN(Sound):
    def delays(self, t, adversary):
        given = adversary.respond(t, self.trips.copy())
        clean = given if given is None else np.nan_to_num(given)
        return olsim.check_losses(clean, self.roads, 0, 1, "respond")


class Understates(Sound):
    def loss_range(self):
        return olsim.LossRange(0.0, 0.9)


class NeverBehind(Sound):
    def loss_range(self):
        return olsim.LossRange(0.0, 1.0, spread=0.01)


class CountsHalf(Sound):
    def count(self, road, delays):
        super().count(road, delays / 2)


class NamesTheWorst(Sound):
    def comparator(self):
        best = super().comparator()
        totals = [best.totals_of(i) for i in range(self.roads)]
        worst = max(range(self.roads), key=lambda i: totals[i][-1])
        return dataclasses.replace(best, totals=totals[worst], point=np.eye(self.roads)[worst])


class CountsWhenRecording(Sound):
    def count(self, road, delays):
        super().count(road, delays)
        if self.recording:
            self.jams.add(1)


class KeepsStateElsewhere(Sound):
    def start(self, game):
        super().start(game)
        ELSEWHERE["trips"] = 0

    def count(self, road, delays):
        super().count(road, delays)
        ELSEWHERE["trips"] += 1
        self.jams.add(ELSEWHERE["trips"])


class KeepsAnIterator(Sound):
    def start(self, game):
        super().start(game)
        self.days = itertools.count()


class NeedsTwoRoads(Sound):
    def count(self, road, delays):
        super().count(road, delays)
        self.jams.add(delays[1])


class UsesFractions(Roads):
    def count(self, road, delays):
        super().count(road, delays)
        self.jams.add(float(Fraction(road, 3)))


class MagnifiesRounding(Roads):
    def count(self, road, delays):
        super().count(road, delays)
        # Compiled sums add in another order on every CPU.
        self.jams.add(np.sum(1 / (np.arange(3, 40) + delays[road])) * 1e15 % 1.0)


BROKEN = [
    (Overruns, "plays", "round 500: IndexError"),
    (PaysNaN, "plays", "round 7: reveal() returned the loss NaN"),
    (Undeclared, "roles", "update() with 2 arguments, but Mute declares no such method"),
    (OwnCoins, "seed", "In round 1, 'jams' is"),
    (LendsItsState, "inputs", "In round 2, the adversary's respond() is given"),
    (ChangesTheMove, "inputs", "given[0] = 0.0"),
    (TrustsTheDriver, "moves", "does not refuse None from the learner's predict()"),
    (ForgetsNegatives, "moves", "does not refuse -1,000,000,000 from the learner's predict()"),
    (SwallowsNaN, "moves", "does not refuse NaN from the adversary's respond()"),
    (Understates, "range", "outside its loss_range(), from 0.0 to 0.9"),
    (NeverBehind, "range", "allows only -0.01 to 0.01"),
    (CountsHalf, "comparator", "but the comparator says"),
    (NamesTheWorst, "comparator", "which beats the best road"),
    (CountsWhenRecording, "recording", "'jams' ends at"),
    (KeepsStateElsewhere, "resumes", "In round 31, 'jams' is"),
    (KeepsAnIterator, "resumes", "cannot be saved, as it holds a count"),
    (NeedsTwoRoads, "extremes", "roads = 1 "),
    (UsesFractions, "compiles", "Fraction(road, 3)"),
    (MagnifiesRounding, "agrees", "another match than in Python"),
]


def statuses(target, **settings):
    (report,) = examine(target, settings).plugins
    return report.checks, {name: result.status for name, result in report.checks.items()}


@pytest.mark.parametrize(("cls", "name", "words"), BROKEN, ids=[row[0].__name__ for row in BROKEN])
def test_a_broken_game_fails_just_its_check(cls, name, words):
    checks, found = statuses(cls)
    assert [check for check in found if found[check] == "failed"] == [name], checks
    assert words in checks[name].detail
    assert checks[name].mend


def test_every_check_has_a_game_that_fails_it():
    assert {name for _, name, _ in BROKEN} == set(GAME_CHECKS)


@pytest.mark.parametrize("plugin", [Roads, Explorer, RushHour])
def test_the_sound_game_and_its_players_pass_without_being_installed(plugin, monkeypatch):
    monkeypatch.setenv("OLSIM_COMPILE", "auto")
    (report,) = olsim.check(plugin).plugins
    not_passed = {name for name, result in report.checks.items() if result.status != "passed"}
    assert not_passed <= {"guarantees", "behaviour"}, str(report)
    assert (report.game, report.speed["mode"]) == ("roads", "compiled")


def test_a_check_that_needs_a_hook_names_it():
    class Bare(Sound):
        moves, comparator = olsim.Rules.moves, olsim.Rules.comparator
        loss_range, check_cases = olsim.Rules.loss_range, olsim.Rules.check_cases

    checks, found = statuses(Bare)
    assert (found["range"], found["comparator"]) == ("skipped", "skipped")
    assert "loss_range()" in checks["range"].detail
    assert "comparator()" in checks["comparator"].detail
    assert "check_cases() and moves()" in checks["extremes"].detail
    assert "check_cases()" in statuses(RushHour)[0]["behaviour"].detail


def test_a_players_faults_are_not_the_games():
    class Crashes(Explorer):
        def update(self, road, delay):
            raise ZeroDivisionError

    class Erratic(Driver):
        def start(self, game):
            self.days = itertools.count()

        def predict(self):
            return np.random.default_rng().integers(0, 3) * int(Fraction(next(self.days) + 1) > 0)

        def update(self, road, delay):
            pass

    class Game(Roads):
        @classmethod
        def check_cases(cls):
            return olsim.CheckCases(learners={"crashes": Crashes(), "erratic": Erratic()})

    checks, found = statuses(Game)
    assert {name for name in found if found[name] != "passed"} == {"resumes", "compiles", "agrees"}
    assert "failed" not in found.values()
    assert "The learner 'erratic'" in checks["compiles"].detail


def test_a_learner_may_draw_in_predict_but_not_count_there():
    class Counts(Explorer):
        check_skips = UNCOMPILED

        def predict(self):
            self.trips[0] += 1
            return super().predict()

    found = statuses(Counts)[1]
    assert [name for name in found if found[name] == "failed"] == ["predict"]


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"roles": {"learner": Driver}}, "needs roles = "),
        ({"reveal": olsim.Rules.reveal}, "needs a method 'reveal'"),
        ({"check_cases": lambda self: None}, r"check_cases\(\) of .* should be a @classmethod"),
        ({"check_cases": classmethod(lambda cls: [{}])}, "should return an olsim.CheckCases"),
        ({"check_cases": classmethod(lambda cls: 1 / 0)}, "fails. ZeroDivisionError"),
        ({"check_cases": classmethod(lambda cls: olsim.CheckCases(settings={"roads": 2}))}, "list"),
        ({"moves": lambda self, limits: 1 / 0}, r"moves\(\) of .* fails. ZeroDivisionError"),
        ({"__annotations__": {"toll": float}}, "needs the parameter 'toll'"),
        ({"check_skips": {"rang": "no"}}, "Did you mean 'range'?"),
    ],
)
def test_a_bad_declaration_is_bad_input(members, message):
    with pytest.raises(olsim.InputError, match=message):
        olsim.check(type("Odd", (Sound,), members))


def test_settings_reach_the_game():
    for target, settings in [(Sound, {"roads": 5}), (Sound(roads=5), {})]:
        (report,) = examine(target, settings).plugins
        assert '{ kind = "roads", roads = 5 }' in report.speed["match"]
