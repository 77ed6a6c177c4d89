"""The game tree, against published tables and against every sequence played in full."""

import collections
import itertools
import random

import numpy as np
import pytest

import olsim
from olsim.attacks.methods import worst_sequence
from olsim.attacks.problem import AttackProblem, Options
from olsim.attacks.realisable_tree import RealisableTree
from olsim.attacks.simulator import LearnerSimulator
from olsim.attacks.version_space_simulator import VersionSpaceSimulator
from olsim.engine.match import Events
from olsim.scenario import Document, Scenario
from olsim_plugins.classification.learners.halving import Halving
from olsim_plugins.classification.learners.soa import StandardOptimalAlgorithm
from reference_values import reference

TEXTBOOK = ["consistent", "halving", "soa"]
TABLE = np.array([[0, 0, 1], [1, 0, 0], [1, 1, 0], [0, 1, 1], [1, 1, 1]])


class Given(olsim.HypothesisClass):
    rows: list[list[int]]

    def table(self):
        return np.array(self.rows)


def attacked(hypotheses, learners, **keys):
    game = {"kind": "classification", "class": hypotheses}
    results = olsim.attack(game=game, learners=learners, compiled=False, **keys)
    return results.as_json()["matches"]


def on_table(learner, **keys):
    return attacked(Given(rows=TABLE.tolist()), [learner], budget=20, **keys)[0]


def exact_mistakes(matches):
    assert all(match["exact"] for match in matches)
    return [match["mistakes"] for match in matches]


@pytest.mark.parametrize(
    ("kind", "points", "expected"), [("thresholds", 15, [15, 4, 4]), ("singletons", 10, [9, 1, 1])]
)
def test_the_lectures_table(kind, points, expected):
    matches = attacked({"kind": kind, "points": points}, TEXTBOOK)
    assert exact_mistakes(matches) == expected
    assert all("any length" in match["attack_note"] for match in matches)


def test_duplicate_animals_cost_halving_a_mistake(public_data):
    zoo = {
        "kind": "table",
        "file": public_data / "zoo.data",
        "columns": [*range(2, 14), 15, 16, 17],
    }
    assert exact_mistakes(attacked(zoo | {"duplicates": "keep"}, TEXTBOOK, rounds=15)) == [12, 6, 5]


def test_the_reference_classes():
    small = [case for case in reference("classes") if len(case[0]["matrix"][0]) <= 7]
    assert len(small) > 20
    for case, expected in small:
        found = exact_mistakes(attacked(Given(rows=case["matrix"]), TEXTBOOK))
        assert found == [expected[learner] for learner in TEXTBOOK]


def ldim(rows):
    splits = (
        ([r for r in rows if r[x]], [r for r in rows if not r[x]]) for x in range(len(rows[0]))
    )
    return max((1 + min(ldim(a), ldim(b)) for a, b in splits if a and b), default=0)


def test_the_worst_case_of_soa_is_the_littlestone_dimension():
    rng, seen = np.random.default_rng(0), collections.Counter()
    for _ in range(2000):
        rows = rng.integers(0, 2, (rng.integers(1, 15), rng.integers(2, 5))).tolist()
        game = {"kind": "classification", "class": Given(rows=rows)}
        scenario = Scenario(Document({"game": game, "learner": StandardOptimalAlgorithm}))
        (sweep_point,) = scenario.sweep_points
        proven = worst_sequence(
            AttackProblem(scenario, sweep_point, sweep_point.learners[0], Options()), Events()
        ).proven
        assert proven == ldim(rows), rows
        seen[proven] += 1
    assert min(seen[depth] for depth in range(4)) > 50


@pytest.mark.parametrize("learner", TEXTBOOK)
def test_the_shortcut_finds_what_copying_finds_past_64_rows(learner):
    rows = np.random.default_rng(1).integers(0, 2, (300, 7)).tolist()
    game = {"kind": "classification", "class": Given(rows=rows)}
    scenario = Scenario(Document({"game": game, "learner": learner}))
    (sweep_point,) = scenario.sweep_points
    problem = AttackProblem(scenario, sweep_point, sweep_point.learners[0], Options())
    assert len(problem.moves.table) > 64
    tree = RealisableTree(problem.moves, problem.rounds)
    quick, general = (
        tree.worst(make(problem.scripted(), problem.moves, 10**6, may_randomise=False))
        for make in (VersionSpaceSimulator, LearnerSimulator)
    )
    assert quick == general


class Forgetful(Halving):
    """Holds only a version space, but starts again once one hypothesis is left."""

    def update(self, x, y):
        super().update(x, y)
        if self.survivors.size == 1:
            self.survivors.reset()


class Sulker(Halving):
    """Errs on purpose after two equal labels running, even where the survivors agree."""

    def start(self, game):
        super().start(game)
        self.recent = collections.deque([0, 1], maxlen=2)

    def predict(self, x):
        p = super().predict(x)
        return 1 - p if self.recent[0] == self.recent[1] else p

    def update(self, x, y):
        super().update(x, y)
        self.recent.append(y)


