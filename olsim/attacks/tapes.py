"""The adversaries of a rollout. Each plays a table of moves, a row a round.

In the rounds of its `plan` a tape makes a greedy move instead, and writes it into the table, so
the table is always the sequence that was played.
"""

import math
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from olsim.core.players import Adversary, Supply
from olsim.games.classification.roles import ClassificationAdversary
from olsim.games.convex.roles import ConvexAdversary
from olsim.games.experts.roles import ExpertsAdversary

HEAVIEST, ABOVE_AVERAGE, ALL_BUT_LIGHTEST = STYLES = range(3)


class Plan(NamedTuple):
    """Rounds `first` to `last` are greedy. With `hold`, one more is, and is repeated to the end."""

    first: int = 0
    last: int = -1
    style: int = HEAVIEST
    hold: bool = False


class Tape(Adversary):
    behaviour: ClassVar[Literal["iid", "oblivious", "adaptive"]] = "oblivious"

    def __init__(self, moves: np.ndarray, promise: Supply) -> None:
        self.moves, self.promise = moves, promise
        self.plan = np.array(Plan(), np.int64)

    def supply(self, game: Any) -> Supply:
        return self.promise

    def style(self, t: int) -> int:
        """The greedy style of round t, or -1 once its row is ready to be played as it stands."""
        if self.plan[0] <= t <= self.plan[1]:
            return self.plan[2]
        if self.plan[3] != 0 and t == self.plan[1] + 1:
            return ALL_BUT_LIGHTEST
        if self.plan[3] != 0 and t > self.plan[1] + 1:
            for i in range(self.moves.shape[1]):
                self.moves[t - 1, i] = self.moves[t - 2, i]
        return -1


def charge(row: np.ndarray, weights: np.ndarray, style: int, spared: float, charged: float) -> None:
    if style == HEAVIEST:
        row[:] = spared
        row[weights.argmax()] = charged
    elif style == ABOVE_AVERAGE:
        # With equal weights, every second expert.
        mean = weights.sum() / len(weights)
        for i in range(len(weights)):
            row[i] = charged if weights[i] > mean * (1.0 + 1e-12 * (2 * (i % 2) - 1)) else spared
    elif style == ALL_BUT_LIGHTEST:
        row[:] = charged
        row[weights.argmin()] = spared


class LossesTape(Tape, ExpertsAdversary):
    def start(self, game: Any) -> None:
        self.low, self.high = game.range

    def respond(self, t: int, weights: np.ndarray) -> np.ndarray:
        charge(self.moves[t - 1], weights, self.style(t), self.low, self.high)
        return self.moves[t - 1]


class LabelsTape(Tape, ClassificationAdversary):
    """A row is a point and its label."""

    def start(self, game: Any) -> None:
        self.greedy = False

    def show(self, t: int) -> int:
        self.greedy = self.style(t) >= 0
        return int(self.moves[t - 1, 0])

    def respond(self, t: int, p: float) -> int:
        if self.greedy:
            self.moves[t - 1, 1] = 0.0 if p >= 0.5 else 1.0
        return int(self.moves[t - 1, 1])


class RealisableTape(LabelsTape):
    """Corrects any label that no surviving hypothesis gives."""

    def start(self, game: Any) -> None:
        self.greedy, self.survivors = False, game.version_space()

    def show(self, t: int) -> int:
        self.greedy, x = self.style(t) >= 0, int(self.moves[t - 1, 0])
        if self.greedy and not self.survivors.splits(x) and self.survivors.splitting_point() >= 0:
            x = self.survivors.splitting_point()
            self.moves[t - 1, 0] = x
        return x

    def respond(self, t: int, p: float) -> int:
        x, y = int(self.moves[t - 1, 0]), int(self.moves[t - 1, 1])
        if self.greedy:
            y = 0 if p >= 0.5 else 1
        if self.survivors.count(x, y) == 0:
            y = 1 - y
        self.survivors.restrict(x, y)
        self.moves[t - 1, 1] = y
        return y


class VectorsTape(Tape, ConvexAdversary):
    """Greedy play points along the learner's point, or else charges its heavy coordinates."""

    def start(self, game: Any) -> None:
        self.norm, self.on_simplex = game.feature_norm, game.on_simplex
        self.side = self.norm / math.sqrt(game.dimension)

    def respond(self, t: int, w: np.ndarray) -> np.ndarray:
        row, style = self.moves[t - 1], self.style(t)
        length = math.sqrt(w @ w)
        if self.on_simplex and style >= 0:
            charge(row, w, style, -self.side, self.side)
        elif style >= 0 and 1e-150 < length < 1e150:
            for i in range(len(row)):
                row[i] = w[i] / length * self.norm
        return row


class RelativesTape(VectorsTape):
    """Price relatives, from a quarter of the largest up to it."""

    def respond(self, t: int, w: np.ndarray) -> np.ndarray:
        charge(self.moves[t - 1], w, self.style(t), self.side, self.side / 4)
        return self.moves[t - 1]


class RowsTape(Tape, ConvexAdversary):
    """A row is the features and then the target. Greedy play takes the costlier extreme target."""

    def start(self, game: Any) -> None:
        self.loss, self.bound, self.width = game.loss, game.target_bound, game.dimension
        self.greedy = False

    def show(self, t: int) -> np.ndarray:
        self.greedy = self.style(t) >= 0
        return self.moves[t - 1][: self.width]

    def respond(self, t: int, w: np.ndarray) -> float:
        if self.greedy:
            score = w @ self.moves[t - 1][: self.width]
            high = self.loss.value(score, self.bound) > self.loss.value(score, -self.bound)
            self.moves[t - 1, self.width] = self.bound if high else -self.bound
        return self.moves[t - 1, self.width]
