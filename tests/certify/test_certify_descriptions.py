"""A description says exactly which predictor is certified, and no two predictors share one."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

import olsim
from olsim.report.comparison import combined

RNG = np.random.default_rng(3)
X = RNG.normal(size=(240, 3)) / 4
Y = np.where(X @ [1, -2, 0.5] + RNG.normal(0, 0.1, 240) > 0, 1.0, -1.0)
ROWS = {"kind": "replay", "file": (X, Y), "iid": True}
HINGE = {"kind": "convex", "loss": "hinge", "comparator": "none"}
ALL = {"methods": "all", "sizes": [60, 120], "epsilon": 1, "test_size": 0, "draws": 100}
LINEAR = ALL | {"lambda": 0.1, "feature_norm": 9, "clip": 2}


def play(out, **keys):
    results = olsim.play(out=out, compiled=False, **keys)
    return [(c, olsim.load_predictor(out / c["file"])) for c in results.info["certificates"]]


@pytest.mark.parametrize(
    "keys",
    [
        {
            "game": HINGE,
            "learners": ["perceptron", "ogd"],
            "adversaries": [ROWS],
            "certify": LINEAR,
        },
        {
            "game": HINGE | {"dimension": 3},
            "learners": ["perceptron"],
            "adversaries": ["margin", "label-noise"],
            "repeats": 2,
            "certify": LINEAR
            | {"centre": "minimiser", "methods": ["gibbs-linear", "disintegrated"]},
        },
        {
            "game": {"kind": "experts", "experts": 4},
            "learners": ["hedge", "ftl"],
            "adversaries": ["bernoulli"],
            "repeats": 2,
            "sweep": {"seed": [1, 2], "learner.hedge.eta": [0.1, 1]},
            "certify": ALL,
        },
    ],
)
def test_no_two_predictors_share_a_description(keys, tmp_path):
    if keys["certify"] is LINEAR:
        pytest.importorskip("torch")
    contents = defaultdict(set)
    for certificate, predictor in play(tmp_path / "run", rounds=120, **keys):
        assert predictor.description == certificate["predictor"]
        arrays = predictor.weights.tobytes(), predictor.chances.tobytes()
        contents[predictor.description].add((predictor.sigma, *arrays))
    assert len(contents) > 10
    assert [text for text, seen in contents.items() if len(seen) > 1 or "variant" in text] == []


def test_predictors_that_words_cannot_tell_apart_are_numbered(tmp_path):
    keys = {"game": HINGE, "learners": ["perceptron"], "adversaries": [ROWS]}
    sweep = {"certify.sigma": [1.0], "adversary.file": [(X, Y), (X, -Y)]}
    found = play(tmp_path / "run", **keys, sweep=sweep, certify={"methods": "o2b"})
    mixture = "the mixture of the 240 iterates of 'perceptron'"
    assert [c["predictor"] for c, _ in found] == [mixture, f"{mixture}, variant 2"]


def test_a_gaussian_can_be_rebuilt_from_its_description(tmp_path):
    def point(words, iterates):
        if counted := re.match(r"the average of the (?:first )?(\d+)", words):
            vector = iterates[: int(counted[1])].mean(axis=0)
        elif final := re.match(r"the final weights of 'perceptron' after (\d+) rounds", words):
            vector = iterates[int(final[1])]
        else:
            vector = iterates[int(re.match(r"the iterate .* in round (\d+)", words)[1]) - 1]
        return vector / np.linalg.norm(vector)

    pattern = (
        r"the Gaussian posterior with sigma = (\S+) around (.*) \((?:each )?scaled to norm 1\)"
    )
    table = {"methods": "gibbs-linear", "sizes": [40, 80, 240], "duplicates": "independent"}
    orders = (np.random.default_rng(seed).permutation(240) for seed in range(6))
    axes = np.tile(np.eye(3), (80, 1)), np.ones(240)  # The final weights are the best here.
    kinds = set()
    for number, rows in enumerate([axes, *((X[order], Y[order]) for order in orders)]):
        iterates = [np.zeros(3)]
        for x, y in zip(*rows, strict=True):
            iterates.append(iterates[-1] + y * x * (y * iterates[-1] @ x <= 0))
        keys = {"game": HINGE, "learners": ["perceptron"], "adversaries": [ROWS | {"file": rows}]}
        for _, predictor in play(tmp_path / str(number), **keys, certify=table):
            sigma, centre = re.fullmatch(pattern, predictor.description).groups()
            parts = centre.removeprefix("the midpoint of ").split(" and ")
            rebuilt = np.mean([point(part, np.array(iterates)) for part in parts], axis=0)
            assert predictor.weights[0] == pytest.approx(rebuilt)
            assert predictor.sigma == pytest.approx(float(sigma), rel=1e-5)
            kinds.add(centre.split()[1])
    assert kinds == {"average", "final", "iterate", "midpoint"}


def test_the_terminal_and_the_report_name_the_centre(command):
    scenario = Path(__file__).parents[2] / "scenarios" / "perceptron.toml"
    done = command("play", scenario, "--no-compile", "--out", "run")
    centre = "around the average of the first 1,250 of 5,000 iterates of"
    assert centre in " ".join(done.stdout.split())
    assert centre in Path("run/report.html").read_text()


def test_a_comparison_says_from_which_run_a_predictor_comes(tmp_path):
    keys = {"game": HINGE, "learners": ["perceptron"], "certify": {"methods": "o2b"}}
    keys |= {"adversaries": [ROWS | {"shuffle": True}], "compiled": False}
    runs = [olsim.play(out=tmp_path / name, seed=seed, **keys) for seed, name in enumerate("ab")]
    first, second = (c["predictor"] for c in combined(runs).info["certificates"])
    assert first != second
