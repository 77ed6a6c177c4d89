import math
from typing import Annotated

import numpy as np
from pydantic import Field

from olsim_plugins.convex.adversaries._moving import MovingPoints


class DriftingPoints(MovingPoints):
    """A linear function that changes a little in every round.

    The points are uniform on the sphere of `radius`. Their target is a linear function plus uniform
    noise within +-`noise`, or for a margin loss its sign. The function's weights have norm 1, and
    move by about `step` in a random direction each round.
    """

    kind = "drifting"

    step: Annotated[float, Field(ge=0, le=1)] = 0.02

    def move(self, t: int) -> None:
        dimension = len(self.hidden)
        self.hidden += self.step / math.sqrt(dimension) * self.rng.standard_normal(dimension)
        self.hidden /= np.linalg.norm(self.hidden)
