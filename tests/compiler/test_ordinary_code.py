"""Each ordinary plugin compiles and agrees with Python, or falls back with its line and a hint."""

import collections
import gc
import re
import sys

import numpy as np
import pytest

import olsim
import ordinary_learners
import ordinary_plugins
from olsim.compiler.analysis.sources import Sources
from olsim.compiler.codegen import build
from olsim.core.parameters import parameters_of
from playing import first, noticed, play, replay

RNG = np.random.default_rng(0)
OPPONENTS = {
    "experts": ("experts", replay(RNG.random((60, 5)))),
    "convex": (
        {"kind": "convex", "loss": "squared"},
        replay(RNG.normal(size=(60, 3)), RNG.normal(size=60)),
    ),
    "classification": (
        {"kind": "classification", "class": {"kind": "thresholds", "points": 20}},
        "spoiler",
    ),
}
# The hint and the quoted line.
FALLBACKS = {
    "Doubles": ("'size' holds a whole number beyond 64 bits", "self.size *= 5"),
    "SinglePrecision": ("use NumPy's default, float64", "return self.w"),
    "HugeFloor": ("outgrows 64 bits", "self.total +="),
    "Histogram": ("no 'np.histogram'", "self.total +="),
    "GlobalRandom": ("use self.rng", "self.total +="),
}
PLUGINS = [
    cls
    for cls in vars(ordinary_plugins).values()
    if isinstance(cls, type) and hasattr(cls, "plays")
]


@pytest.mark.parametrize("cls", PLUGINS, ids=lambda cls: cls.__name__)
def test_compiles_and_agrees_or_says_why_not(cls):
    game, adversary = OPPONENTS[cls.plays]
    results, notices = noticed(game, cls, adversary, rounds=60, repeats=2)
    plain = play(game, cls, adversary, rounds=60, repeats=2, compiled=False)
    np.testing.assert_allclose(results.curves["loss"], plain.curves["loss"], rtol=1e-11)
    if cls.__name__ not in FALLBACKS:
        assert (first(results)["mode"], notices) == ("compiled", [])
        return
    hint, line = FALLBACKS[cls.__name__]
    (notice,) = notices
    assert first(results)["mode"] == "mixed"
    assert re.match(f"The learner '{cls.__name__}' (runs uncompiled|calls Python)", notice)
    assert hint in notice
    assert re.search(rf"ordinary_plugins.py, line \d+: {re.escape(line)}", notice)


LEARNERS = [cls for cls in vars(ordinary_learners).values() if hasattr(cls, "plays")]
# What the notice of each that does not compile must say.
PARTLY = {
    "FullAdaGrad": ["calls Python in its rounds", "no 'scipy.linalg.eigh'; use np.linalg.eigh"],
    "ClippedByQuantile": ["it logs; remove that", "logger.debug("],
    "ContextTree": ["use sorted()", "for context in set(contexts)"],
    "GrowingTree": ["no __slots__", "node = self.root", "node.children = ["],
}


@pytest.mark.parametrize("cls", LEARNERS, ids=lambda cls: cls.__name__)
def test_research_code_compiles_unedited(cls, monkeypatch):
    monkeypatch.setattr(build, "SPEED_LEVEL", 0)
    game, adversary = OPPONENTS[cls.plays]
    results, notices = noticed(game, cls, adversary, rounds=60)
    plain = play(game, cls, adversary, rounds=60, compiled=False)
    np.testing.assert_allclose(results.curves["loss"], plain.curves["loss"], rtol=1e-9)
    words = PARTLY.get(cls.__name__, [])
    assert (first(results)["mode"], len(notices)) == (("mixed", 1) if words else ("compiled", 0))
    assert [phrase for phrase in words if phrase not in notices[0]] == []


class Cell:
    def __init__(self, value=1.0):
        self.value = value

    def grown(self):
        return type(self)(self.value + 1)


class MakesCells(ordinary_plugins.Base):
    def start(self, game):
        super().start(game)
        self.cells = collections.defaultdict(Cell)

    def update(self, losses):
        best = losses.argmin()
        self.cells[best] = self.cells[best].grown()
        self.total += losses / self.cells[best].value


