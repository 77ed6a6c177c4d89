import numpy as np

import olsim


class Space(olsim.Domain):
    """All of space: every point is allowed, and nothing is projected."""

    kind = "space"

    def project(self, w: np.ndarray) -> None:
        pass

    def contains(self, w: np.ndarray) -> bool:
        return True

    def minimise_linear(self, g: np.ndarray) -> np.ndarray:
        return np.where(g == 0.0, 0.0, np.copysign(np.inf, -g))

    def constraints(self) -> dict[str, float]:
        return {}
