"""The classification plugins, played by a plain loop with no engine."""

import copy
from types import SimpleNamespace

import numpy as np
import pytest

import olsim
from olsim_plugins.classification.adversaries.contrarian import Contrarian
from olsim_plugins.classification.adversaries.spoiler import Spoiler
from olsim_plugins.classification.adversaries.tree import Tree
from olsim_plugins.classification.classes.all_functions import AllFunctions
from olsim_plugins.classification.classes.intervals import Intervals
from olsim_plugins.classification.classes.singletons import Singletons
from olsim_plugins.classification.learners.consistent import Consistent
from olsim_plugins.classification.learners.halving import Halving
from olsim_plugins.classification.learners.soa import StandardOptimalAlgorithm
from reference_values import reference

LEARNERS = [Consistent, Halving, StandardOptimalAlgorithm]


def started(plugin, table):
    space = olsim.VersionSpace(table)
    instance = plugin()
    instance.start(SimpleNamespace(finite=True, points=len(table[0]), version_space=space.copy))
    return instance


def mistakes(learner, adversary, table, rounds):
    table = np.asarray(table)
    learner, adversary = started(learner, table), started(adversary, table)
    fits, total = np.ones(len(table), bool), 0
    for t in range(1, rounds + 1):
        x = adversary.show(t)
        p = learner.predict(x)
        y = adversary.respond(t, p)
        learner.update(x, y)
        total += p != y
        fits &= table[:, x] == y
    assert fits.any()
    return total


def worst_case(learner, table, rows, known):
    """The most mistakes on any realisable sequence, by trying them all."""
    if rows not in known:
        known[rows] = 0
        for x in range(len(table[0])):
            for y in (0, 1):
                kept = tuple(row for row in rows if table[row][x] == y)
                if 0 < len(kept) < len(rows):
                    after = copy.copy(learner)
                    after.survivors = learner.survivors.copy()
                    wrong = after.predict(x) != y
                    after.update(x, y)
                    known[rows] = max(known[rows], wrong + worst_case(after, table, kept, known))
    return known[rows]


@pytest.mark.parametrize("learner", LEARNERS)
def test_worst_cases_equal_the_reference_and_keep_the_guarantee(learner):
    for case, expected in reference("classes"):
        table = case["matrix"]
        if len(table) <= 30:
            worst = worst_case(started(learner, table), table, tuple(range(len(table))), {})
            assert worst == expected[learner.kind], case["name"]
            match = SimpleNamespace(
                hypotheses=len(table), littlestone=expected["ldim"], realisable=True
            )
            (guarantee,) = learner().guarantees(match)
            assert worst <= guarantee.mistakes


@pytest.mark.parametrize(("learner", "bound"), list(zip(LEARNERS, [52, 5, 4], strict=True)))
def test_guarantees_as_stated(learner, bound):
    match = SimpleNamespace(hypotheses=53, littlestone=4, realisable=True)
    assert [guarantee.mistakes for guarantee in learner().guarantees(match)] == [bound]
    (guarantee,) = learner().guarantees(SimpleNamespace(realisable=False))
    assert guarantee.not_applicable == "no hypothesis gives every label"


@pytest.mark.parametrize("learner", LEARNERS)
def test_the_tree_forces_the_dimension(learner):
    for case, expected in reference("classes"):
        forced = mistakes(learner, Tree, case["matrix"], rounds=40)
        assert expected["ldim"] <= forced <= expected[learner.kind], case["name"]


def test_soa_against_the_tree_on_8257_intervals():
    assert mistakes(StandardOptimalAlgorithm, Tree, Intervals(points=128).table(), 200) == 12


def test_the_spoiler_meets_the_tight_bounds():
    singletons = Singletons(points=10).table()
    assert [mistakes(learner, Spoiler, singletons, 30) for learner in LEARNERS] == [9, 1, 1]
    assert mistakes(Halving, Spoiler, AllFunctions(points=8).table(), 30) == 8


def test_the_contrarian_cycles_and_contradicts():
    adversary = started(Contrarian, np.eye(3))
    assert [adversary.show(t) for t in range(1, 6)] == [0, 1, 2, 0, 1]
    assert [adversary.respond(1, p) for p in (0.0, 0.49, 0.5, 1.0)] == [1, 1, 0, 0]


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_learner_stops_when_no_hypothesis_survives(learner):
    with pytest.raises(olsim.MatchError, match="no hypothesis of the class fits"):
        mistakes(learner, Contrarian, np.eye(3), rounds=4)
