import math
from collections.abc import Iterator
from typing import Annotated

import numpy as np
from pydantic import Field

import olsim
from olsim_plugins._exponential import exponential_weights

Scale = Annotated[float, Field(ge=1e-20, le=1e20)]


class PrivateHedge(olsim.ExpertsLearner):
    """Hedge on noisy totals, so that all its weights together hide any one round's losses.

    The totals are kept in a binary tree of k = floor(log2 T) + 1 levels. Each node has Gaussian
    noise, and each total is padded to k noise terms. That is `rho`-zCDP, in simulation: seeded
    floating-point noise provides no real privacy. With d experts and losses in a range of width L,
    `eta` is by default sqrt(8 ln(d) / T) / L.

    Guarantee, in expectation, for losses fixed in advance:
    regret <= ln(d) / eta + eta L^2 T / 8 + L k sqrt(d ln(d) / rho).
    """

    kind = "dp-hedge"
    source = "after Agarwal and Singh 2017"

    rho: Scale = 1.0
    eta: Scale | None = None

    def start(self, game: olsim.ExpertsGame) -> None:
        if not 0 < game.loss_range < math.inf:
            raise olsim.InputError(
                f"'{self.kind}' sizes its noise by the range of the losses, unknown here."
            )
        self.range, experts = game.range, game.experts
        tuned = math.sqrt(8 * math.log(max(experts, 2)) / game.rounds) / game.loss_range
        self.rate = self.eta or tuned
        self.std = game.loss_range * olsim.bounds.dp_hedge_std(experts, game.rounds, self.rho)
        self.totals, self.noisy, self.seen = np.zeros(experts), np.zeros(experts), 0
        # The noise of the latest node at each level. Their true sums add up to `totals`.
        self.nodes = np.zeros((game.rounds.bit_length(), experts))
        self.release()

    def release(self) -> None:
        """The first `seen` rounds are covered by one node for each 1 among its binary digits."""
        self.noisy[:] = self.totals
        unused = 0
        for level in range(len(self.nodes)):
            if (self.seen >> level) & 1 == 0:
                unused += 1
                continue
            if unused == level:  # The lowest digit's node has just been completed.
                self.nodes[level][:] = self.std * self.rng.standard_normal(len(self.totals))
            self.noisy += self.nodes[level]
        self.noisy += self.std * math.sqrt(unused) * self.rng.standard_normal(len(self.totals))

    def predict(self) -> np.ndarray:
        return exponential_weights(self.noisy, self.rate)

    def update(self, losses: np.ndarray) -> None:
        self.totals += losses
        self.seen += 1
        self.release()

    def guarantees(self, match: olsim.ExpertsMatch) -> Iterator[olsim.Guarantee]:
        # A reduction reports the range that occurred, and its gradients depend on the weights.
        if match.adaptive or match.game.range != self.range:
            reason = "the losses may depend on the weights, which reveal the noise"
            yield olsim.Guarantee("dp-hedge", not_applicable=reason)
            return
        width, rounds = match.loss_range, match.game.rounds
        bound = olsim.bounds.dp_hedge_regret(match.experts, rounds, self.rate * width, self.rho)
        yield olsim.Guarantee("dp-hedge", regret=width * bound, in_expectation=True)
