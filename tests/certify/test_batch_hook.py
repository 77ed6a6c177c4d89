"""Certificates for games that olsim does not know, through `Rules.batch`."""

import math
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import batch_games as games
import olsim
from olsim.certify import prepare
from olsim.certify.matches.replay import Replay
from olsim.engine.run import Run
from olsim.scenario import Document, Scenario

BIDS = np.linspace(0, 1, 11)
RISKS = BIDS * (BIDS - 1)
AUCTION = {"game": games.Auction(), "learner": games.Climber, "adversary": games.UniformRival}
LABELS = {"game": games.ThreeLabels(), "learner": games.Counter, "adversary": games.NoisyCorners}
SCENARIO = """
plugins = ["games.py"]
rounds = {rounds}
game = {{ kind = "{game}" }}
learner = [{{ kind = "{learner}" }}]
adversary = [{{ kind = "{adversary}" }}]
"""


def certified(world, rounds, repeats=1, compiled=False, notice=pytest.fail, **table):
    keys = {"rounds": rounds, "repeats": repeats, "certify": {"test_size": 0} | table}
    scenario = Scenario(Document(world | keys))
    certifier, run = prepare(scenario, "cpu"), Run(scenario, compiled=compiled)
    run.play()
    return [each for _, found in certifier.cases(run.results(), notice) for each in found]


@pytest.fixture
def scenario(write):
    def written(game, learner, adversary, rounds, source=None):
        write("games.py", source or Path(games.__file__).read_text())
        keys = {"game": game, "learner": learner, "adversary": adversary, "rounds": rounds}
        return write("scenario.toml", SCENARIO.format(**keys))

    return written


def test_the_auctions_certificates_cover_its_known_risk():
    runs, delta = 150, 0.2
    table = {"delta": delta, "together": False, "methods": "all", "epsilon": 0.1}
    made, false = Counter(), Counter()
    for certificate, predictor in certified(AUCTION, 200, runs, **table):
        made[certificate["label"]] += 1
        false[certificate["label"]] += predictor.weights[0] @ RISKS > certificate["bound"]
        assert (certificate["loss"], certificate["worst_loss"]) == ("negated profit", 0)
    assert set(made.values()) == {runs}
    assert len(made) == 11
    assert max(false.values()) <= stats.binom.ppf(0.999, runs, delta), false


def test_the_mixture_is_that_of_the_bids_played():
    bids, paid = [], []

    class Watched(games.Climber):
        def update(self, level, won):
            bids.append(level)
            paid.append((BIDS[level] - 1) * won)
            super().update(level, won)

    ((found, mixture),) = certified(AUCTION | {"learner": Watched}, 500, methods="o2b")
    assert found["predictor"] == "the mixture of the 500 iterates of 'climber'"
    assert mixture.weights[0] == pytest.approx(np.bincount(bids[:500], minlength=11) / 500)
    assert found["bound"] == pytest.approx(np.mean(paid[:500]) + math.sqrt(math.log(20) / 1000))
    assert "the loss lies in [-1, 0]" in found["assumptions"][-1]


def test_a_saved_bidder_loads_without_its_game(scenario, command):
    path = scenario("sealed-bids", "climber", "uniform-rival", 2000)
    found = command("certify", path, "--out", "run", "--json").json["certificates"]
    (best,) = [each for each in found if each["best"]]
    Path("games.py").unlink()
    predictor = olsim.load_predictor(Path("run", best["file"]))
    risk = predictor.weights[0] @ RISKS
    assert risk < best["bound"] < -0.15
    assert best["test_risk"] == pytest.approx(risk, abs=0.015)
    predictor.save("bidder.npz")
    script = "import olsim; print(*olsim.load_predictor('bidder.npz').predict(range(4000), 0))"
    drawn = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    assert RISKS[np.array(drawn.split(), int)].mean() == pytest.approx(risk, abs=0.005)


@pytest.mark.parametrize("line", [["certify"], ["play", "--set", "certify.delta=0.1"]])
def test_a_game_without_the_hook_is_told_of_it(scenario, command, line):
    source = Path(games.__file__).read_text().replace("def batch(", "def other(")
    result = command(*line, scenario("sealed-bids", "climber", "uniform-rival", 10, source))
    assert result.exit_code == 2
    assert "The game 'sealed-bids' has no batch() method" in result.stderr


