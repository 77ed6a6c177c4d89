import math
from collections.abc import Iterator
from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat

import olsim
from olsim_plugins._exponential import Mixer


class FlipFlop(olsim.ExpertsLearner):
    """Follow the leader while that works, and play AdaHedge when it does not.

    Both regimes use the same totals, and each sums the mixability gaps of its own rounds: F for
    following, A for hedging, whose rate is ln(d) / A. It stops following when
    F > (`phi` / `alpha`) A, and starts again when A > `alpha` F. It needs no horizon and no range.

    Guarantee, `flipflop-gap`: regret <= F + A + the sum, over the stretches of hedging, of A at
    the stretch's end. This is AdaHedge's bound on the mix loss, applied to each stretch. The
    paper's bounds, in terms of the regrets of `ftl` and `adahedge`, are not checked.
    """

    kind = "flipflop"
    source = "de Rooij, van Erven, Grünwald and Koolen 2014"

    phi: Annotated[float, Field(gt=1.0)] = 2.37
    alpha: PositiveFloat = 1.243

    def start(self, game: olsim.ExpertsGame) -> None:
        self.mixer = Mixer(game.experts)
        self.log_experts = math.log(max(game.experts, 2))
        self.following = True
        self.follow_gaps = self.hedge_gaps = self.stretch_ends = 0.0

    def predict(self) -> np.ndarray:
        return self.mixer.weights

    def update(self, losses: np.ndarray) -> None:
        gap = self.mixer.charge(losses)
        if self.following:
            self.follow_gaps += gap
            self.following = self.follow_gaps <= self.phi / self.alpha * self.hedge_gaps
        else:
            self.hedge_gaps += gap
            if self.hedge_gaps > self.alpha * self.follow_gaps:
                self.following = True
                self.stretch_ends += self.hedge_gaps
        self.mixer.set_temperature(0.0 if self.following else self.hedge_gaps / self.log_experts)

    def guarantees(self, match: olsim.ExpertsMatch) -> Iterator[olsim.Guarantee]:
        ends = self.stretch_ends + (0.0 if self.following else self.hedge_gaps)
        bound = self.follow_gaps + self.hedge_gaps + ends
        yield olsim.Guarantee("flipflop-gap", regret=bound, every_round=True)
