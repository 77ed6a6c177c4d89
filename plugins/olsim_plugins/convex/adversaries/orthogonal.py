import math
from collections.abc import Iterator

import numpy as np
from pydantic import PositiveFloat

import olsim


class Orthogonal(olsim.ConvexAdversary):
    """Answer with a vector of length `norm`, orthogonal to the sum of those before.

    From three dimensions it is orthogonal to the learner's point too; in two, it is signed so that
    the learner gains nothing. So the sum grows like sqrt(t), and the best point gains all of that.

    Guarantee: with the linear loss on a ball of radius B, every learner's regret is at
    least B norm sqrt(T). That is the value of the game, and `ogd` concedes no more.
    """

    kind = "orthogonal"
    aliases = ("olo-minimax",)
    source = "Abernethy, Bartlett, Rakhlin and Tewari 2008"

    norm: PositiveFloat = 1.0

    def supply(self, game: olsim.ConvexGame) -> olsim.Supply:
        return olsim.Supply(feature_norm=self.norm)

    def start(self, game: olsim.ConvexGame) -> None:
        if game.loss.takes_relatives:
            raise olsim.InputError(
                f"'{self.kind}' gives vectors of either sign, but this loss needs price relatives. "
                "Use the loss 'linear', or 'replay' a file of prices."
            )
        if game.dimension < 2:
            raise olsim.InputError(f"'{self.kind}' needs a 'dimension' of at least 2.")
        self.total, self.reply = np.zeros(game.dimension), np.zeros(game.dimension)

    def respond(self, t: int, w: np.ndarray) -> np.ndarray:
        # The replies stay in the first three coordinates, so only those of w matter.
        total, reply = self.total, self.reply
        a, b, c = (
            (total[0], total[1], total[2] if len(w) > 2 else 0.0) if t > 1 else (0.0, 1.0, 0.0)
        )
        # (x, y, z) is orthogonal to the sum, and so is their cross product (p, q, r).
        x, y, z = (-b, a, 0.0) if abs(c) <= max(abs(a), abs(b)) else (0.0, -c, b)
        if len(w) > 2:
            length = math.sqrt(a * a + b * b + c * c)
            p, q, r = (b * z - c * y) / length, (c * x - a * z) / length, (a * y - b * x) / length
            first, second = x * w[0] + y * w[1] + z * w[2], p * w[0] + q * w[1] + r * w[2]
            size = math.hypot(first, second)
            # Where w lies along the sum, the two are mere rounding, and any direction will do.
            if size > 1e-10 * length * (abs(w[0]) + abs(w[1]) + abs(w[2])):
                cos, sin = second / size, first / size
                x, y, z = cos * x - sin * p, cos * y - sin * q, cos * z - sin * r
            reply[2] = z
        elif x * w[0] + y * w[1] < -1e-10 * (abs(x * w[0]) + abs(y * w[1])):
            x, y = -x, -y
        reply[0], reply[1] = x, y
        reply *= self.norm / math.sqrt(x * x + y * y + z * z)
        total += reply
        return reply

    def guarantees(self, match: olsim.ConvexMatch) -> Iterator[olsim.Guarantee]:
        game = match.game
        if (game.loss.kind, game.domain.kind) == ("linear", "ball"):
            gain = game.domain.radius * self.norm
            against = self.total * (-game.domain.radius / np.linalg.norm(self.total))
            yield olsim.Guarantee(
                "olo-minimax", regret=gain * math.sqrt(match.rounds), against=against
            )
