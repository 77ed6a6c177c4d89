import math
from collections.abc import Iterator

import numpy as np
from pydantic import PositiveFloat

import olsim
from olsim_plugins.convex.learners._needs import need_labels, need_space


class PassiveAggressive(olsim.ConvexLearner):
    """Make the least change to the weights that gives the row a margin of 1.

    It starts at 0 and adds tau y x, with tau = max(0, 1 - y <w, x>) / |x|^2. `C` caps tau, which
    gives PA-I, the variant for noisy labels. A row of zeros changes nothing.

    Guarantee, `passive-aggressive`, with R the largest norm of a row. With `C`, for any u with
    total hinge loss F: mistakes <= max(R^2, 1 / C) (|u|^2 + 2 C F). Without, if a unit vector
    separates the rows with margin gamma: mistakes <= (R / gamma)^2. Proof: a step lowers
    |w - u|^2 by at least tau times (w's hinge loss less twice u's), and on a mistake w's hinge
    loss is at least 1 and tau at least min(C, 1 / R^2).
    """

    kind = "passive-aggressive"
    source = "Crammer, Dekel, Keshet, Shalev-Shwartz and Singer 2006"
    sparse = True

    C: PositiveFloat | None = None

    def start(self, game: olsim.ConvexGame) -> None:
        need_labels(self.kind, game)
        need_space(self.kind, game)
        self.cap = self.C or math.inf
        self.w = np.zeros(game.dimension)

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.w

    def update(self, x: np.ndarray, y: float, feedback: olsim.Feedback) -> bool:
        hinge = 1.0 - y * feedback.score
        if hinge <= 0.0:
            return False
        square = x @ x
        if square == 0.0:
            return False
        self.w += (y * min(hinge / square, self.cap)) * x
        return True

    def guarantees(self, match: olsim.ConvexMatch) -> Iterator[olsim.Guarantee]:
        u, radius, name = match.comparator, match.feature_norm, "passive-aggressive"
        if u is None or match.targets is None:
            yield olsim.Guarantee(name, not_applicable="it needs the rows and a comparator")
        elif self.C is not None:
            hinge = np.maximum(1 - match.targets * (match.features @ u), 0).sum()
            bound = max(radius**2, 1 / self.C) * (u @ u + 2 * self.C * hinge)
            yield olsim.Guarantee(name, mistakes=bound, every_round=True)
        elif match.margin is None:
            reason = "no separator through the origin was found, and there is no C"
            yield olsim.Guarantee(name, not_applicable=reason)
        else:
            yield olsim.Guarantee(name, mistakes=(radius / match.margin) ** 2, every_round=True)
