from typing import Annotated

import numpy as np
from pydantic import Field

from olsim_plugins.experts.adversaries._moving import MovingCoins


class DriftingLosses(MovingCoins):
    """A source that changes a little in every round.

    Each expert tosses a coin. Its chance of the higher loss starts at 1/2, moves by a uniform
    amount within +-`step` each round, and is reflected at 0 and 1.
    """

    kind = "drifting"

    step: Annotated[float, Field(ge=0, le=1)] = 0.02

    def move(self, t: int) -> None:
        self.chances += self.step * (2.0 * self.rng.random(len(self.chances)) - 1.0)
        self.chances[:] = 1.0 - np.abs(1.0 - np.abs(self.chances))
