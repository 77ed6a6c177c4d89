"""The classification game on an infinite class, in exact fractions."""

from fractions import Fraction

import numpy as np

from olsim.core.classes import InfiniteClass
from olsim.core.comparator import Comparator
from olsim.core.game import Match
from olsim.core.validation import InvalidMove
from olsim.errors import InputError
from olsim.games.classification.roles import (
    ClassificationAdversary,
    ClassificationLearner,
    ClassificationMatch,
)
from olsim.games.classification.rounds import ClassificationRounds, probability
from olsim.littlestone.sketches import LONGEST_TRANSCRIPT

MOST_ROUNDS = 10_000
_LONGEST_FRACTION = 1024  # bits; longer ones are not written out


def check_rounds(rounds: int) -> None:
    if rounds > MOST_ROUNDS:
        raise InputError(
            f"'rounds' is {rounds:,}, but an infinite class is played for at most {MOST_ROUNDS:,}, "
            "as its fractions may grow in every round. Lower it.",
            key="rounds",
        )


class InfiniteRounds(ClassificationRounds[Fraction]):
    """Keeps every move. The best hypothesis is found among the labellings of the points played."""

    compiles = False

    def __init__(self, infinite: InfiniteClass, has_comparator: bool) -> None:
        super().__init__(has_comparator)
        self.infinite = infinite
        self.points: list[Fraction] = []
        self.labels: list[float] = []

    def decide(
        self, t: int, learner: ClassificationLearner, adversary: ClassificationAdversary
    ) -> tuple[Fraction, float]:
        x: object = adversary.show(t)
        if not isinstance(x, Fraction | int | float | np.integer) or not 0 <= x <= 1:
            raise InvalidMove("show", f"{x!r:.40}, but the points are the fractions from 0 to 1")
        point = Fraction(x.item() if isinstance(x, np.integer) else x)
        return point, probability(learner.predict(point))  # type: ignore[arg-type]

    def reveal(
        self,
        t: int,
        learner: ClassificationLearner,
        adversary: ClassificationAdversary,
        decision: tuple[Fraction, float],
    ) -> float:
        x, p = decision
        y = self.label(t, adversary, p)
        self.points.append(x)
        self.labels.append(y)
        self.count_update(learner.update(x, int(y)))  # type: ignore[arg-type]
        return abs(p - y)

    def best_hypothesis(self) -> Comparator:
        table = self.infinite.table_on(self.points)
        self.totals, least = np.zeros(len(table)), np.zeros(len(self.labels))
        for t, label in enumerate(self.labels):
            self.totals += table[:, t] != label
            least[t] = self.totals.min()
        return Comparator(name="best hypothesis", totals=least[self.context.recorded_rounds - 1])

    def facts(self, match: Match) -> ClassificationMatch:
        return ClassificationMatch(
            **vars(match), totals=self.totals, deterministic=self.deterministic
        )

    def decisions(self, traces: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        points = [self.points[t - 1] for t in self.context.recorded_rounds]
        columns = {"point": np.array(points, float)}
        longest = max(x.denominator.bit_length() for x in self.points)
        if len(self.points) <= LONGEST_TRANSCRIPT and longest <= _LONGEST_FRACTION:
            columns["fraction"] = np.array(list(map(str, points)), object)
        return columns | traces
