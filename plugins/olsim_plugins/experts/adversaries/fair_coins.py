import math
from collections.abc import Iterator

import numpy as np

import olsim


class FairCoins(olsim.ExpertsAdversary):
    """Pair the experts off, and toss a fair coin for which of each pair loses.

    The loser gets the top of the game's range, and the other its bottom. An odd expert out has a
    coin to itself. It has no parameters.

    Guarantee: whatever the learner does, it pays the middle of the range on average, while the
    best expert is lucky. So with a range of width L, every learner's expected regret is exactly
    L / 2 times the mean of the largest of the experts' +-1 walks. For two experts that is
    L E|S_T| / 2, the value of the game. For d experts it tends to L sqrt(T ln(d) / 2) as both grow.
    """

    kind = "fair-coins"
    behaviour = "iid"
    source = "Cover 1965; Cesa-Bianchi and Lugosi 2006, section 3.7"

    def start(self, game: olsim.ExpertsGame) -> None:
        self.low, self.high = game.range
        self.losses = np.zeros(game.experts)

    def respond(self, t: int, weights: np.ndarray) -> np.ndarray:
        for first in range(0, len(self.losses), 2):
            heads = self.rng.random() < 0.5
            self.losses[first] = self.high if heads else self.low
            if first + 1 < len(self.losses):
                self.losses[first + 1] = self.low if heads else self.high
        return self.losses

    def guarantees(self, match: olsim.ExpertsMatch) -> Iterator[olsim.Guarantee]:
        forced = match.loss_range * _mean_largest_walk(match.rounds, match.experts) / 2
        yield olsim.Guarantee("fair-coins", regret=forced, in_expectation=True)


def _mean_largest_walk(steps: int, experts: int) -> float:
    if experts == 1:
        return 0.0
    # The values of |S|, as far as their chances are above rounding.
    ends = np.arange(steps % 2, min(steps, 12 * math.isqrt(steps) + 12) + 1, 2.0)
    chances = np.cumprod(np.append(1.0, (steps - ends[:-1]) / (steps + ends[:-1] + 2)))
    chances[ends > 0] *= 2
    within = chances.cumsum()
    within /= within[-1]
    at_most = within ** (experts // 2) * ((1 + within) / 2) ** (experts % 2)
    return float(ends @ np.diff(at_most, prepend=0.0))
