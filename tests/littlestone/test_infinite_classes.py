"""Thresholds on [0, 1], and bisection."""

from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

import olsim
from olsim_plugins.classification.classes.real_thresholds import RealThresholds

REAL = {"kind": "classification", "class": "real-thresholds"}
PLANE = {"kind": "convex", "loss": "hinge"}


def played(game, learner, rounds, adversary="bisection", **keys):
    results = olsim.play(
        game=game, learners=[learner], adversaries=[adversary], rounds=rounds, **keys
    )
    return results.as_json()["matches"][0]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("learner", ["consistent", "halving"])
def test_bisection_forces_a_mistake_in_every_round(learner):
    match = played(REAL, learner, 1200)
    assert (match["mistakes"], match["comparator_loss"], match["mode"]) == (1200, 0, "python")
    assert match["lower_bounds"][0]["verdict"] == "held"


def test_the_labels_fit_one_threshold_whatever_is_predicted():
    labelled = {0: [], 1: []}

    class Capricious(olsim.ClassificationLearner):
        def predict(self, x):
            return float(self.rng.random() < 0.5)

        def update(self, x, y):
            labelled[y].append(x)

    assert played(REAL, Capricious, 1000)["mistakes"] == 1000
    assert min(labelled[0]) - max(labelled[1]) == Fraction(1, 2**1000)


@given(st.lists(st.fractions(0, 1, max_denominator=4), min_size=1, max_size=6))
def test_the_table_on_some_points_against_a_fine_grid_of_thresholds(points):
    expected = {tuple(int(x < Fraction(a, 24)) for x in points) for a in range(1, 25)}
    assert set(map(tuple, RealThresholds().table_on(points).tolist())) == expected


@pytest.mark.parametrize(
    ("learner", "rounds", "message"),
    [("soa", 5, "finite Littlestone"), ("hedge", 5, "finite class"), ("halving", 10**6, "10,000")],
)
def test_refusals(learner, rounds, message):
    with pytest.raises(olsim.InputError, match=message):
        played(REAL, learner, rounds)


def test_a_false_witness_is_refused():
    class Boastful(RealThresholds):
        vc, shattered_set = 2, (Fraction(1, 3), Fraction(2, 3))

    with pytest.raises(olsim.InputError, match="does not shatter"):
        olsim.dimension(Boastful())


def test_bisection_of_finite_thresholds_forces_their_dimension():
    game = {"kind": "classification", "class": {"kind": "thresholds", "points": 63}}
    assert played(game, "soa", 10, compiled=False)["mistakes"] == 6


def test_the_perceptron_errs_in_every_round_without_a_margin():
    match = played(PLANE, "perceptron", 12, compiled=False)
    assert (match["mistakes"], match["guarantees"][0]["verdict"]) == (12, "held")
    assert match["guarantees"][0]["bound"] > 4**12
    assert played(PLANE, "perceptron", 40, compiled=False)["mistakes"] == 40
    with pytest.raises(olsim.InputError, match="exact for only 40 rounds"):
        played(PLANE, "perceptron", 41)
