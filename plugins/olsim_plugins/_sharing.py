"""Fixed share's weights and their cost, for `fixed-share` and `aggregating`."""

import math
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from olsim_plugins._exponential import exponential_weights

Alpha = Annotated[float, Field(ge=0.0, lt=1.0)]
Switches = Annotated[int, Field(ge=0, le=10**9)]
Share = Literal["all", "others"]


class SharedWeights:
    """After each exponential step, every expert hands out a part `alpha` of its weight."""

    def __init__(
        self, experts: int, rounds: int, alpha: float | None, switches: int, share: Share
    ) -> None:
        if alpha is None:
            # Beyond 1 - 1/d, sharing would favour the experts that did badly.
            alpha = min(switches / max(rounds - 1, 1), 1.0 - 1.0 / experts)
        self.alpha = alpha if experts > 1 else 0.0
        self.to_others = share == "others"
        self.receivers = max(experts - self.to_others, 1)
        self.totals = np.zeros(experts)
        self.weights = np.full(experts, 1.0 / experts)

    def step(self, losses: np.ndarray, rate: float) -> None:
        self.totals += losses
        if self.alpha == 0.0:
            self.weights[:] = exponential_weights(self.totals, rate)
            return
        # Sharing keeps every weight above 0, so this sum cannot vanish.
        self.weights *= np.exp(-rate * (losses - losses.min()))
        self.weights /= self.weights.sum()
        gift = self.alpha / self.receivers
        self.weights[:] = (1.0 - self.alpha - gift * self.to_others) * self.weights + gift

    def cost(self, rounds: int | np.ndarray, switches: int) -> np.ndarray:
        """The most nats that the prior charges a sequence with at most so many switches."""
        entry, steps = math.log(len(self.weights)), np.asarray(rounds, float) - 1
        if self.alpha == 0.0:
            return np.full_like(steps, math.inf if switches and entry else entry)
        stay, move = -math.log1p(-self.alpha), math.log(self.receivers) - math.log(self.alpha)
        return entry + steps * stay + np.minimum(switches, steps) * max(move - stay, 0.0)