class Late(Halving):
    """Counts its predictions, and spoils the fourth."""

    calls = 0

    def predict(self, x):
        self.calls += 1
        return abs((self.calls == 4) - super().predict(x))


class Memoriser(olsim.ClassificationLearner):
    """Remembers labels through an alias, and forgets them at its pause."""

    def start(self, game):
        self.written = self.read = np.zeros(game.points)

    def predict(self, x):
        return self.read[x]

    def update(self, x, y):
        self.written[x] = y

    def pauses(self):
        return [3]

    def pause(self, t):
        self.read[:] = 0


class Tallier(olsim.ClassificationLearner):
    """Votes by a Counter and a set, and by a list of sub-learners that grows."""

    def start(self, game):
        self.game, self.votes, self.erred, self.parts = game, collections.Counter(), set(), []

    def predict(self, x):
        votes = self.votes[x] + sum(part.predict(x) - 0.5 for part in self.parts)
        return int((votes > 0) != (x in self.erred))

    def update(self, x, y):
        if self.predict(x) != y:
            self.erred ^= {x}
            self.parts = [*self.parts[-1:], Halving()]
            self.parts[-1].start(self.game)
        self.votes[x] += 2 * y - 1
        for part in self.parts:
            part.update(x, y)


class Hedger(Halving):
    def predict(self, x):
        return self.survivors.count(x, 1) / self.survivors.size


def by_every_sequence(learner_class, rounds):
    space = olsim.VersionSpace(TABLE)
    game = olsim.ClassificationGame(rounds=rounds, table=TABLE, _whole_class=lambda: space)
    worst = 0
    for row, points in itertools.product(TABLE, itertools.product(range(3), repeat=rounds)):
        learner, loss = learner_class(), 0
        learner.start(game)
        for t, x in enumerate(points, start=1):
            loss += abs(learner.predict(x) - row[x])
            learner.update(x, int(row[x]))
            if t in learner.pauses():
                learner.pause(t)
        worst = max(worst, loss)
    return worst


@pytest.mark.parametrize("learner", [Halving, Forgetful, Sulker, Late, Memoriser, Tallier, Hedger])
@pytest.mark.parametrize("rounds", [1, 3, 5])
def test_learners_with_odd_state_against_every_sequence(learner, rounds):
    match = on_table(learner, rounds=rounds, realisable=True)
    assert match["exact"]
    assert match["loss"] == pytest.approx(by_every_sequence(learner, rounds))


def test_without_rounds_only_a_bound_for_every_length_is_exact():
    match = on_table(Sulker)
    assert not match["exact"]
    assert "Set 'rounds'" in match["attack_note"]


CALLS = [0]


class UsesGlobal(Halving):
    def update(self, x, y):
        CALLS[0] += 1
        super().update(x, y)


class UsesClassAttribute(Halving):
    seen = []  # noqa: RUF012

    def update(self, x, y):
        self.seen.append(x)
        super().update(x, y)


class UsesOwnCoins(Halving):
    def predict(self, x):
        return abs((self.rng.random() < 1e-9) - super().predict(x))


class UsesGlobalCoins(Halving):
    def predict(self, x):
        return abs((random.random() < 0) - super().predict(x))


class StartsAtRandom(Halving):
    def start(self, game):
        super().start(game)
        self.salt = np.random.default_rng().random()


class HoldsClosure(Halving):
    def start(self, game):
        super().start(game)
        seen = []
        self.note = lambda x: seen.append(x)


class HoldsView(Halving):
    def start(self, game):
        super().start(game)
        self.whole = np.zeros(4)
        self.part = self.whole[:2]


@pytest.mark.parametrize(
    ("learner", "reason"),
    [
        (UsesGlobal, "CALLS"),
        (UsesClassAttribute, "UsesClassAttribute.seen"),
        (UsesOwnCoins, "draws random numbers"),
        (UsesGlobalCoins, "Python's global generator"),
        (StartsAtRandom, "starts differently"),
        (HoldsClosure, "closure"),
        (HoldsView, "share memory"),
        (Hedger, "randomises"),
    ],
)
def test_what_the_tree_cannot_see_is_not_called_exact(learner, reason):
    match = on_table(learner, rounds=5)
    assert (match["status"], match["exact"], match["comparator_loss"]) == ("done", False, 0)
    assert reason in match["attack_note"]


def test_past_the_work_limit_the_search_goes_on_by_rollouts():
    singletons = {"kind": "singletons", "points": 10}
    (match,) = attacked(singletons, ["consistent"], work_limit=500, budget=30)
    assert (match["mistakes"], match["exact"]) == (9, False)
    assert "more than 500 steps" in match["attack_note"]


def test_a_sequence_that_breaks_the_learner_is_the_result():
    class Brittle(Halving):
        def update(self, x, y):
            super().update(x, y)
            if self.survivors.size == 1 and self.survivors.first() == 2:
                raise ZeroDivisionError

    with pytest.warns(UserWarning, match=r"failed in round 2: ZeroDivisionError|in round 3"):
        match = on_table(Brittle, rounds=5)
    assert (match["status"], match["exact"]) == ("failed", False)
