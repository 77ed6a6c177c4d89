from typing import Annotated

import numpy as np
from pydantic import Field

import olsim


class Pinball(olsim.Loss):
    """The loss of a quantile forecast.

    Each unit by which <w, x> falls short of y costs `quantile`, and each unit over it costs
    1 - `quantile`. Where the score equals the target, its slope is taken as 0.
    """

    kind = "pinball"
    targets = "real"
    source = "Koenker and Bassett 1978"
    quantile: Annotated[float, Field(gt=0.0, lt=1.0)] = 0.5

    def value(self, score: float, y: float) -> float:
        return max(self.quantile * (y - score), (1.0 - self.quantile) * (score - y))

    def slope(self, score: float, y: float) -> float:
        if score == y:
            return 0.0
        return 1.0 - self.quantile if score > y else -self.quantile

    def max_slope(self, score_bound: float, target_bound: float) -> float:
        return max(self.quantile, 1.0 - self.quantile)

    def measures(
        self, total: float, rounds: int, scores: np.ndarray | None, y: np.ndarray | None
    ) -> dict[str, float]:
        """`coverage`, the share of outcomes at or under the forecast, aims at `quantile`."""
        found = {"pinball": total / rounds, **super().measures(total, rounds, scores, y)}
        if scores is not None and y is not None:
            found["coverage"] = float(np.mean(y <= scores))
        return found

    def pieces(self, y: np.ndarray) -> list[tuple[float, np.ndarray]]:
        return [(slope, -slope * y) for slope in (-self.quantile, 1.0 - self.quantile)]