def auction_with(**members):
    class Changed(games.Auction):
        def batch(self, game):
            problem = type("Problem", (games.FixedBids,), members)(game)
            vars(problem).update({k: v for k, v in members.items() if not callable(v)})
            return problem

    return AUCTION | {"game": Changed()}


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"range": (0, math.inf)}, "'range' is .low, high., both finite"),
        ({"width": 0}, "'width' is a whole number"),
        ({"loss": None}, "'loss' is a name"),
        ({"draw": olsim.FiniteProblem.draw}, r"a draw\(\) method"),
        ({"__init__": lambda self, game: game.lots}, r"batch\(\) of .* fails. AttributeError"),
    ],
)
def test_a_malformed_problem_is_refused_before_play(members, message):
    with pytest.raises(olsim.InputError, match=message):
        certified(auction_with(**members), 10)


def _twice(self, t, market):
    market.respond(t)
    return games.FixedBids.draw(self, t, market)


def _unplayed_bid_out_of_range(self, t, market):
    return games.FixedBids.draw(self, t, market) - 5 * (BIDS == 1)


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (_twice, "neither the match's loss nor its mistakes"),
        (lambda self, t, market: -1.0 * (market.respond(t) <= BIDS), "neither the match's loss"),
        (_unplayed_bid_out_of_range, "left [-1, 0]"),
        (lambda self, t, market: np.zeros(1), "1 numbers, but the width is 11"),
    ],
)
def test_a_problem_that_is_not_the_game_gets_no_certificate(draw, message):
    notices = []
    assert certified(auction_with(draw=draw), 50, notice=notices.append) == []
    assert message in notices[0]


def test_an_error_rate_covers_its_known_risk():
    seen, runs, rounds = [], 60, 80

    class Watched(games.Counter):
        def update(self, x, y):
            seen.append(0.9 - 0.7 * np.mean(self.counts.argmax(axis=0) == np.arange(3)))
            super().update(x, y)

    table = {"methods": ["o2b", "o2b-select"], "delta": 0.1, "together": False}
    found = [c for c, _ in certified(LABELS | {"learner": Watched}, rounds, runs, **table)]
    risks = np.reshape(seen[: runs * rounds], (runs, rounds))
    mixtures, selected = found[::2], found[1::2]
    assert {c["loss"] for c in found} == {"0-1"}
    assert np.mean([c["empirical"] for c in mixtures]) == pytest.approx(risks.mean(), abs=0.02)
    for certificates, true in ((mixtures, risks.mean(axis=1)), (selected, risks[:, rounds // 2])):
        bounds = np.array([c["bound"] for c in certificates])
        assert (true > bounds).sum() <= stats.binom.ppf(0.999, runs, 0.1)
        assert bounds.mean() < 0.4


def test_a_saved_classifier_gives_its_labels(scenario, command):
    path = scenario("three-labels", "counter", "noisy-corners", 300)
    found = command("certify", path, "--out", "run", "--json").json["certificates"]
    assert [c["theorem"] for c in found] == ["o2b", "o2b-anytime", "o2b-select"]
    assert found[2]["predictor"] == "the iterate of 'counter' in round 151"
    assert found[2]["test_risk"] == pytest.approx(0.2, abs=0.04)
    predictor = olsim.load_predictor(Path("run", found[2]["file"]), run_plugins=True)
    assert predictor.predict(np.eye(3)[::-1]).tolist() == ["c", "b", "a"]
    refused = command("certify", path, "--set", 'certify.methods="gibbs"')
    assert "needs a finite set of hypotheses" in refused.stderr


@pytest.mark.parametrize("world", [AUCTION, LABELS], ids=["finite", "supervised"])
def test_compiled_draws_and_replays_give_the_same_certificates(world, monkeypatch):
    from olsim.engine.runner import Runner

    runners, start = [], Runner.start
    plain = certified(world, 300, methods="o2b")[0][0]
    monkeypatch.setattr(Runner, "start", lambda self: (runners.append(self), start(self)))
    monkeypatch.setattr("olsim.certify.certifier._PYTHON_ROUNDS", 0)
    monkeypatch.setattr("olsim.certify.certifier._PYTHON_DRAWS", 0)
    fast = certified(world, 300, compiled=True, methods="o2b")[0][0]
    assert fast["bound"] == pytest.approx(plain["bound"], abs=1e-12)
    finished = [runner for runner in runners if runner.played == 300]
    assert any(isinstance(runner.factory, Replay) for runner in finished)
    assert [(r.compiled, r.fallback_reason) for r in finished] == [(True, None)] * 3
