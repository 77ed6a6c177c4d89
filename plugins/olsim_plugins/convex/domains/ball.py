import math

import numpy as np
from pydantic import PositiveFloat

import olsim


class Ball(olsim.Domain):
    """The points whose Euclidean norm is at most `radius`."""

    kind = "ball"
    radius: PositiveFloat = 1.0

    def start(self, game: "olsim.ConvexGame") -> None:
        self.diameter = 2.0 * self.radius

    def project(self, w: np.ndarray) -> None:
        squared_norm = w @ w
        if squared_norm > self.radius * self.radius:
            w *= self.radius / math.sqrt(squared_norm)

    def contains(self, w: np.ndarray) -> bool:
        return w @ w <= self.radius * self.radius * (1.0 + 2e-9)

    def minimise_linear(self, g: np.ndarray) -> np.ndarray:
        if not g.any():
            return np.zeros(len(g))
        direction = g / np.abs(g).max()  # so that the norm neither overflows nor underflows
        return direction * (-self.radius / np.linalg.norm(direction))

    def constraints(self) -> dict[str, float]:
        return {"radius": self.radius}