def test_a_round_may_call_a_class_that_it_does_not_name():
    game, adversary = OPPONENTS["experts"]
    fast, plain = (first(play(game, MakesCells, adversary, compiled=c)) for c in (True, False))
    assert (fast["mode"], fast["loss"]) == ("compiled", pytest.approx(plain["loss"]))


class ManyWords(ordinary_plugins.Base):
    def start(self, game):
        super().start(game)
        self.log = [(f"word {number}", 0.5) for number in range(20_000)]

    def update(self, losses):
        self.total += losses * self.log[0][1]


def test_a_long_list_of_texts_is_refused_at_once_and_python_is_left_as_it_was():
    game, adversary = OPPONENTS["experts"]
    limit = sys.getrecursionlimit()
    (notice,) = noticed(game, ManyWords, adversary)[1]
    assert "over 64 different texts" in notice
    assert (sys.getrecursionlimit(), gc.isenabled()) == (limit, True)


def test_the_state_of_a_loop_holds_no_cache_of_olsim():
    sources = Sources([olsim.Rules], "game", frozenset(["olsim"]))
    assert sources.covers(parameters_of)
    assert sources.shared == []


class Unbound(ordinary_plugins.Base):
    def update(self, losses):
        if self.total.sum() < 10:
            charged = 0
        self.total += losses + charged


HITS = np.zeros(5)


class SharesAGlobal(ordinary_plugins.Base):
    def start(self, game):
        super().start(game)
        HITS[:] = 0
        self.hits = HITS

    def update(self, losses):
        self.hits[0] += 1
        self.total += losses * HITS[0]


@pytest.mark.parametrize("cls", [Unbound, SharesAGlobal])
def test_names_mean_what_they_do_in_python(cls):
    game, adversary = OPPONENTS["experts"]
    found, plain = (first(noticed(game, cls, adversary, compiled=c)[0]) for c in (True, False))
    assert (found["loss"], found["error"]) == (plain["loss"], plain["error"])


class WithTorch(olsim.ConvexLearner):
    def start(self, game):
        import torch

        self.model = torch.nn.Linear(game.dimension, 1, bias=False, dtype=torch.float64)
        torch.nn.init.zeros_(self.model.weight)
        self.optimiser = torch.optim.SGD(self.model.parameters(), lr=0.05)

    def predict(self, x):
        return self.model.weight.detach().numpy()[0]

    def update(self, x, y, feedback):
        self.optimiser.zero_grad()
        ((self.model(self.model.weight.new_tensor(x)) - y) ** 2).backward()
        self.optimiser.step()


class WithScikitLearn(olsim.ConvexLearner):
    def start(self, game):
        from sklearn.linear_model import SGDRegressor

        self.model = SGDRegressor(
            penalty=None, fit_intercept=False, learning_rate="constant", eta0=0.1
        )

    def predict(self, x):
        return getattr(self.model, "coef_", np.zeros(len(x)))

    def update(self, x, y, feedback):
        self.model.partial_fit([x], [y])


class WithRiver(olsim.ConvexLearner):
    def start(self, game):
        from river import linear_model, optim

        self.model = linear_model.LinearRegression(optim.SGD(0.05), intercept_lr=0)

    def predict(self, x):
        return np.array([self.model.weights.get(i, 0.0) for i in range(len(x))])

    def update(self, x, y, feedback):
        self.model.learn_one(dict(enumerate(x)), y)


@pytest.mark.parametrize(
    ("cls", "library"), [(WithTorch, "torch"), (WithScikitLearn, "sklearn"), (WithRiver, "river")]
)
def test_a_wrapped_library_runs_uncompiled_beside_compiled_built_ins(cls, library):
    pytest.importorskip(library)
    game, adversary = OPPONENTS["convex"]
    with pytest.warns(UserWarning, match=f"'{cls.__name__}' runs uncompiled"):
        matches = olsim.play(
            game=game, learners=[cls, {"kind": "ogd", "eta": 0.05}], adversaries=[adversary]
        ).matches
    assert list(matches["mode"]) == ["mixed", "compiled"]
    assert matches["loss"][0] == pytest.approx(matches["loss"][1])
