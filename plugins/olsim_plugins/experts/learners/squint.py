import math
from collections.abc import Iterator

import numpy as np
from pydantic import PositiveFloat

import olsim
from olsim_plugins.experts.learners._rates import known_range


class Squint(olsim.ExpertsLearner):
    """Learn the rate along with the expert, so that regret follows the variance.

    R_i sums the regrets r against expert i in single rounds, and V_i their squares. The expert
    weighs prior_i * sum_j eta_j exp(eta_j R_i - eta_j^2 V_i). The J = 1 + ceil(log2(T) / 2) rates
    eta_j halve from `eta`, which is by default 1 / (2 L) for losses in a range of width L. `prior`
    has a positive number for each expert, and is by default uniform.

    Guarantee, if eta |r| <= 1/2 throughout: for the best expert i,
    regret <= min_j (eta_j V_i + ln(J / prior_i) / eta_j).
    """

    kind = "squint"
    source = "Koolen and van Erven 2015"

    eta: PositiveFloat | None = None
    prior: list[PositiveFloat] | None = None

    def start(self, game: olsim.ExpertsGame) -> None:
        if self.prior is not None and len(self.prior) != game.experts:
            message = f"'prior' has {len(self.prior)} numbers, but needs one for each of the "
            raise olsim.InputError(f"{message}{game.experts} experts.", key="prior")
        logs = np.log(self.prior or np.ones(game.experts))
        self.log_prior = logs - np.logaddexp.reduce(logs)
        self.rate = self.eta or 0.5 / known_range(self.kind, game)
        # The regrets are kept multiplied by the top rate, and the rates as fractions of it.
        self.fractions = 0.5 ** np.arange(1 + math.ceil(math.log2(game.rounds) / 2))
        self.regrets, self.squares = np.zeros(game.experts), np.zeros(game.experts)
        self.weights = np.exp(self.log_prior)
        self.largest = 0.0

    def predict(self) -> np.ndarray:
        return self.weights

    def exponents(self, fraction: float) -> np.ndarray:
        return self.log_prior + fraction * (self.regrets - fraction * self.squares)

    def update(self, losses: np.ndarray) -> None:
        excess = self.rate * (losses - losses.min())
        r = self.weights @ excess - excess
        self.largest = max(self.largest, np.abs(r).max())
        self.regrets += r
        self.squares += r * r
        top = -math.inf
        for fraction in self.fractions:
            top = max(top, self.exponents(fraction).max())
        self.weights[:] = 0.0
        for fraction in self.fractions:
            self.weights += fraction * np.exp(self.exponents(fraction) - top)
        self.weights /= self.weights.sum()

    def guarantees(self, match: olsim.ExpertsMatch) -> Iterator[olsim.Guarantee]:
        if self.largest > 0.5 + 1e-12:
            yield olsim.Guarantee("squint", not_applicable="eta |r| was above 1/2 in some round")
            return
        best = int(match.totals.argmin())
        cost = math.log(len(self.fractions)) - self.log_prior[best]
        bounds = self.fractions * self.squares[best] + cost / self.fractions
        yield olsim.Guarantee("squint", regret=bounds.min() / self.rate)
