import math

import numpy as np

import olsim


class Simplex(olsim.Domain):
    """The probability vectors: no coordinate is negative, and they sum to 1."""

    kind = "simplex"
    source = "Projection: Michelot 1986"

    def start(self, game: "olsim.ConvexGame") -> None:
        self.radius = 1.0
        self.diameter = math.sqrt(2.0) if game.dimension > 1 else 0.0

    def project(self, w: np.ndarray) -> None:
        # The projection is max(w - theta, 0). Theta rises to its value as coordinates drop out.
        w -= w.max()  # or huge coordinates would round the 1 away
        theta = max((w.sum() - 1.0) / len(w), -1.0)
        before = len(w) + 1
        kept = (w > theta).sum()
        while 0 < kept < before:
            theta += (np.maximum(w - theta, 0.0).sum() - 1.0) / kept
            before = kept
            kept = (w > theta).sum()
        w[:] = np.maximum(w - theta, 0.0)

    def contains(self, w: np.ndarray) -> bool:
        return abs(w.sum() - 1.0) <= 1e-9 and w.min() >= -1e-9

    def minimise_linear(self, g: np.ndarray) -> np.ndarray:
        least = g == g.min()
        return least / least.sum()

    def constraints(self) -> dict[str, float]:
        return {"low": 0.0, "total": 1.0}
