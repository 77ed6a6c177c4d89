import math
from collections.abc import Iterator

import numpy as np
from pydantic import PositiveFloat

import olsim
from olsim_plugins.convex.learners._needs import loss_of


class StronglyConvexGradientDescent(olsim.ConvexLearner):
    """Projected gradient descent at the rate 1 / (mu t), for mu-strongly convex losses.

    A function of the score is flat across x, so it is strongly convex only in one dimension: the
    squared loss is, with mu = 2 x^2. For that loss `mu` is by default 2 R^2, where R bounds |x|;
    otherwise it is 1. `penalty` adds (mu / 2) |w|^2 to what the learner descends, which makes any
    loss strongly convex; on the hinge loss that is Pegasos. The game still charges the plain loss.

    Guarantee, with G the longest gradient descended: at every round t,
    regret <= G^2 (1 + ln t) / (2 mu). With `penalty`, add t (mu / 2) |u|^2 for the comparator u.
    """

    kind = "ogd-strong"
    aliases = ("ogd-strongly-convex",)
    source = "Hazan, Agarwal and Kale 2007; Shalev-Shwartz, Singer and Srebro 2007"
    sparse = True

    mu: PositiveFloat | None = None
    penalty: bool = False

    def start(self, game: olsim.ConvexGame) -> None:
        squared = 2 * game.feature_norm * game.feature_norm if loss_of(game) == "squared" else 0.0
        self.curvature = self.mu or (squared if 0 < squared < math.inf else 1.0)
        self.domain, self.round = game.domain, 0
        self.w = np.zeros(game.dimension)
        self.domain.project(self.w)
        self.least_square, self.longest_square = math.inf, 0.0

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.w

    def update(self, x: np.ndarray, y: float, feedback: olsim.Feedback) -> None:
        self.round += 1
        mu, slope, square = self.curvature, feedback.slope, x @ x
        self.least_square = min(self.least_square, square)
        length_square = slope * slope * square
        if self.penalty:
            length_square += mu * (2.0 * slope * feedback.score + mu * (self.w @ self.w))
            self.w *= 1.0 - 1.0 / self.round
        self.longest_square = max(self.longest_square, length_square)
        self.w -= (slope / (mu * self.round)) * x
        self.domain.project(self.w)

    def guarantees(self, match: olsim.ConvexMatch) -> Iterator[olsim.Guarantee]:
        mu, u = self.curvature, match.comparator
        curved = match.game.dimension == 1 and loss_of(match.game) == "squared"
        if not (self.penalty or (curved and 2 * self.least_square * (1 + 1e-12) >= mu)):
            reason = f"the losses are not {mu:g}-strongly convex; penalty = true makes them so"
            yield olsim.Guarantee("ogd-strong", not_applicable=reason)
        elif u is None:
            yield olsim.Guarantee("ogd-strong", not_applicable="there is no point to compare with")
        else:
            factor, rent = self.longest_square / (2 * mu), self.penalty * mu * (u @ u) / 2
            yield olsim.Guarantee(
                "ogd-strong", regret=lambda t: factor * (1 + np.log(t)) + rent * t, against=u
            )
