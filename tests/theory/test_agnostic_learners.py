import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import olsim
from olsim_plugins._walks import likeliest_chance
from olsim_plugins.experts.learners.two_expert_minimax import TwoExpertMinimax
from reference_values import reference

tables = st.integers(1, 4).flatmap(
    lambda points: st.lists(
        st.lists(st.integers(0, 1), min_size=points, max_size=points), min_size=1, max_size=9
    )
)
moves = st.lists(st.tuples(st.integers(0, 11), st.integers(0, 1)), min_size=1, max_size=7)


def classify(learner, table, sequence):
    class Script(olsim.ClassificationAdversary):
        def show(self, t):
            return sequence[t - 1][0]

        def respond(self, t, p):
            return sequence[t - 1][1]

    return olsim.play(
        game=game_of(table),
        learners=[learner],
        adversaries=[Script],
        rounds=len(sequence),
        compiled=False,
    )


def game_of(table):
    hypotheses = {"kind": "table", "file": np.array(table), "duplicates": "keep"}
    return {"kind": "classification", "class": hypotheses}


def advise(learner, losses, **game):
    replay = {"kind": "replay", "file": np.array(losses, float)}
    game = {"kind": "experts", **game}
    return olsim.play(game=game, learners=[learner], adversaries=[replay], compiled=False)


@pytest.mark.parametrize(("case", "expected"), reference("weighted_vote"))
def test_weighted_vote_agrees_with_the_reference(case, expected):
    learner = {"kind": "weighted-vote", "beta": case["beta"]}
    results = classify(learner, np.transpose(case["advice"]), list(enumerate(case["labels"])))
    assert results.decisions.prediction.tolist() == expected["predictions"]
    assert results.matches.mistakes[0] == expected["mistakes"]


@given(tables, moves, st.sampled_from([0.5, 0.75, 2.0**-600]))
def test_weighted_vote_is_the_vote_in_fractions(table, sequence, beta):
    sequence = [(x % len(table[0]), y) for x, y in sequence * 3]
    weights, votes = [Fraction(1)] * len(table), []
    for x, y in sequence:
        votes.append(sum(w * (2 * h[x] - 1) for w, h in zip(weights, table, strict=True)) >= 0)
        weights = [w * Fraction(beta) ** (h[x] != y) for w, h in zip(weights, table, strict=True)]
    results = classify({"kind": "weighted-vote", "beta": beta}, table, sequence)
    assert results.decisions.prediction.tolist() == votes
    assert results.guarantees.verdict.tolist() == ["held"]


def test_a_weight_too_small_for_a_float_still_breaks_a_tie():
    table = [[0, 0], [0, 1], [1, 0]]
    results = classify({"kind": "weighted-vote", "beta": 1e-200}, table, [(0, 0)] * 3 + [(1, 0)])
    assert results.decisions.prediction.iloc[-1] == 0


def test_the_vote_of_three_experts_is_contradicted_in_every_round():
    results = olsim.play(
        game=game_of([[1, 1], [0, 0], [0, 1]]),
        learners=["weighted-vote"],
        adversaries=["contrarian"],
        rounds=100,
        compiled=False,
    )
    match = results.matches.iloc[0]
    assert (match.mistakes, match.comparator_loss, match.regret) == (100, 50, 50)
    assert set(results.guarantees.verdict) == {"held"}


def littlestone(rows):
    if not rows:
        return -1
    splits = ([[h for h in rows if h[x] == y] for y in (0, 1)] for x in range(len(rows[0])))
    return max((1 + min(map(littlestone, sides)) for sides in splits if all(sides)), default=0)


@given(tables, moves)
def test_agnostic_soa_is_hedge_over_every_set_of_flips(table, sequence):
    sequence = [(x % len(table[0]), y) for x, y in sequence]
    rounds = len(sequence)
    experts = [
        (flips, table, 0)
        for count in range(littlestone(table) + 1)
        for flips in itertools.combinations(range(rounds), count)
    ]
    log_count = math.log(len(experts))
    eta, expected = math.sqrt(8 * log_count / rounds), []
    for t, (x, y) in enumerate(sequence):
        votes, alive = [0.0, 0.0], []
        for flips, rows, errors in experts:
            sides = [[h for h in rows if h[x] == label] for label in (0, 1)]
            label = (littlestone(sides[1]) >= littlestone(sides[0])) ^ (t in flips)
            if sides[label]:
                votes[label] += math.exp(-eta * errors)
                alive.append((flips, sides[label], errors + (label != y)))
        experts = alive
        expected.append(votes[1] / sum(votes))
    results = classify("agnostic-soa", table, sequence)
    assert results.decisions.prediction.tolist() == pytest.approx(expected)
    (claim,) = results.guarantees.itertuples()
    assert (claim.verdict, claim.bound) == ("held", pytest.approx((rounds * log_count / 2) ** 0.5))


