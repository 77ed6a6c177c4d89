from typing import Annotated

import numpy as np
from pydantic import Field

import olsim


class Bernoulli(olsim.ExpertsAdversary):
    """Toss a coin for each expert in each round.

    Expert i gets the top of the game's range with probability `means[i]`, and else its bottom: by
    default, 1 or 0. Without `means` every coin is fair. The results include the pseudo-regret,
    which is measured with the expected losses in place of those drawn.
    """

    kind = "bernoulli"
    behaviour = "iid"

    means: Annotated[list[Annotated[float, Field(ge=0, le=1)]], Field(min_length=1)] | None = None

    def supply(self, game: olsim.ExpertsGame) -> olsim.Supply:
        if self.means is None:
            return olsim.Supply()
        expected = game.range[0] + game.loss_range * np.array(self.means)
        return olsim.Supply(width=len(self.means), means=expected)

    def start(self, game: olsim.ExpertsGame) -> None:
        self.low, self.high = game.range
        self.chances = np.array(self.means or [0.5] * game.experts)

    def respond(self, t: int, weights: np.ndarray) -> np.ndarray:
        return np.where(self.rng.random(len(weights)) < self.chances, self.high, self.low)
