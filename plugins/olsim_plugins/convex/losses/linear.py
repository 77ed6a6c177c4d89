import numpy as np

import olsim


class Linear(olsim.Loss):
    """The score itself, <w, x>: the adversary's vector is the gradient, and there is no target."""

    kind = "linear"
    targets = "none"

    def value(self, score: float, y: float) -> float:
        return score

    def slope(self, score: float, y: float) -> float:
        return 1.0

    def max_slope(self, score_bound: float, target_bound: float) -> float:
        return 1.0

    def pieces(self, y: np.ndarray) -> list[tuple[float, float]]:
        return [(1.0, 0.0)]
