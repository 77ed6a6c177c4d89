"""The classification game on an infinite class, in exact fractions."""

from fractions import Fraction
from typing import Any

import numpy as np

from olsim.core.boundary import number
from olsim.core.classes import InfiniteClass
from olsim.core.matches import ClassificationMatch
from olsim.errors import InputError
from olsim.games.comparison import NO_COMPARATOR, Comparison
from olsim.games.fouls import InvalidMove, shown
from olsim.games.ranges import UNIT_RANGE
from olsim.games.referee import Benchmark, Referee, Settlement, Sitting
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


class InfiniteReferee(Referee):
    """Keeps every move. The best hypothesis is found among the labellings of the points played."""

    counts_mistakes = True
    compiles = False

    def __init__(self, sitting: Sitting, infinite: InfiniteClass, comparison: Comparison) -> None:
        super().__init__(sitting, 1)
        self.infinite, self.comparison, self.coins = infinite, comparison, sitting.coins()
        self.points: list[Fraction] = []
        self.moves: list[tuple[float, float, float]] = []

    def play_round(self, t: int, noted: bool) -> None:
        x = self.adversary.show(t)
        if not isinstance(x, Fraction | int | float | np.integer) or not 0 <= x <= 1:
            raise InvalidMove("show", f"{x!r:.40}, but the points are the fractions from 0 to 1")
        x = Fraction(x.item() if isinstance(x, np.integer) else x)
        p = number(self.learner.predict(x), "predict")
        if not -1e-12 <= p <= 1.0 + 1e-12:
            raise InvalidMove("predict", f"{shown(p)}, which is not a probability")
        y = number(self.adversary.respond(t, p), "respond")
        if y not in (0.0, 1.0):
            raise InvalidMove("respond", f"the label {shown(y)}, but labels are 0 and 1")
        guess = float(self.coins.random() < p if 0.0 < p < 1.0 else p >= 0.5)
        self.mistakes += guess != y
        self.recent_loss += abs(p - y)
        self.points.append(x)
        self.moves.append((p, guess, y))
        self.count_update(self.learner.update(x, int(y)))

    def settle(self) -> Settlement:
        predictions, guesses, labels = np.array(self.moves).T
        table = self.infinite.table_on(self.points)
        totals, least = np.zeros(len(table)), np.zeros(len(labels))
        for t, label in enumerate(labels):
            totals += table[:, t] != label
            least[t] = totals.min()
        rows = self.marks - 1
        fixed = Benchmark(name="best hypothesis", totals=least[rows])
        facts = ClassificationMatch(
            game=self.sitting.game,
            comparator_loss=fixed.loss,
            adaptive=self.adaptive,
            deterministic=not ((predictions > 0) & (predictions < 1)).any(),
            totals=totals,
            **self.tallies(),
        )
        decisions: dict[str, Any] = {"point": np.array(self.points, float)}
        longest = max(x.denominator.bit_length() for x in self.points)
        if len(labels) <= LONGEST_TRANSCRIPT and longest <= _LONGEST_FRACTION:
            decisions["fraction"] = np.array(list(map(str, self.points)), object)
        decisions |= {"prediction": predictions, "guess": guesses, "outcome": labels}
        return Settlement(
            facts=facts,
            comparator=NO_COMPARATOR if self.comparison.kind == "none" else fixed,
            fixed=fixed,
            totals_of=lambda named: None,
            curves=self.curves(),
            loss_range=UNIT_RANGE,
            decisions={k: v[rows] for k, v in decisions.items()} if self.keeps_decisions else {},
            measures={"error_rate": self.mistakes / self.round},
        )
