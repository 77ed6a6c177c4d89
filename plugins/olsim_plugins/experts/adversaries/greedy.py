import numpy as np

import olsim


class Greedy(olsim.ExpertsAdversary):
    """Give the heaviest expert the top of the game's range, and the others its bottom.

    With the default range that is a loss of 1. Of tied experts, it charges the first. It has no
    parameters.
    """

    kind = "greedy"

    def start(self, game: olsim.ExpertsGame) -> None:
        self.low, self.high = game.range
        self.losses = np.full(game.experts, self.low)
        self.charged = 0

    def respond(self, t: int, weights: np.ndarray) -> np.ndarray:
        self.losses[self.charged] = self.low
        # Weights within rounding of each other are tied, or the order of a sum would pick one.
        heavy = weights.max() * (1.0 - 1e-13)
        self.charged = 0
        while weights[self.charged] < heavy:
            self.charged += 1
        self.losses[self.charged] = self.high
        return self.losses
