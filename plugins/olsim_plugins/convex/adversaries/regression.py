import numpy as np
from pydantic import NonNegativeFloat

import olsim
from olsim_plugins.convex.adversaries._points import PointsOnSphere


class Regression(PointsOnSphere):
    """I.i.d. points whose target is a linear function, plus uniform noise within +-`noise`.

    The points are uniform on the sphere of `radius`, and the function's weights have norm 1.
    """

    kind = "regression"

    noise: NonNegativeFloat = 0.1

    def targets_given(self) -> tuple[str, ...]:
        return ("real",)

    def supply(self, game: olsim.ConvexGame) -> olsim.Supply:
        return olsim.Supply(feature_norm=self.radius, target_bound=self.radius + self.noise)

    def respond(self, t: int, w: np.ndarray) -> float:
        return self.hidden @ self.x + self.noise * (2.0 * self.rng.random() - 1.0)
