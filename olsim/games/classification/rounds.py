"""A match of the classification game."""

import dataclasses
from collections.abc import Mapping
from typing import TypeVar

import numpy as np

from olsim.core.boundary import index, number
from olsim.core.comparator import NO_COMPARATOR, Comparator, LossRange
from olsim.core.game import Match
from olsim.core.rules import Rules, Sums
from olsim.core.totals import Total, Trace
from olsim.core.validation import InvalidMove, shown
from olsim.games.classification.roles import (
    ClassificationAdversary,
    ClassificationGame,
    ClassificationLearner,
    ClassificationMatch,
)
from olsim.littlestone.sketches import survivors_by_round

PointT = TypeVar("PointT")


class ClassificationRounds(
    Rules[ClassificationGame, ClassificationLearner, ClassificationAdversary, tuple[PointT, float]]
):
    """The learner pays |p - y|, and errs if a prediction drawn with probability p is wrong."""

    def __init__(self, has_comparator: bool) -> None:
        self.has_comparator = has_comparator

    def start(self, game: ClassificationGame) -> None:
        self.deterministic, self.mistakes = True, Total()
        self.prediction, self.guess, self.outcome = Trace(), Trace(), Trace()

    def label(self, t: int, adversary: ClassificationAdversary, p: float) -> float:
        """Ask for the label, and count the mistake."""
        y = number(adversary.respond(t, p), "respond")
        if y != 0.0 and y != 1.0:
            raise InvalidMove("respond", f"the label {shown(y)}, but labels are 0 and 1")
        guess = 1.0 if p >= 0.5 else 0.0
        if 0.0 < p < 1.0:
            self.deterministic = False
            guess = 1.0 if self.rng.random() < p else 0.0
        self.mistakes.add(guess != y)
        if self.recording:
            self.prediction.record(p)
            self.guess.record(guess)
            self.outcome.record(y)
        return y

    def best_hypothesis(self) -> Comparator:
        raise NotImplementedError

    def comparator(self) -> Comparator:
        best = self.best_hypothesis()
        return best if self.has_comparator else dataclasses.replace(NO_COMPARATOR, fixed=best)

    def loss_range(self) -> LossRange:
        return LossRange(0.0, 1.0)

    def extra_results(self, match: Match) -> Mapping[str, object]:
        return {"error_rate": (match.mistakes or 0) / match.rounds}


def probability(value: object) -> float:
    """What `predict` returned, which must be a probability but for rounding."""
    p = number(value, "predict")
    if not -1e-12 <= p <= 1.0 + 1e-12:
        raise InvalidMove("predict", f"{shown(p)}, which is not a probability")
    return p


class FiniteRounds(ClassificationRounds[int]):
    """On a finite class. `columns` has the hypotheses' labels of each point."""

    def __init__(self, columns: np.ndarray, has_comparator: bool) -> None:
        super().__init__(has_comparator)
        self.columns = columns

    def start(self, game: ClassificationGame) -> None:
        self.point, self.totals = Trace(dtype=np.int64), Total(game.hypotheses)
        super().start(game)
        # Since the last flush: the labels 1, and at each point the labels 0 less the labels 1.
        self.ones, self.surplus = 0.0, np.zeros(game.points)

    def decide(
        self, t: int, learner: ClassificationLearner, adversary: ClassificationAdversary
    ) -> tuple[int, float]:
        x = index(adversary.show(t), "show")
        if not 0 <= x < len(self.surplus):
            raise InvalidMove("show", f"{x}, but the points are 0 to {len(self.surplus) - 1}")
        return x, probability(learner.predict(x))

    def reveal(
        self,
        t: int,
        learner: ClassificationLearner,
        adversary: ClassificationAdversary,
        decision: tuple[int, float],
    ) -> float:
        x, p = decision
        y = self.label(t, adversary, p)
        self.ones += y
        self.surplus[x] += 1.0 - 2.0 * y
        if self.recording:
            self.point.record(x)
        self.count_update(learner.update(x, int(y)))
        return abs(p - y)

    def flush(self, row: int) -> None:
        recent = self.totals._recent
        recent += self.ones
        self.ones = 0.0
        for x in range(len(self.surplus)):
            if self.surplus[x] != 0.0:
                recent += self.surplus[x] * self.columns[x]
                self.surplus[x] = 0.0

    def best_hypothesis(self) -> Comparator:
        return self.totals.best("best hypothesis")

    def running_totals(self) -> Sums:
        return {"totals": self.totals._vector.copy()}

    def facts(self, match: Match) -> ClassificationMatch:
        totals = self.totals._vector.copy()
        return ClassificationMatch(**vars(match), totals=totals, deterministic=self.deterministic)

    def decisions(self, traces: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        game = self.context.game
        if len(traces["point"]) < game.rounds:
            return traces
        played = traces["point"], traces["outcome"]
        return traces | survivors_by_round(game.table, game.version_space, *played)
