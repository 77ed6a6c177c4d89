from typing import Annotated

import numpy as np
from pydantic import Field

from olsim_plugins.convex.adversaries._points import PointsOnSphere


class LabelNoise(PointsOnSphere):
    """I.i.d. points labelled by a hyperplane, with each label flipped with probability `noise`.

    The points are uniform on the sphere of `radius`. No classifier's risk is below `noise`.
    """

    kind = "label-noise"

    noise: Annotated[float, Field(ge=0, le=0.5)] = 0.1

    def respond(self, t: int, w: np.ndarray) -> float:
        label = 1.0 if self.hidden @ self.x >= 0.0 else -1.0
        return -label if self.rng.random() < self.noise else label
