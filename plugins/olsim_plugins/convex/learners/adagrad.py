import math
from collections.abc import Iterator

import numpy as np
from pydantic import PositiveFloat

import olsim


class AdaGrad(olsim.ConvexLearner):
    """Projected gradient descent at the rate eta / sqrt(S), where S sums the squared gradients.

    It needs no horizon and no bound on the gradients. On a domain of diameter D, `eta` is by
    default D / sqrt(2); on all of space, 1. With `per_coordinate`, the default on a box, each
    coordinate has its own S, and the box's side as its D; a round then costs every coordinate,
    even on sparse rows.

    Guarantee, on a bounded domain: regret <= (D^2 / (2 eta) + eta) sqrt(S), which at the default
    rate is D sqrt(2 S). Per coordinate it is the sum of these bounds, and needs a box.
    """

    kind = "adagrad"
    source = "Duchi, Hazan and Singer 2011; Orabona 2019, chapter 4"
    sparse = True

    eta: PositiveFloat | None = None
    per_coordinate: bool | None = None

    def start(self, game: olsim.ConvexGame) -> None:
        limits = game.domain.constraints() or {}
        self.on_box = limits.keys() == {"low", "high"}
        self.apart = self.on_box if self.per_coordinate is None else self.per_coordinate
        self.sides = np.full(game.dimension if self.apart else 1, game.domain.diameter)
        if self.apart and self.on_box:
            self.sides[:] = limits["high"] - limits["low"]
        usable = np.isfinite(self.sides) & (self.sides > 0)
        self.rates = np.where(usable, self.sides / math.sqrt(2), 1.0)
        if self.eta:
            self.rates[:] = self.eta
        self.sums = np.zeros(len(self.sides))
        self.domain, self.w = game.domain, np.zeros(game.dimension)
        self.domain.project(self.w)

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.w

    def update(self, x: np.ndarray, y: float, feedback: olsim.Feedback) -> None:
        slope = feedback.slope
        if slope == 0.0:
            return
        if self.apart:
            gradient = np.zeros(len(self.w))
            gradient += slope * x
            self.sums += gradient * gradient
            # Where the sum is still 0, so is the gradient.
            self.w -= self.rates * (gradient / np.maximum(np.sqrt(self.sums), 1e-161))
        else:
            self.sums[0] += slope * slope * (x @ x)
            if self.sums[0] > 0.0:
                self.w -= (self.rates[0] * slope / math.sqrt(self.sums[0])) * x
        self.domain.project(self.w)

    def guarantees(self, match: olsim.ConvexMatch) -> Iterator[olsim.Guarantee]:
        if np.isinf(self.sides).any():
            yield olsim.Guarantee("adagrad", not_applicable="the domain is unbounded")
        elif self.apart and not self.on_box:
            yield olsim.Guarantee("adagrad", not_applicable="rates per coordinate need a box")
        else:
            bound = (self.sides**2 / (2 * self.rates) + self.rates) @ np.sqrt(self.sums)
            yield olsim.Guarantee("adagrad", regret=bound, every_round=True)
