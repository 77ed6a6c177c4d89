"""No guarantee is violated, each one does apply, and a game that cannot be played is refused."""

import copy
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import olsim
from learner_games import SIMPLEX, claims, convex, experts, matches, replay, weights
from olsim.engine.match import Match
from olsim.scenario import Document, Scenario
from olsim.scenario.match_spec import pair

EXPERTS = ["hedge-anytime", "adahedge", "flipflop", "fixed-share", "squint", "ml-poly", "eg"]
VARIANTS = [
    {"kind": "hedge-anytime", "name": "fast", "constant": 9},
    {"kind": "fixed-share", "name": "to others", "share": "others", "alpha": 0.9},
    {"kind": "ml-poly", "name": "preset", "B": 1},
]
DESCENTS = ["ogd-anytime", "adagrad", {"kind": "ogd-strong", "penalty": True}]
FORECASTS, PORTFOLIOS = convex("squared", SIMPLEX), convex("log-wealth", SIMPLEX)
CELLS = st.sampled_from([0.0, 0.5, 1.0]) | st.floats(1e-9, 1)
TABLES = arrays(float, array_shapes(min_dims=2, max_dims=2, max_side=9), elements=CELLS)
SCALES = st.sampled_from([1e-12, 1.0, 1e6, 1e70])


def assert_sound(results):
    """Every match ends with a guarantee that held, and with none that did not."""
    for match in matches(results):
        verdicts = {claim["verdict"] for claim in match["guarantees"]}
        assert verdicts - {"not-applicable"} == {"held"}, (match["learner"], match["guarantees"])


@given(TABLES, SCALES, st.sampled_from([0.0, -0.5, 1000.0]))
@settings(max_examples=20)
def test_experts_on_any_table(table, scale, shift):
    game = experts(range=[shift * scale, (1 + shift) * scale])
    assert_sound(replay(game, EXPERTS + VARIANTS, (table + shift) * scale))


class Hostile(olsim.ExpertsAdversary):
    """Charges the experts of more than average weight, and now and then plays at random."""

    def respond(self, t, weights):
        wild = self.rng.random() < 0.2
        return self.rng.random(len(weights)) if wild else 1.0 * (weights >= weights.mean())


@pytest.mark.parametrize("count", [1, 2, 17])
def test_experts_against_adversaries(count):
    adversaries = ["greedy", Hostile] if count > 2 else ["greedy", Hostile, "bernoulli"]
    keys = {"learners": EXPERTS + VARIANTS, "rounds": 300, "compiled": False}
    assert_sound(olsim.play(game=experts(experts=count), adversaries=adversaries, **keys))


@pytest.mark.parametrize("scale", [1e-200, 1e140])
def test_default_tunings_scale_with_the_range(scale):
    losses, learners = np.random.default_rng(0).random((30, 3)), [*EXPERTS, "ftpl"]
    scaled = replay(experts(range=[0, scale]), learners, losses * scale)
    assert weights(scaled) == pytest.approx(weights(replay(experts(), learners, losses)), abs=1e-9)
    assert_sound(scaled)


@given(TABLES, st.integers(0, 9))
@settings(max_examples=20)
def test_tracking_on_any_table(table, switches):
    comparator = {"kind": "best-switching", "switches": switches}
    table = np.vstack([table, table[::-1], 1 - table])
    assert_sound(replay(experts(comparator=comparator), ["fixed-share", VARIANTS[1]], table))
    vovk = {"kind": "aggregating", "outcomes": [0, 1], "switches": 2}
    game = convex("squared", SIMPLEX, comparator=comparator)
    assert_sound(replay(game, vovk, (3 * table - 1, table[::-1, 0])))


@given(TABLES, SCALES, st.booleans())
@settings(max_examples=20)
def test_forecast_combination_on_any_table(table, scale, gradient):
    learners = [{"kind": kind, "gradient": gradient} for kind in EXPERTS]
    rows = scale * (2 * table - 1), scale * (1 - 2 * table[::-1, 0])
    assert_sound(replay(convex("squared", SIMPLEX), [*learners, "aggregating"], rows))


@given(TABLES, SCALES, st.sampled_from(["ball", "box", "simplex"]))
@settings(max_examples=20)
def test_convex_learners_on_any_table(table, scale, domain):
    rows = scale * (2 * table - 1), scale * table[::-1, 0]
    assert_sound(replay(convex("squared", domain), [*DESCENTS, "ons"], rows))
    assert_sound(replay(convex("absolute"), "kt", rows))


