"""Rounds through the whole engine, checks and recording on, beside peers on the same data.

Each figure is the best of several turns, taken alternately. olsim's is its `play_seconds`.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import peers

import olsim

TURNS, ETA = 7, 0.01
NUMBERS = 16_000_000  # in each data set
SLOW_NUMBERS = 2_000_000  # for the peers that read text or dictionaries


class MyHedge(olsim.ExpertsLearner):
    """Exponential weights at a fixed rate, as a user would write them."""

    kind = "my-hedge"
    eta: float = 0.1

    def start(self, game):
        self.total = np.zeros(game.experts)

    def predict(self):
        weights = np.exp(-self.eta * (self.total - self.total.min()))
        return weights / weights.sum()

    def update(self, losses):
        self.total += losses


def playing(game, learner, data, compiled=True):
    def play():
        players = {"learners": [learner], "adversaries": [{"kind": "replay", "file": data}]}
        (match,) = olsim.play(game=game, compiled=compiled, **players).as_json()["matches"]
        assert (match["status"], match["mode"]) == ("done", "compiled" if compiled else "python")
        return match["play_seconds"], match["loss"]

    return play


def timed(work):
    def run():
        began = time.perf_counter()
        answer = work()
        return time.perf_counter() - began, answer

    return run


def race(work, peer, size, rounds, ours, *theirs, turns=TURNS):
    """Prints one row, against the fastest of the peer's forms. Returns both answers."""
    results = [[run() for run in (ours, *theirs)] for _ in range(turns)]
    mine, *others = (min(seconds for seconds, _ in column) for column in zip(*results, strict=True))
    each = [seconds / rounds * 1e9 for seconds in (mine, min(others))]
    print(
        f"{work:<14}{size:>6}  {peer:<20}"
        f"{each[0]:>10,.0f}{each[1]:>10,.0f}{each[1] / each[0]:>10.2f}",
        flush=True,
    )
    return results[0][0][1], results[0][1][1]


def score_after(game, learner, x, y, probe):
    """The score that the trained learner gives one more row."""
    rows = {"kind": "replay", "file": (np.vstack([x, probe]), np.append(y, 1.0))}
    losses = olsim.play(game=game | {"loss": "logistic"}, learners=[learner], adversaries=[rows])
    without = playing(game | {"loss": "logistic"}, learner, (x, y))()[1]
    return -np.log(np.expm1(losses.matches["loss"][0] - without))


def linear(folder):
    rng = np.random.default_rng(0)
    hinge, logistic = (
        {"kind": "convex", "loss": name, "comparator": "none"} for name in ("hinge", "logistic")
    )
    ogd = {"kind": "ogd", "eta": ETA}
    for width in (20, 100, 1000):
        x = rng.standard_normal((NUMBERS // width, width)) / np.sqrt(width)
        y = np.where((x @ rng.standard_normal(width) > 0) ^ (rng.random(len(x)) < 0.05), 1.0, -1.0)
        few = x[: SLOW_NUMBERS // width], y[: SLOW_NUMBERS // width]
        comparisons = [
            (
                "Perceptron",
                hinge,
                "perceptron",
                (x, y),
                "scikit-learn",
                peers.sklearn_perceptron(x, y),
            ),
            ("Perceptron", hinge, "perceptron", (x, y), "C", peers.c_perceptron(x, y, folder)),
            (
                "logistic OGD",
                logistic,
                ogd,
                (x, y),
                "scikit-learn",
                peers.sklearn_logistic(x, y, ETA),
            ),
            (
                "logistic OGD",
                logistic,
                ogd,
                few,
                "Vowpal Wabbit",
                peers.vowpal_logistic(*few, ETA, folder),
            ),
            ("logistic OGD", logistic, ogd, few, "River", peers.river_logistic(*few, ETA)),
        ]
        for work, game, learner, data, peer, fit in comparisons:
            _, w = race(work, peer, width, len(data[1]), playing(game, learner, data), timed(fit))
            probe = (w + rng.standard_normal(width) * np.abs(w).mean()) / (w @ w)
            tolerance = 1e-3 if peer == "Vowpal Wabbit" else 1e-6  # It learns in single precision.
            np.testing.assert_allclose(
                score_after(game, learner, *data, probe), w @ probe, tolerance
            )


def hedge():
    built_in = {"kind": "hedge", "eta": MyHedge.eta}
    for experts in (10, 100, 1000):
        losses = np.random.default_rng(0).random((NUMBERS // experts, experts))
        forms = [
            timed(peers.numpy_hedge(losses, MyHedge.eta, cells, transposed))
            for cells in (30_000, 120_000)
            for transposed in (False, True)
        ]
        ours, mine = playing("experts", built_in, losses), playing("experts", MyHedge, losses)
        np.testing.assert_allclose(
            *race("Hedge", "NumPy", experts, len(losses), ours, *forms), 1e-9
        )
        np.testing.assert_allclose(
            *race("MyHedge", "built-in Hedge", experts, len(losses), mine, ours), 1e-9
        )
    losses = np.random.default_rng(0).random((50_000, 10))
    both = (playing("experts", MyHedge, losses, compiled) for compiled in (True, False))
    np.testing.assert_allclose(
        *race("MyHedge", "itself, uncompiled", 10, len(losses), *both, turns=3), 1e-9
    )


def main() -> None:
    print(f"{'work':<14}{'size':>6}  {'peer':<20}{'olsim ns':>10}{'peer ns':>10}{'speed-up':>10}")
    with tempfile.TemporaryDirectory() as folder:
        linear(Path(folder))
    hedge()
    print("Times are for one round. Every pair of answers agreed.")


if __name__ == "__main__":
    main()
