"""Learners that run in Python, beside the loop that their author would write without olsim.

That loop draws or reads the moves, and sums the losses. It checks and records nothing.
"""

import time
import warnings
from fractions import Fraction

import numpy as np
from speed import MyHedge

import olsim

ROUNDS, TURNS = 20_000, 7


class Descent(olsim.ConvexLearner):
    """Gradient descent at a falling rate."""

    def start(self, game):
        self.w, self.t = np.zeros(game.dimension), 0

    def predict(self, x):
        return self.w

    def update(self, x, y, feedback):
        self.t += 1
        self.w -= 0.1 / np.sqrt(self.t) * feedback.slope * x
        self.w /= max(1.0, np.linalg.norm(self.w))


def in_python(learner):
    """The same learner, with state that keeps it from compiling."""

    class Uncompiled(learner):
        def start(self, game):
            super().start(game)
            self.half = Fraction(1, 2)

        def predict(self, *shown):
            return learner.predict(self, *shown) if self.half else None

        def update(self, *feedback):
            return learner.update(self, *feedback) if self.half else None

    return Uncompiled


def hedge_by_hand(learner, losses):
    learner.start(olsim.ExpertsGame(rounds=ROUNDS, experts=losses.shape[1]))
    total, totals = 0.0, np.zeros(losses.shape[1])
    for row in losses:
        total += learner.predict() @ row
        totals += row
        learner.update(row)
    return total


def descent_by_hand(learner, rows):
    learner.start(olsim.ConvexGame(rounds=ROUNDS, dimension=rows[0].shape[1], loss=0, domain=0))
    total = 0.0
    for x, y in zip(*rows, strict=True):
        score = learner.predict(x) @ x
        feedback = olsim.Feedback((score - y) ** 2, score, 2 * (score - y))
        total += feedback.loss
        learner.update(x, y, feedback)
    return total


def race(name, game, learner, by_hand, data):
    ratios = []
    for cls, compiled, mode in (
        (in_python(learner), "always", "mixed"),
        (learner, False, "python"),
    ):
        ours, theirs = [], []
        for _ in range(TURNS):
            players = {"learners": [cls], "adversaries": [{"kind": "replay", "file": data}]}
            match = olsim.play(game=game, compiled=compiled, **players).matches.iloc[0]
            began = time.perf_counter()
            loss = by_hand(cls(), data)
            theirs.append(time.perf_counter() - began)
            ours.append(match["play_seconds"])
            assert match["mode"] == mode
            assert np.isclose(loss, match["loss"])
        ratios.append(min(ours) / min(theirs))
    print(f"{name:<24}{min(theirs) / ROUNDS * 1e6:>14.1f}{ratios[0]:>8.2f}{ratios[1]:>14.2f}")


def main() -> None:
    warnings.simplefilter("ignore")  # the notice of what does not compile
    rng = np.random.default_rng(0)
    print(f"{'Time over the bare loop':<24}{'its µs/round':>14}{'mixed':>8}{'--no-compile':>14}")
    for width in (10, 1000):
        losses = rng.random((ROUNDS, width))
        race(f"Hedge, {width} experts", {"kind": "experts"}, MyHedge, hedge_by_hand, losses)
    for width in (10, 1000):
        x = rng.normal(size=(ROUNDS, width)) / np.sqrt(width)
        game = {"kind": "convex", "loss": "squared", "comparator": "none"}
        race(f"descent, {width} features", game, Descent, descent_by_hand, (x, x.sum(axis=1)))


if __name__ == "__main__":
    main()
