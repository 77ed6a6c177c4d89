"""Generated plugins agree with Python, and one that does not is caught as it first plays."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

import olsim
from generated_plugins import ROLES, try_class
from olsim.engine.agreement import differences
from playing import first, noticed, replay


@pytest.mark.parametrize("seed", range(len(ROLES)))
def test_generated_plugins_agree_with_python(seed, monkeypatch):
    outcomes = list(try_class(seed, 3, monkeypatch))
    assert "compiled" in outcomes
    assert not [outcome for outcome in outcomes if outcome.startswith("disagrees")]


PARTING = """
import numpy as np
import olsim

class Parting(olsim.ExpertsLearner):
    kind = "parting"

    def start(self, game):
        print("STARTED")
        self.t, self.even, self.hidden = 0, np.full(game.experts, 1 / game.experts), [np.zeros(2)]
        # NumPy's sum of these is 0. In the order of compiled code, it is 2.
        self.terms = np.array([1e16, 1.0, -1e16, 1.0, 1e16, 0.0, -1e16])

    def predict(self):
        return self.even

    def update(self, losses):
        self.t += 1
        if self.t == 37:
            self.hidden[0][1] = self.terms.sum()
"""
SCENARIO = """
rounds = 200
plugins = ["parting.py"]
game = { kind = "experts", experts = 2 }
learner = ["parting"]
adversary = ["greedy"]
"""


def test_a_difference_in_the_state_alone_is_named_and_remembered(write, tmp_path):
    write("parting.py", PARTING)
    call = [sys.executable, "-m", "olsim", "play", write("s.toml", SCENARIO), "--json"]
    environment = os.environ | {"OLSIM_CACHE": str(tmp_path / "cache")}
    starts = []
    for _ in range(2):
        done = subprocess.run(call, env=environment, capture_output=True, text=True, check=True)
        assert json.loads(done.stdout)["matches"][0]["mode"] == "python"
        assert "after round 37, its attribute 'hidden[0][1]' is" in " ".join(done.stderr.split())
        starts.append(done.stderr.count("STARTED"))
    assert starts[1] <= starts[0] - 2


def test_check_names_the_attribute_and_does_not_blame_rounding(write, command):
    checks = command("check", write("parting.py", PARTING), "--json").json["plugins"][0]["checks"]
    text = json.dumps(checks)
    assert "after round 37, its attribute 'hidden[0][1]'" in text
    assert not {"rounding", "digit"} & set(text.replace(".", " ").split())


# NumPy's sum of these is 0. In the order of compiled code, it is 2.
TERMS = [1e16, 1.0, -1e16, 1.0, 1e16, 0.0, -1e16]


class PartingInPublic(olsim.ExpertsLearner):
    def start(self, game):
        self.terms, self.tilts = np.array(TERMS), [[0.0]]

    def predict(self):
        self.tilts[0][0] = tilt = self.terms.sum() / 8
        return np.array([0.5 + tilt, 0.5 - tilt])

    def update(self, losses):
        pass


def test_the_learners_attribute_is_named_before_the_games_scores():
    _, (notice,) = noticed("experts", PartingInPublic, replay(np.eye(2)[[0] * 30]))
    assert notice.startswith("The learner 'PartingInPublic' runs uncompiled")
    assert "its attribute 'tilts[0][0]' is 0.25 when compiled, but 0.0 in Python" in notice


class PartingInDraws(PartingInPublic):
    def predict(self):
        return np.array([0.5, 0.5])

    def update(self, losses):
        if self.terms.sum() > 0:
            self.rng.random()


def test_a_difference_in_draws_names_the_generator():
    _, (notice,) = noticed("experts", PartingInDraws, replay(np.zeros((30, 2))))
    assert "its generator 'rng' has made other draws when compiled than in Python" in notice


class NearlySure(olsim.ClassificationLearner):
    scale: float

    def start(self, game):
        self.terms = np.array(TERMS)

    def predict(self, x):
        return self.scale * self.terms.sum()

    def update(self, x, y):
        pass


class NeverSure(NearlySure):
    """A class of its own, since the result of the comparison is kept with the machine code."""


@pytest.mark.parametrize(
    ("learner", "mode"), [(NearlySure(scale=1e-16), "compiled"), (NeverSure(scale=0.1), "python")]
)
def test_a_coin_that_only_rounding_tosses_is_no_disagreement(learner, mode):
    game = {"kind": "classification", "class": {"kind": "thresholds", "points": 5}}
    results, _ = noticed(game, learner, "contrarian", rounds=30)
    assert first(results)["mode"] == mode


class Unseeded(olsim.ExpertsLearner):
    def start(self, game):
        self.noise, self.total = np.random.default_rng().random(2), np.zeros(2)

    def predict(self):
        return np.array([0.5, 0.5])

    def update(self, losses):
        self.total += self.noise


def test_what_differs_between_two_runs_in_python_is_no_disagreement():
    results, notices = noticed("experts", Unseeded, replay(np.zeros((30, 2))))
    assert (first(results)["mode"], notices) == ("compiled", [])


@pytest.mark.parametrize(
    ("one", "other", "paths"),
    [
        ([1.0, np.array([1e6, 1.0])], [1 + 1e-12, np.array([1e6, 1.001])], []),
        ({"a": np.nan, "b": 2**62}, {"a": np.nan, "b": 2**62 + 1}, ["['b']"]),
        ([np.zeros(2), None, "x"], [np.zeros(3), 0.0, "y"], ["[0]", "[1]", "[2]"]),
        (
            [[1], np.random.default_rng(0)],
            [[1, 2], np.random.default_rng(1)],
            ["[0]", "[1].bit_generator.state"],
        ),
    ],
)
def test_states_are_compared_beyond_rounding(one, other, paths):
    assert sorted(found.path for found in differences(one, other)) == paths
