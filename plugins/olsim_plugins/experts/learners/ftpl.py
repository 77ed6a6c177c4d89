import math
from collections.abc import Iterator
from typing import Literal

import numpy as np
from pydantic import PositiveFloat

import olsim
from olsim_plugins.experts.learners._rates import known_range


class FollowThePerturbedLeader(olsim.ExpertsLearner):
    """Put all the weight on the leader, after giving each expert a random head start.

    The head starts are drawn afresh each round, at the scale 1 / `eta`. With d experts, T rounds
    and losses in a range of width L, `eta` is by default sqrt((1 + ln d) / T) / L. With `noise` =
    "gumbel" it picks each expert with Hedge's probability, and has Hedge's default rate.

    Guarantee, in expectation: regret <= (1 + ln d) / eta + eta L^2 T, or with Gumbel noise
    ln(d) / eta + eta L^2 T / 8. The weights reveal the draw, so it does not apply to an adversary
    that reacts to them: `greedy` forces linear regret.
    """

    kind = "ftpl"
    source = "Kalai and Vempala 2005"

    eta: PositiveFloat | None = None
    noise: Literal["exponential", "gumbel"] = "exponential"

    def start(self, game: olsim.ExpertsGame) -> None:
        self.gumbel, log_d = self.noise == "gumbel", math.log(game.experts)
        tuned = math.sqrt((2 * log_d if self.gumbel else 1 + log_d) / game.rounds)
        self.rate = self.eta or tuned / known_range(self.kind, game)
        self.totals, self.weights = np.zeros(game.experts), np.zeros(game.experts)
        self.draw()

    def draw(self) -> None:
        starts = self.rng.standard_exponential(len(self.totals))
        if self.gumbel:
            starts[:] = -np.log(starts)
        self.weights[:] = 0.0
        self.weights[(self.rate * (self.totals - self.totals.min()) - starts).argmin()] = 1.0

    def predict(self) -> np.ndarray:
        return self.weights

    def update(self, losses: np.ndarray) -> None:
        self.totals += losses
        self.draw()

    def guarantees(self, match: olsim.ExpertsMatch) -> Iterator[olsim.Guarantee]:
        if match.adaptive:
            reason = "the losses may depend on the weights, which reveal the draw"
            yield olsim.Guarantee("ftpl", not_applicable=reason)
            return
        cost = math.log(match.experts) + (0 if self.gumbel else 1)
        drift = self.rate * match.loss_range * match.loss_range / (8 if self.gumbel else 1)
        bound = (cost / self.rate if cost else 0.0) + drift * match.rounds
        yield olsim.Guarantee("ftpl", regret=bound, in_expectation=True)
