import math

import numpy as np

import olsim


class Logistic(olsim.Loss):
    """ln(1 + exp(-y <w, x>)), for labels -1 and +1.

    It never reaches 0, so on all of space separable data has no best point.
    """

    kind = "logistic"
    targets = "binary"

    # Both methods take the same exponential, which cannot overflow and does not wait for y.
    def value(self, score: float, y: float) -> float:
        margin = y * score
        return max(-margin, 0.0) + math.log1p(math.exp(-abs(score)))

    def slope(self, score: float, y: float) -> float:
        margin = y * score
        odds = math.exp(-abs(score))
        return -y * (odds if margin > 0.0 else 1.0) / (1.0 + odds)

    def max_slope(self, score_bound: float, target_bound: float) -> float:
        return 1.0 / (1.0 + math.exp(-score_bound))

    def curve(self, scores: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        margins = y * scores
        odds = np.exp(-np.abs(margins))
        values = np.maximum(-margins, 0.0) + np.log1p(odds)
        slopes = -y * np.where(margins > 0.0, odds, 1.0) / (1.0 + odds)
        return values, slopes, odds / (1.0 + odds) ** 2