def test_agnostic_soa_refuses_too_many_experts_with_their_number():
    scenario = {
        "game": {"kind": "classification", "class": {"kind": "thresholds", "points": 127}},
        "adversaries": ["agnostic-lower"],
        "rounds": 70,
        "compiled": False,
    }
    count = sum(math.comb(70, k) for k in range(8))
    with pytest.raises(olsim.InputError, match=f"needs {count:,} experts.*max_experts"):
        olsim.play(learners=["agnostic-soa"], **scenario)
    allowed = olsim.play(learners=[{"kind": "agnostic-soa", "max_experts": count}], **scenario)
    assert allowed.guarantees.verdict[0] == "held"


@pytest.mark.parametrize("rows", [1, 63, 64, 65, 130])
def test_a_reset_version_space_is_whole_again(rows):
    space = olsim.VersionSpace(np.tri(rows, dtype=np.uint8))
    space.restrict(rows - 1, 1)
    assert space.littlestone() == 0
    space.reset()
    assert space.rows().tolist() == list(range(rows))
    assert (space.size, space.littlestone()) == (rows, rows.bit_length() - 1)


def test_ftl_splits_ties_and_falls_into_the_trap():
    results = advise("ftl", [[0.5, 0]] + [[0, 1], [1, 0]] * 499 + [[0, 1]])
    assert np.stack(results.decisions.weights[:3]).tolist() == [[0.5, 0.5], [0, 1], [1, 0]]
    assert results.matches.regret[0] == 499.75
    assert results.guarantees.bound[0] == 1000


@given(st.lists(st.tuples(*[st.integers(-2, 2)] * 3), min_size=1, max_size=12))
def test_ftl_keeps_within_its_changes_of_leader(losses):
    totals = np.cumsum([(0, 0, 0), *losses], axis=0)
    leaders = totals == totals.min(axis=1, keepdims=True)
    (claim,) = advise("ftl", losses, range=[-2, 2]).guarantees.itertuples()
    assert claim.bound == 4 * (leaders[1:] != leaders[:-1]).any(axis=1).sum()
    assert claim.verdict == "held"


@pytest.mark.parametrize(("case", "expected"), reference("two_expert_minimax"))
def test_the_minimax_learner_concedes_exactly_the_value_on_opposite_losses(case, expected):
    results = olsim.play(
        game={"kind": "experts", "experts": 2},
        learners=["two-expert-minimax"],
        adversaries=["fair-coins"],
        rounds=case["T"],
        compiled=False,
    )
    found = [results.matches.regret[0], *results.guarantees.bound]
    assert found == pytest.approx([expected["value"]] * 3, rel=1e-9)


def test_no_fractional_losses_beat_the_minimax_learner():
    regrets = []
    for sequence in itertools.product([(-1, 3), (3, -1), (0, 1), (2.5, 0), (3, 3)], repeat=5):
        learner, paid = TwoExpertMinimax(), 0.0
        learner.start(olsim.ExpertsGame(rounds=5, experts=2, range=(-1, 3)))
        for losses in np.array(sequence):
            paid += learner.predict() @ losses
            learner.update(losses)
        regrets.append(paid - np.sum(sequence, axis=0).min())
    assert max(regrets) == pytest.approx(4 * 15 / 16)


def test_the_minimax_learner_needs_two_experts():
    with pytest.raises(olsim.InputError, match="needs 2 experts, but the game has 3"):
        advise("two-expert-minimax", [[0, 1, 0]])


@pytest.mark.parametrize("steps", [0, 1, 2, 2000, 2001, 2002, 30_001])
def test_the_likeliest_chance_is_the_central_binomial(steps):
    exact = math.comb(steps, steps // 2) / 2**steps
    assert likeliest_chance(steps) == pytest.approx(exact, rel=1e-14, abs=0)
