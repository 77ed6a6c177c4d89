import math
from collections.abc import Iterator

import numpy as np
from pydantic import PositiveFloat

import olsim
from olsim_plugins.convex.learners._gram import Gram
from olsim_plugins.convex.learners._needs import loss_of

_MOST_STEPS = 20_000


class OnlineNewtonStep(olsim.ConvexLearner):
    """A Newton-like step, whose regret on exp-concave losses grows as ln T.

    A starts at `epsilon` I and gains g g' for each gradient g. It steps to w - A^-1 g / gamma, and
    projects onto the domain in the norm of A. On a domain of diameter D, for a-exp-concave losses
    with gradients at most rho long, `gamma` is by default min(1 / (4 rho D), a) / 2 and `epsilon`
    1 / (gamma D)^2. It knows a for `squared`, `logistic` and `log-wealth`. For `log-wealth` it
    takes rho = 2 sqrt(d), which is right if no asset does twice as well as the portfolio in a
    round. A small epsilon makes the projection slow.

    Guarantee, with G the longest gradient that occurred, if gamma <= min(1 / (4 G D), a) / 2:
    at every round t, regret <= gamma epsilon D^2 / 2 + d ln(1 + t G^2 / (d epsilon)) / (2 gamma).
    """

    kind = "ons"
    source = "Hazan, Agarwal and Kale 2007"

    gamma: PositiveFloat | None = None
    epsilon: PositiveFloat | None = None

    def start(self, game: olsim.ConvexGame) -> None:
        rho = 2 * math.sqrt(game.dimension) if loss_of(game) == "log-wealth" else game.lipschitz
        self.caution = self.gamma or _largest_gamma(game, rho or 1.0, game.feature_norm)
        span = self.caution * (game.domain.diameter or 1.0)
        self.ridge = self.epsilon or (1 / span / span if span else 0.0)
        if not (0 < self.caution < math.inf and 0 < self.ridge < math.inf):
            raise olsim.InputError(
                f"'{self.kind}' needs 'gamma' and 'epsilon' here. Their defaults need a bounded "
                "domain, bounded data of moderate size, and the loss 'squared', 'logistic' or "
                "'log-wealth'."
            )
        self.matrix, self.stiffness = Gram(self.kind, game.dimension, self.ridge), self.ridge
        self.domain, self.on_simplex, self.exact = game.domain, game.on_simplex, True
        self.w = np.zeros(game.dimension)
        self.domain.project(self.w)

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.w

    def update(self, x: np.ndarray, y: float, feedback: olsim.Feedback) -> None:
        gradient = feedback.slope * x
        if self.on_simplex:  # The same steps, with a far better conditioned A.
            gradient -= gradient.sum() / len(gradient)
        self.matrix.add(gradient)
        self.stiffness += gradient @ gradient  # at least A's largest eigenvalue
        self.move_towards(self.w - self.matrix.solve(gradient) / self.caution)

    def move_towards(self, target: np.ndarray) -> None:
        """Set w to the projection in the norm of A, by accelerated gradient steps with restarts."""
        self.w[:] = target
        self.domain.project(self.w)
        ahead, run = self.w.copy(), 0
        tolerance = 4e-15 * math.sqrt(target @ target + self.w @ self.w)
        for _ in range(_MOST_STEPS):
            point = ahead - self.matrix.times(ahead - target) / self.stiffness
            self.domain.project(point)
            step, change = point - ahead, point - self.w
            self.w[:] = point
            if np.abs(step).max() <= tolerance:
                return
            run = run + 1 if step @ change > 0.0 else 0
            ahead[:] = point + run / (run + 3.0) * change
        self.exact = False

    def guarantees(self, match: olsim.ConvexMatch) -> Iterator[olsim.Guarantee]:
        game, longest = match.game, match.gradient_norm
        allowed = _largest_gamma(game, longest, match.feature_norm)
        if self.caution > allowed * (1 + 1e-8):
            reason = f"gamma is above min(1 / (4 G D), a) / 2, which is {allowed:.3g}"
            yield olsim.Guarantee("ons", not_applicable=reason)
        elif not self.exact:
            reason = "a projection did not converge; raise epsilon"
            yield olsim.Guarantee("ons", not_applicable=reason)
        else:
            d, gamma = game.dimension, self.caution
            entry = gamma * self.ridge * game.domain.diameter**2 / 2
            growth = longest * longest / (d * self.ridge)
            yield olsim.Guarantee(
                "ons", regret=lambda t: entry + d * np.log1p(t * growth) / 2 / gamma
            )


def _largest_gamma(game: olsim.ConvexGame, rho: float, feature_norm: float) -> float:
    """min(1 / (4 rho D), a) / 2; or 0, if the domain is unbounded or no a is known."""
    if math.isinf(game.domain.diameter):
        return 0.0
    score = game.domain.radius * feature_norm
    error = (score + game.target_bound) or 1.0
    concavities = {"log-wealth": 1.0, "logistic": math.exp(-score), "squared": 0.5 / error / error}
    concavity, spread = concavities.get(loss_of(game) or "", 0.0), rho * game.domain.diameter
    return min(0.25 / spread if spread else math.inf, concavity) / 2
