from collections.abc import Iterator

import numpy as np
from pydantic import PositiveFloat

import olsim


class Basis(olsim.ConvexAdversary):
    """Show each axis in turn, at length `radius`, and contradict the learner.

    After the m = `dimension` axes it repeats them with the same labels. Whatever those are, a unit
    vector separates them with the margin gamma = radius / sqrt(m).

    Guarantee: every learner errs in each of the first m = (radius / gamma)^2 rounds. So the bound
    of `perceptron`, which is given the label -1 throughout, cannot be improved.
    """

    kind = "basis"
    aliases = ("perceptron-tight",)
    source = "Shalev-Shwartz and Ben-David 2014, section 21.4"

    radius: PositiveFloat = 1.0

    def targets_given(self) -> tuple[str, ...]:
        return ("binary",)

    def supply(self, game: olsim.ConvexGame) -> olsim.Supply:
        return olsim.Supply(feature_norm=self.radius, target_bound=1.0)

    def start(self, game: olsim.ConvexGame) -> None:
        self.x, self.labels = np.zeros(game.dimension), np.zeros(game.dimension)
        self.axis = 0

    def show(self, t: int) -> np.ndarray:
        self.x[self.axis] = 0.0
        self.axis = (t - 1) % len(self.x)
        self.x[self.axis] = self.radius
        return self.x

    def respond(self, t: int, w: np.ndarray) -> float:
        if t <= len(self.x):
            self.labels[self.axis] = -1.0 if w[self.axis] * self.radius >= 0.0 else 1.0
        return self.labels[self.axis]

    def guarantees(self, match: olsim.ConvexMatch) -> Iterator[olsim.Guarantee]:
        axes = match.game.dimension
        yield olsim.Guarantee("perceptron-tight", mistakes=lambda t: np.minimum(t, axes))
