import numpy as np

import olsim


class Hinge(olsim.Loss):
    """max(0, 1 - y <w, x>), for labels -1 and +1.

    It is at least 1 on every mistake. At a margin of exactly 1 its slope is taken as 0.
    """

    kind = "hinge"
    targets = "binary"

    def value(self, score: float, y: float) -> float:
        return max(1.0 - y * score, 0.0)

    def slope(self, score: float, y: float) -> float:
        return -y if y * score < 1.0 else 0.0

    def max_slope(self, score_bound: float, target_bound: float) -> float:
        return 1.0

    def pieces(self, y: np.ndarray) -> list[tuple[np.ndarray | float, float]]:
        return [(-y, 1.0), (0.0, 0.0)]
