import math
from collections.abc import Iterator

import numpy as np

import olsim

# Round t's midpoint has t binary places, and a sum of 40 still fits a double's 53 digits.
_EXACT_ROUNDS = 40


class BisectionInPlane(olsim.ConvexAdversary):
    """Show (m, 1), for the midpoint m of the thresholds that survive, and contradict the learner.

    The half-plane of (-1, a) gives every label, for any surviving threshold a, but its margin
    halves in every round. The game's numbers are doubles, so it plays at most 40 rounds, in which
    the points and their sums are exact. It has no parameters.

    Guarantee: the rows are separable, and yet every learner errs in every round.
    """

    kind = "bisection"
    source = "Shalev-Shwartz and Ben-David 2014, section 21.1"

    def targets_given(self) -> tuple[str, ...]:
        return ("binary",)

    def supply(self, game: olsim.ConvexGame) -> olsim.Supply:
        return olsim.Supply(width=2, feature_norm=math.sqrt(2), target_bound=1.0)

    def start(self, game: olsim.ConvexGame) -> None:
        if game.rounds > _EXACT_ROUNDS:
            raise olsim.InputError(
                f"In the convex game '{self.kind}' is exact for only {_EXACT_ROUNDS} rounds, as "
                "doubles then run out of digits. Lower 'rounds', or play it in fractions: in the "
                "classification game, on the class 'real-thresholds'."
            )
        self.low, self.high = 0.0, 1.0
        self.x = np.ones(2)

    def show(self, t: int) -> np.ndarray:
        self.x[0] = (self.low + self.high) / 2
        return self.x

    def respond(self, t: int, w: np.ndarray) -> float:
        if w @ self.x >= 0.0:
            self.high = self.x[0]
            return -1.0
        self.low = self.x[0]
        return 1.0

    def guarantees(self, match: olsim.ConvexMatch) -> Iterator[olsim.Guarantee]:
        yield olsim.Guarantee("bisection", mistakes=lambda t: t)
