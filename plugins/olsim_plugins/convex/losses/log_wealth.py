import math

import numpy as np

import olsim


class LogWealth(olsim.Loss):
    """-ln <w, x>, for a portfolio w and price relatives x: each price over the one before.

    The final wealth is exp(-total loss). A round that loses everything has an infinite loss.
    """

    kind = "log-wealth"
    targets = "none"
    takes_relatives = True
    source = "Cover 1991"

    def value(self, score: float, y: float) -> float:
        return math.inf if score <= 0.0 else -math.log(score)

    def slope(self, score: float, y: float) -> float:
        return -math.inf if score <= 0.0 else -1.0 / score

    def measures(
        self, total: float, rounds: int, scores: np.ndarray | None, y: np.ndarray | None
    ) -> dict[str, float]:
        with np.errstate(over="ignore"):
            return {"wealth": float(np.exp(-total))}

    def curve(self, scores: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        with np.errstate(divide="ignore"):
            growth = np.where(scores <= 0.0, 0.0, scores)
            return -np.log(growth), -1.0 / growth, 1.0 / growth**2
