import math

import numpy as np

import olsim


class Squared(olsim.Loss):
    """(<w, x> - y)^2, with no factor 1/2."""

    kind = "squared"
    targets = "real"

    def value(self, score: float, y: float) -> float:
        return (score - y) * (score - y)

    def slope(self, score: float, y: float) -> float:
        return 2.0 * (score - y)

    def max_slope(self, score_bound: float, target_bound: float) -> float:
        return 2.0 * (score_bound + target_bound)

    def measures(
        self, total: float, rounds: int, scores: np.ndarray | None, y: np.ndarray | None
    ) -> dict[str, float]:
        return {
            "rmse": math.sqrt(max(total, 0.0) / rounds),
            **super().measures(total, rounds, scores, y),
        }

    def curve(self, scores: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        errors = scores - y
        return errors * errors, 2.0 * errors, np.full(len(errors), 2.0)
