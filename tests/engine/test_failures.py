"""A bad move or an error stops its own match, and names the plugin, the round and the line."""

import inspect

import numpy as np
import pytest

import olsim
from playing import first, noticed, replay

EXPERTS = {"kind": "experts", "experts": 2}
BALL = {"kind": "convex", "loss": "linear", "dimension": 2, "domain": "ball"}
CLASS = {"kind": "classification", "class": {"kind": "constants", "points": 2}}
both_modes = pytest.mark.parametrize("compiled", [True, False])


class Turning(olsim.ExpertsLearner):
    """Uniform until round 40, and then states `later`."""

    kind = "turning"
    later: list
    index: int = 0

    def start(self, game):
        self.t, self.uniform, self.then = 1, np.full(2, 0.5), np.array(self.later, float)

    def predict(self):
        return self.uniform if self.t < 40 else self.then

    def update(self, losses):
        self.t += 1
        if self.t == 31:
            self.uniform[self.index] = 0.5


def error_of(*spec, **keys):
    results, warnings = noticed(*spec, **keys)
    match = first(results)
    assert (match["status"], match["loss"], match["guarantees"]) == ("failed", None, [])
    assert warnings == [match["error"]]
    return match["error"]


@both_modes
@pytest.mark.parametrize(
    ("later", "problem"),
    [
        ([np.nan, 1], "the weight NaN for expert 1"),
        ([1.5, -0.5], "the weight -0.5 for expert 2"),
        ([0.5, 0.6], "weights that sum to 1.1, not 1"),
        ([np.inf, 0], "the weight inf for expert 1"),
        ([1], "1 weights for 2 experts"),
    ],
)
def test_bad_weights(later, problem, compiled):
    error = error_of(EXPERTS, Turning(later=later), "greedy", rounds=50, compiled=compiled)
    assert error.startswith(
        f"The learner 'turning' failed in round 40: predict() returned {problem}."
    )


@both_modes
@pytest.mark.parametrize("index", [2, -3, 10**9])
def test_an_index_out_of_range_names_its_line(index, compiled):
    learner = Turning(later=[1, 0], index=index)
    error = error_of(EXPERTS, learner, "greedy", rounds=50, compiled=compiled)
    lines, start = inspect.getsourcelines(Turning)
    assert "'turning' failed in round 30: IndexError" in error
    assert (
        f"test_failures.py, line {start + len(lines) - 1}: self.uniform[self.index] = 0.5" in error
    )


class Overcharging(olsim.ExpertsAdversary):
    loss: object

    def respond(self, t, weights):
        return np.array([0.0, self.loss if t == 7 else 0.0])


@both_modes
@pytest.mark.parametrize(("loss", "shown"), [(1.5, "1.5"), (-1e-9, "-1e-09"), (np.nan, "NaN")])
def test_a_loss_outside_the_range(loss, shown, compiled):
    error = error_of(EXPERTS, "hedge", Overcharging(loss=loss), rounds=9, compiled=compiled)
    assert (
        f"'Overcharging' failed in round 7: respond() returned the loss {shown} for expert 2"
        in error
    )


class Drifting(olsim.ConvexLearner):
    step: object

    def start(self, game):
        self.w = np.zeros(2)

    def predict(self, x):
        return self.w

    def update(self, x, y, feedback):
        self.w[0] += self.step


@both_modes
@pytest.mark.parametrize(
    ("step", "problem"),
    [
        (0.3, "round 5: predict() returned a point 0.2 outside the ball"),
        (np.nan, "round 2: predict() returned NaN in coordinate 1"),
    ],
)
def test_a_point_outside_the_domain(step, problem, compiled):
    assert problem in error_of(BALL, Drifting(step=step), "orthogonal", rounds=9, compiled=compiled)


class Negative(olsim.ConvexAdversary):
    def respond(self, t, w):
        return np.array([1.0, -3.0])


def test_a_negative_price_relative_is_the_adversarys_fault():
    game = BALL | {"loss": "log-wealth", "domain": "simplex"}
    error = error_of(game, "ogd", Negative, rounds=3, compiled=False)
    assert "'Negative' failed in round 1: respond() returned the price relative -3" in error


class Stating(olsim.ClassificationLearner):
    p: object

    def predict(self, x):
        return self.p

    def update(self, x, y):
        pass


@pytest.mark.parametrize(
    ("p", "problem"),
    [
        (1.5, "1.5, which is not a probability"),
        (np.nan, "NaN"),
        (None, "should return a number, not None"),
    ],
)
def test_a_bad_probability(p, problem):
    assert problem in error_of(CLASS, Stating(p=p), "contrarian", rounds=3)


class Tampering(olsim.ExpertsAdversary):
    def respond(self, t, weights):
        if t == 5:
            weights[0] = 1.0
        return np.zeros(2)


def test_an_adversary_cannot_change_the_weights():
    results, _ = noticed(EXPERTS, "hedge", Tampering, rounds=9)
    assert "'Tampering' failed in round 5" in first(results)["error"]
    assert "Call `.copy()`" in first(results)["error"]


def test_labels_that_no_hypothesis_gives_name_the_round():
    error = error_of(CLASS, "halving", "contrarian", rounds=5)
    assert "'halving' failed in round 2: no hypothesis" in error


@pytest.mark.parametrize("losses", [[[0.3], [0.7]], [[0.3, 0.3], [1, 1]]])
def test_one_expert_and_tied_experts_play(losses):
    results, warnings = noticed("experts", "hedge", replay(losses))
    assert (first(results)["regret"], warnings) == (0, [])


def test_the_command_keeps_the_other_matches_and_exits_3(write, command):
    write(
        "bad.py",
        """
        import olsim

        class Bad(olsim.ExpertsLearner):
            kind = "bad"
            def predict(self):
                print("chatter")
                raise SystemExit(0)
            def update(self, losses): ...
        """,
    )
    write(
        "s.toml",
        'rounds = 5\nplugins = ["bad.py"]\nlearner = ["bad", "hedge"]\n'
        'adversary = ["greedy"]\ngame = { kind = "experts", experts = 2 }',
    )
    done = command("play", "s.toml", "--json", "--out", "run")
    assert done.exit_code == 3
    assert "'bad' failed in round 1" in done.stderr
    assert [match["status"] for match in done.json["matches"]] == ["failed", "done"]
    assert list(olsim.load("run").matches["status"]) == ["failed", "done"]


def test_a_nan_cell_is_named(write, command):
    write("losses.csv", "0.1,0.2\nnan,0.3\n")
    write(
        "s.toml",
        'game = "experts"\nlearner = ["hedge"]\n[[adversary]]\n'
        'kind = "replay"\nfile = "losses.csv"',
    )
    done = command("play", "s.toml")
    assert done.exit_code == 2
    assert "losses.csv, line 2, column 1" in done.stderr
