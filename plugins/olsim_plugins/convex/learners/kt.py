import math
from collections.abc import Iterator

import numpy as np
from pydantic import PositiveFloat

import olsim
from olsim_plugins.convex.learners._needs import need_space

_MOST_WEALTH = 1e100


class KrichevskyTrofimov(olsim.ConvexLearner):
    """Coin betting: bet a part of the wealth against the mean gradient. It has no rate to tune.

    Gradients are divided by `lipschitz`, a bound rho on their length, which is by default the
    game's. With G their sum, round t plays -(G / t) * wealth. The wealth starts at `wealth`, e,
    and each round takes <g, w> / rho from it. It can double each round, so it is capped at 1e100.

    Guarantee, if no gradient is longer than rho: at every round t and for every point u,
    regret <= rho (|u| sqrt(t ln(1 + 24 t^2 |u|^2 / e^2)) + e). Where there is no best point, it
    is checked at u = 0.
    """

    kind = "kt"
    source = "Orabona and Pál 2016"
    sparse = True

    wealth: PositiveFloat = 1.0
    lipschitz: PositiveFloat | None = None

    def start(self, game: olsim.ConvexGame) -> None:
        need_space(self.kind, game)
        self.rho = self.lipschitz or game.lipschitz or 1.0
        if not math.isfinite(self.rho):
            raise olsim.InputError(
                f"'{self.kind}' needs 'lipschitz' here, as the gradients have no known bound. "
                "The losses 'absolute', 'pinball', 'hinge' and 'logistic' on a file have one."
            )
        self.gradients = np.zeros(game.dimension)
        self.money, self.round, self.capped = self.wealth, 1, False

    def predict(self, x: np.ndarray) -> np.ndarray:
        return (self.money / self.round) * (0.0 - self.gradients)

    def update(self, x: np.ndarray, y: float, feedback: olsim.Feedback) -> None:
        slope = feedback.slope / self.rho
        self.gradients += slope * x
        self.money -= slope * feedback.score
        self.round += 1
        if self.money > _MOST_WEALTH:
            self.money, self.capped = _MOST_WEALTH, True

    def guarantees(self, match: olsim.ConvexMatch) -> Iterator[olsim.Guarantee]:
        u = np.zeros(len(self.gradients)) if match.comparator is None else match.comparator
        size = math.hypot(*u[u != 0])
        if match.gradient_norm > self.rho * (1 + 1e-9):
            yield olsim.Guarantee("kt", not_applicable=f"a gradient is longer than {self.rho:g}")
        elif self.capped and size:
            yield olsim.Guarantee("kt", not_applicable="the wealth reached its cap of 1e100")
        else:
            yield olsim.Guarantee("kt", regret=lambda t: self.bound(t, size), against=u)

    def bound(self, t: np.ndarray, size: float) -> np.ndarray:
        log_term = 2 * np.log(np.hypot(1.0, math.sqrt(24) * t * size / self.wealth))
        return self.rho * (size * np.sqrt(t * log_term) + self.wealth)
