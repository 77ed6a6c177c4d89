"""Two games that olsim does not ship, each with a `batch` hook and a known risk."""

from typing import ClassVar

import numpy as np

import olsim


class Bidder(olsim.Learner):
    plays = "sealed-bids"

    def predict(self) -> int: ...
    def update(self, level: int, won: bool) -> None: ...


class Market(olsim.Adversary):
    plays = "sealed-bids"

    def respond(self, t: int) -> float: ...


class FixedBids(olsim.FiniteProblem):
    loss, range = "negated profit", (-1.0, 0.0)

    def __init__(self, game):
        self.width, self.bids = game.levels, np.linspace(0.0, 1.0, game.levels)

    def draw(self, t, market):
        return np.where(self.bids >= market.respond(t), self.bids - 1.0, 0.0)


class Auction(olsim.Rules):
    kind = "sealed-bids"
    roles: ClassVar = {"learner": Bidder, "adversary": Market}
    levels: int = 11

    def start(self, game):
        self.bids = np.linspace(0.0, 1.0, game.levels)

    def decide(self, t, learner, adversary):
        return olsim.check_index(learner.predict(), self.levels, "predict")

    def reveal(self, t, learner, adversary, level):
        won = self.bids[level] >= olsim.check_number(adversary.respond(t), 0.0, 1.0, "respond")
        learner.update(level, won)
        return self.bids[level] - 1.0 if won else 0.0

    def batch(self, game):
        return FixedBids(game)


class Climber(Bidder):
    kind = "climber"

    def start(self, game):
        self.level, self.top = 0, game.levels - 1

    def predict(self):
        return self.level

    def update(self, level, won):
        self.level = max(level - 1, 0) if won else min(level + 1, self.top)


class UniformRival(Market):
    """A bid b wins with probability b, so its risk is b (b - 1)."""

    kind = "uniform-rival"
    behaviour = "iid"

    def respond(self, t):
        return self.rng.random()


class Namer(olsim.Learner):
    plays = "three-labels"

    def predict(self, x: np.ndarray) -> np.ndarray: ...
    def update(self, x: np.ndarray, y: int) -> None: ...


class Source(olsim.Adversary):
    plays = "three-labels"

    def show(self, t: int) -> np.ndarray: ...
    def respond(self, t: int) -> int: ...


class ErrorRate(olsim.SupervisedProblem):
    width = 3

    def draw(self, t, source):
        return source.show(t), source.respond(t)

    def prediction(self, scores):
        return scores.argmax()

    def labels(self, predictions):
        return np.array(["a", "b", "c"])[predictions.astype(int)]


class ThreeLabels(olsim.Rules):
    """The learner scores each label and pays a hinge loss, which is not the one certified."""

    kind = "three-labels"
    roles: ClassVar = {"learner": Namer, "adversary": Source}

    def start(self, game):
        self.mistakes = olsim.Total()

    def decide(self, t, learner, adversary):
        x = adversary.show(t)
        return x, learner.predict(x)

    def reveal(self, t, learner, adversary, decision):
        x, scores = decision
        y = olsim.check_index(adversary.respond(t), 3, "respond")
        self.mistakes.add(scores.argmax() != y)
        learner.update(x, y)
        return max(0.0, 1.0 - scores[y])

    def batch(self, game):
        return ErrorRate()


class Counter(Namer):
    kind = "counter"

    def start(self, game):
        self.counts = np.zeros((3, 3))

    def predict(self, x):
        return self.counts @ x

    def update(self, x, y):
        self.counts[y] += x


class NoisyCorners(Source):
    """Corner k has the label k, except that 3 in 10 labels are drawn anew: the best risk is 0.2."""

    kind = "noisy-corners"
    behaviour = "iid"

    def start(self, game):
        self.corners, self.corner = np.eye(3), 0

    def show(self, t):
        self.corner = int(self.rng.integers(3))
        return self.corners[self.corner]

    def respond(self, t):
        return int(self.rng.integers(3)) if self.rng.random() < 0.3 else self.corner
