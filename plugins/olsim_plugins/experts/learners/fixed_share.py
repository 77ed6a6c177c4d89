import math
from collections.abc import Iterator

import numpy as np
from pydantic import PositiveFloat

import olsim
from olsim_plugins._sharing import Alpha, Share, SharedWeights, Switches
from olsim_plugins.experts.learners._rates import known_range


class FixedShare(olsim.ExpertsLearner):
    """Hedge that tracks a changing best expert, by sharing out some weight each round.

    After each step at the rate `eta`, every expert gives a part `alpha` of its weight in equal
    shares to "all" d experts, or with `share` = "others" to the other d - 1. The defaults are the
    best for m = `switches` switches in T rounds, with losses in a range of width L:
    alpha = m / (T - 1) and eta = sqrt(8 K / T) / L.

    Guarantee: against every sequence of experts with m switches, regret <= K / eta + eta L^2 T / 8,
    where K = ln d + m ln(n / alpha) + (T - 1 - m) ln(1 / (1 - alpha)), and n experts get a share.
    It is checked for the m of the game's comparator `best-switching`, or else for m = 0.
    """

    kind = "fixed-share"
    source = "Herbster and Warmuth 1998"

    switches: Switches = 1
    alpha: Alpha | None = None
    eta: PositiveFloat | None = None
    share: Share = "all"

    def start(self, game: olsim.ExpertsGame) -> None:
        self.mix = SharedWeights(game.experts, game.rounds, self.alpha, self.switches, self.share)
        cost = float(self.mix.cost(game.rounds, self.switches if self.mix.alpha else 0))
        self.rate = self.eta or math.sqrt(8 * cost / game.rounds) / known_range(self.kind, game)

    def predict(self) -> np.ndarray:
        return self.mix.weights

    def update(self, losses: np.ndarray) -> None:
        self.mix.step(losses, self.rate)

    def guarantees(self, match: olsim.ExpertsMatch) -> Iterator[olsim.Guarantee]:
        price = 1 / self.rate if self.rate else 0.0
        drift = self.rate * match.loss_range * match.loss_range / 8
        yield olsim.Guarantee(
            "fixed-share",
            regret=lambda t: price * self.mix.cost(t, match.switches) + drift * t,
            switches=match.switches,
        )
