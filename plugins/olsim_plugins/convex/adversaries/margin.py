import math

import numpy as np
from pydantic import PositiveFloat

import olsim
from olsim_plugins.convex.adversaries._points import PointsOnSphere


class Margin(PointsOnSphere):
    """I.i.d. points that a hyperplane through the origin separates with a `margin`.

    Each is drawn uniformly from the sphere of `radius`; one that falls within the margin is moved
    along the sphere to the margin's edge. The Perceptron makes at most (radius / margin)^2 updates.
    """

    kind = "margin"

    margin: PositiveFloat = 0.1

    def start(self, game: olsim.ConvexGame) -> None:
        if self.margin > self.radius:
            raise olsim.InputError("'margin' should be at most 'radius'.", key="margin")
        super().start(game)

    def show(self, t: int) -> np.ndarray:
        x = super().show(t)
        score = self.hidden @ x
        if abs(score) < self.margin and len(x) > 1:
            x -= score * self.hidden
            x *= math.sqrt(self.radius**2 - self.margin**2) / np.linalg.norm(x)
            x += math.copysign(self.margin, score) * self.hidden
        return x

    def respond(self, t: int, w: np.ndarray) -> float:
        return 1.0 if self.hidden @ self.x >= 0.0 else -1.0
