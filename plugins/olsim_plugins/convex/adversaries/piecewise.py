import numpy as np
from pydantic import PositiveInt

import olsim
from olsim_plugins._pieces import piece_length
from olsim_plugins.convex.adversaries._moving import MovingPoints


class PiecewisePoints(MovingPoints):
    """A linear function that changes at once, between `pieces` stretches of equal length.

    The points are uniform on the sphere of `radius`. Their target is a linear function plus uniform
    noise within +-`noise`, or for a margin loss its sign. The function's weights have norm 1, and
    are drawn anew for each piece after the first.
    """

    kind = "piecewise"

    pieces: PositiveInt | None = None

    def start(self, game: olsim.ConvexGame) -> None:
        super().start(game)
        self.length = piece_length(self.pieces, game.rounds)
        self.piece = 1

    def move(self, t: int) -> None:
        if t - 0.5 >= self.piece * self.length:
            self.hidden[:] = self.rng.standard_normal(len(self.hidden))
            self.hidden /= np.linalg.norm(self.hidden)
            self.piece += 1