@given(TABLES, st.sampled_from([1e-12, 1.0, 1e6]))
@settings(max_examples=20)
def test_vaw_on_any_table(table, scale):
    assert_sound(replay(convex("squared"), "vaw", (scale * (2 * table - 1), table[::-1, 0])))


@given(TABLES, SCALES)
@settings(max_examples=20)
def test_portfolios_on_any_table(table, scale):
    relatives = scale * table[:, :4]
    relatives[relatives.sum(axis=1) == 0] = scale
    learners = ["universal-portfolio", {"kind": "universal", "name": "grid", "grid": 6}]
    options = {"prices": False}
    assert_sound(replay(PORTFOLIOS, learners, relatives, options=options))
    assert_sound(replay(PORTFOLIOS, ["ons", "eg"], scale + relatives, options=options))


@given(TABLES)
@settings(max_examples=20)
def test_winnow_on_any_disjunction(table):
    rows = np.tile(table.round(), (5, 1))
    assert_sound(replay(convex("hinge"), "winnow", (rows, 2.0 * rows[:, :2].any(axis=1) - 1)))


@given(TABLES, st.sampled_from([0.01, 1.0, 100.0]))
@settings(max_examples=20)
def test_passive_aggressive_on_any_table(table, cap):
    rows, labels = 2 * table - 1, np.where(table[::-1, 0] > 0.5, 1.0, -1.0)
    assert_sound(replay(convex("hinge"), {"kind": "passive-aggressive", "C": cap}, (rows, labels)))
    assert_sound(replay(convex("hinge"), "passive-aggressive", (np.c_[rows, labels], labels)))


def test_passive_aggressive_meets_its_bound_on_a_basis():
    learners = ["passive-aggressive", {"kind": "passive-aggressive", "name": "capped", "C": 1}]
    game = convex("hinge", comparator={"kind": "point", "point": [-0.5] * 5})
    for match in matches(replay(game, learners, (2 * np.eye(5), -np.ones(5)))):
        (claim,) = match["guarantees"]
        assert (claim["value"], claim["bound"]) == (5, pytest.approx(5))


def test_convex_learners_against_the_minimax_adversary():
    keys = {"adversaries": ["orthogonal"], "rounds": 300, "compiled": False}
    assert_sound(olsim.play(game=convex("linear", "ball", dimension=3), learners=DESCENTS, **keys))
    assert_sound(olsim.play(game=convex("linear", dimension=3), learners=["kt"], **keys))


def test_convex_learners_play_experts_and_experts_learners_classify():
    keys = {"rounds": 100, "compiled": False}
    game = {"kind": "classification", "class": {"kind": "thresholds", "points": 7}}
    assert_sound(olsim.play(game=game, learners=EXPERTS, adversaries=["contrarian"], **keys))
    game = experts(experts=3)
    assert_sound(olsim.play(game=game, learners=DESCENTS, adversaries=["greedy"], **keys))


def test_kt_survives_a_streak_that_would_overflow_its_wealth():
    results = replay(convex("linear"), "kt", -np.ones((1200, 1)))
    assert -1e104 < matches(results)[0]["loss"] < -1e100
    assert_sound(results)


def test_ftpl_is_judged_only_where_its_draws_are_hidden():
    trap = np.vstack([[0.5, 0], np.tile([[0, 1], [1, 0]], (100, 1))])
    for noise in ("exponential", "gumbel"):
        assert_sound(replay(experts(), {"kind": "ftpl", "noise": noise}, trap, repeats=10))
    keys = {"learners": ["ftpl"], "adversaries": ["greedy"], "rounds": 400, "compiled": False}
    exposed = olsim.play(game=experts(experts=2), **keys)
    assert matches(exposed)[0]["regret"] >= 200
    by_gradient = replay(convex("squared", SIMPLEX), "ftpl", (trap, np.full(len(trap), 0.5)))
    gaps = np.array([[0, 1], [np.nan, 0], [1, 0]])
    sleeping = replay(experts(), "ftpl", gaps, options={"missing": "sleep"})
    for results in (exposed, by_gradient, sleeping):
        assert "reveal the draw" in claims(results)["ftpl"]["reason"]


_rng = np.random.default_rng(5)
X, Y = _rng.random((12, 3)) + 0.5, _rng.random(12)
BITS = (X.round() - 1 + np.eye(12, 3)).clip(0, 1), np.sign(Y - 0.5)


