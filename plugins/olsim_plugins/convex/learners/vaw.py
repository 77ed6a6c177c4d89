from collections.abc import Iterator

import numpy as np
from pydantic import PositiveFloat

import olsim
from olsim_plugins.convex.learners._gram import Gram
from olsim_plugins.convex.learners._needs import need_loss, need_space


class VovkAzouryWarmuth(olsim.ConvexLearner):
    """Online ridge regression that counts the present row as if its target were 0.

    It plays w = (lambda I + sum x x')^-1 sum y x, where the first sum includes the row being
    predicted. That shrinks the forecast for an unfamiliar row. A round costs d^2 operations.

    Guarantee, with R and Y the largest |x| and |y| that occurred: at every round t and for every
    point u, regret <= lambda |u|^2 + d Y^2 ln(1 + t R^2 / (lambda d)).
    """

    kind = "vaw"
    source = "Vovk 2001; Azoury and Warmuth 2001"

    lambda_: PositiveFloat = 1.0

    def start(self, game: olsim.ConvexGame) -> None:
        need_loss(self.kind, game, "squared")
        need_space(self.kind, game)
        self.matrix = Gram(self.kind, game.dimension, self.lambda_)
        self.moments, self.ridge = np.zeros(game.dimension), np.zeros(game.dimension)
        self.largest_target = 0.0

    def predict(self, x: np.ndarray) -> np.ndarray:
        # Sherman and Morrison's formula adds the row without changing the matrix.
        direction = self.matrix.solve(x)
        return self.ridge - (self.ridge @ x) / (1.0 + direction @ x) * direction

    def update(self, x: np.ndarray, y: float, feedback: olsim.Feedback) -> None:
        self.matrix.add(x)
        self.moments += y * x
        self.ridge[:] = self.matrix.solve(self.moments)
        self.largest_target = max(self.largest_target, abs(y))

    def guarantees(self, match: olsim.ConvexMatch) -> Iterator[olsim.Guarantee]:
        u, d = match.comparator, match.game.dimension
        if u is None:
            yield olsim.Guarantee("vaw", not_applicable="there is no best point to compare with")
            return
        entry, factor = self.lambda_ * (u @ u), d * self.largest_target**2
        growth = match.feature_norm**2 / (self.lambda_ * d)
        yield olsim.Guarantee(
            "vaw", regret=lambda t: entry + factor * np.log1p(t * growth), against=u
        )
