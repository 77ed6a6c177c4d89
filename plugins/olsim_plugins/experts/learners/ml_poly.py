import math
from collections.abc import Iterator

import numpy as np
from pydantic import PositiveFloat

import olsim


class MLPoly(olsim.ExpertsLearner):
    """Weigh each expert by the regret against it, at a rate of its own. opera's MLpol.

    R_i sums the regrets r against expert i in single rounds, and V_i their squares. The expert
    weighs max(R_i, 0) / (B + V_i); if no R_i is positive, the weights are uniform. `B` is by
    default the largest r^2 so far, so that losses of any size need no tuning.

    Guarantee, `ml-poly-potential`: for the best expert i, regret <= sqrt((B + V_i) P), where P
    sums r^2 / (B + V) over all experts and rounds, with B and V as they stood before the round.
    The weights make <p, r> = 0, so sum_i max(R_i, 0)^2 / (B + V_i) rises by no more than P does.
    P grows with the number of experts, not with its logarithm. The paper's closed form for a
    preset B is not checked.
    """

    kind = "ml-poly"
    aliases = ("mlpol",)
    source = "Gaillard, Stoltz and van Erven 2014; the R package opera"

    B: PositiveFloat | None = None

    def start(self, game: olsim.ExpertsGame) -> None:
        # R and V are kept in the unit sqrt(B), so that their squares fit a float.
        self.unit, self.adapts = math.sqrt(self.B or 0.0), self.B is None
        self.regrets, self.squares = np.zeros(game.experts), np.zeros(game.experts)
        self.weights = np.full(game.experts, 1.0 / game.experts)
        self.potential = 0.0

    def predict(self) -> np.ndarray:
        return self.weights

    def update(self, losses: np.ndarray) -> None:
        excess = losses - losses.min()
        r = self.weights @ excess - excess
        unit = max(self.unit, float(np.abs(r).max())) if self.adapts else self.unit
        if unit == 0.0:
            return
        r /= unit
        shrink = self.unit / unit
        rise = float((r * r / (1.0 + self.squares)).sum())
        self.potential += rise / shrink / shrink if shrink > 0.0 else rise
        self.unit = unit
        self.regrets[:] = shrink * self.regrets + r
        self.squares[:] = shrink * shrink * self.squares + r * r
        self.weights[:] = np.maximum(self.regrets, 0.0) / (1.0 + self.squares)
        if self.weights.max() == 0.0:
            self.weights[:] = 1.0
        self.weights /= self.weights.sum()

    def guarantees(self, match: olsim.ExpertsMatch) -> Iterator[olsim.Guarantee]:
        variance = 1.0 + float(self.squares[match.totals.argmin()])
        bound = self.unit * math.sqrt(variance * self.potential)
        yield olsim.Guarantee("ml-poly-potential", regret=bound)
