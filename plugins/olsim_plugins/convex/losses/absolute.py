import numpy as np

import olsim


class Absolute(olsim.Loss):
    """|<w, x> - y|. Where the score equals the target, its slope is taken as 0."""

    kind = "absolute"
    targets = "real"

    def value(self, score: float, y: float) -> float:
        return abs(score - y)

    def slope(self, score: float, y: float) -> float:
        if score == y:
            return 0.0
        return 1.0 if score > y else -1.0

    def max_slope(self, score_bound: float, target_bound: float) -> float:
        return 1.0

    def pieces(self, y: np.ndarray) -> list[tuple[float, np.ndarray]]:
        return [(-1.0, y), (1.0, -y)]