@pytest.mark.parametrize(
    ("game", "learner", "rows", "reason"),
    [
        (experts(range=[0, 2]), {"kind": "squint", "eta": 50}, X, "above 1/2"),
        (FORECASTS, {"kind": "aggregating", "outcomes": [0, 0.1]}, (X, Y), "outside [0, 0.1]"),
        (FORECASTS, {"kind": "aggregating", "eta": 9}, (X, Y), "above 2 / (b - a)^2"),
        (FORECASTS, {"kind": "aggregating", "eta": 9, "rule": "mean"}, (X, Y), "largest error"),
        (convex("absolute"), {"kind": "kt", "lipschitz": 1}, (X, Y), "longer than 1"),
        (convex("absolute"), "ogd-anytime", (X, Y), "unbounded"),
        (convex("absolute"), "adagrad", (X, Y), "unbounded"),
        (FORECASTS, {"kind": "adagrad", "per_coordinate": True}, (X, Y), "need a box"),
        (FORECASTS, "ogd-strong", (X, Y), "strongly convex"),
        (PORTFOLIOS, {"kind": "ons", "gamma": 1}, X, "gamma is above"),
        (PORTFOLIOS, {"kind": "universal", "grid": 3}, X, "not exact"),
        (convex("hinge"), "winnow", (np.ones((2, 1)), np.array([1, -1])), "no disjunction"),
    ],
)
def test_a_failed_precondition_is_named(game, learner, rows, reason):
    claim = matches(replay(game, learner, rows))[0]["guarantees"][0]
    assert claim["verdict"] == "not-applicable"
    assert reason in claim["reason"]


@pytest.mark.parametrize(
    ("game", "learner", "rows", "message"),
    [
        (PORTFOLIOS, "hedge-anytime", X, "needs 'eta'"),
        (PORTFOLIOS, "fixed-share", X, "needs 'eta'"),
        (PORTFOLIOS, {"kind": "hedge-anytime", "eta": 1, "constant": 1}, X, "Give one"),
        (FORECASTS, {"kind": "squint", "prior": [1, 1]}, (X, Y), "each of the 3 experts"),
        (FORECASTS, {"kind": "aggregating", "outcomes": [1, 0]}, (X, Y), "low below high"),
        (FORECASTS, "vaw", (X, Y), "all of space"),
        (FORECASTS, "kt", (X, Y), "all of space"),
        (FORECASTS, "universal-portfolio", (X, Y), "only the loss 'log-wealth'"),
        (convex("squared"), "aggregating", (X, Y), "only on the simplex"),
        (convex("squared"), "eg", (X, Y), "only on the simplex"),
        (convex("squared"), "kt", (X, Y), "needs 'lipschitz'"),
        (convex("squared"), "ons", (X, Y), "needs 'gamma' and 'epsilon'"),
        (convex("absolute", "ball"), "ons", (X, Y), "needs 'gamma' and 'epsilon'"),
        (convex("squared"), "passive-aggressive", (X, Y), "needs labels"),
        (convex("squared"), "vaw", (np.ones((2, 5001)), Y[:2]), "at most 5,000 features"),
        (convex("hinge"), "winnow", (X, BITS[1]), "0 or 1"),
        (PORTFOLIOS, "universal-portfolio", np.ones((2, 36)), "at most 6 assets"),
        (PORTFOLIOS, {"kind": "universal", "grid": 21}, np.ones((2, 36)), "Lower 'grid'"),
    ],
)
def test_refusals(game, learner, rows, message):
    with pytest.raises(olsim.InputError, match=message):
        replay(game, learner, rows)


def test_winnow_stops_at_a_feature_that_is_not_a_bit():
    with pytest.warns(UserWarning, match="round 2.*0 or 1"):
        replay(convex("hinge"), "winnow", (np.array([[1, 0], [0.5, 1]]), np.array([1, -1])))


@pytest.mark.parametrize(
    ("game", "kinds", "rows"),
    [
        (FORECASTS, [*EXPERTS, "ftpl", "aggregating", "ons", *DESCENTS], (X, Y)),
        (convex("squared"), ["vaw"], (X, Y)),
        (convex("hinge"), ["winnow", "passive-aggressive", "kt"], BITS),
        (PORTFOLIOS, ["universal-portfolio"], X),
    ],
)
def test_predicting_changes_nothing(game, kinds, rows):
    keys = {"game": game, "learner": kinds, "adversary": [{"kind": "replay", "file": rows}]}
    (sweep_point,) = Scenario(Document(keys)).sweep_points
    for spec in pair(sweep_point, sweep_point.adversaries[0]):
        match = Match(spec, compiled=False)
        match.play()
        learner = match.runner.loop.learner
        learner = copy.deepcopy(getattr(learner, "learner", learner))
        before = pickle.dumps(vars(learner))
        learner.predict(*[] if learner.plays == "experts" else [np.array([1e6, 0, 1])])
        assert pickle.dumps(vars(learner)) == before
