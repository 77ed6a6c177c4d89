import math
from collections.abc import Iterator

import numpy as np
from pydantic import PositiveFloat

import olsim


class AnytimeGradientDescent(olsim.ConvexLearner):
    """Projected gradient descent at the rate eta / sqrt(t), which needs no horizon.

    It starts from the domain's point nearest to 0. If the domain has diameter D and gradients are
    known to be at most rho long, `eta` is by default D / rho. Either is taken as 1 if unknown.

    Guarantee, on a bounded domain and with G the longest gradient that occurred: at every round t,
    regret <= (D^2 / (2 eta) + eta G^2) sqrt(t). At the default rate this is at most
    1.5 D rho sqrt(t).
    """

    kind = "ogd-anytime"
    source = "Zinkevich 2003"
    sparse = True

    eta: PositiveFloat | None = None

    def start(self, game: olsim.ConvexGame) -> None:
        reach, rho = (
            v if 0 < v < math.inf else 1.0 for v in (game.domain.diameter, game.lipschitz)
        )
        self.rate = self.eta or reach / rho
        self.domain, self.round = game.domain, 0
        self.w = np.zeros(game.dimension)
        self.domain.project(self.w)

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.w

    def update(self, x: np.ndarray, y: float, feedback: olsim.Feedback) -> None:
        self.round += 1
        if feedback.slope != 0.0:
            self.w -= (self.rate / math.sqrt(self.round) * feedback.slope) * x
            self.domain.project(self.w)

    def guarantees(self, match: olsim.ConvexMatch) -> Iterator[olsim.Guarantee]:
        diameter, longest = match.game.domain.diameter, match.gradient_norm
        if math.isinf(diameter):
            yield olsim.Guarantee("ogd-anytime", not_applicable="the domain is unbounded")
            return
        factor = diameter * diameter / (2 * self.rate) + self.rate * longest * longest
        yield olsim.Guarantee("ogd-anytime", regret=lambda t: factor * np.sqrt(t))
