import math
from collections.abc import Iterator

import numpy as np

import olsim
from olsim_plugins._walks import likeliest_chance, mean_distance


class TwoExpertMinimax(olsim.ExpertsLearner):
    """The best possible learner for two experts and a known horizon.

    Let S be the end of a fair +-1 walk over the rounds after this one. An expert that leads by k
    ranges of loss gets the weight (1 + E clip(k + S, -1, 1)) / 2. For a whole k that is its chance
    of finishing ahead, counting half for a draw. It has no parameters.

    Guarantee: with losses in a range of width L, regret <= L E|S_T| / 2, about L sqrt(T / (2 pi)).
    That is the value of the game: `fair-coins` forces it on every learner, in expectation.
    """

    kind = "two-expert-minimax"
    source = "Cover 1965"

    def start(self, game: olsim.ExpertsGame) -> None:
        if game.experts != 2:
            raise olsim.InputError(
                f"'{self.kind}' needs 2 experts, but the game has {game.experts:,}. "
                "Use 'weighted-majority' for any number."
            )
        if math.isinf(game.loss_range):
            raise olsim.InputError(
                f"'{self.kind}' needs losses in a known range. Use a learner that needs no tuning."
            )
        self.width, self.horizon = game.loss_range or 1.0, game.rounds
        self.left = game.rounds - 1
        self.likeliest = likeliest_chance(self.left)
        self.lead = 0.0
        self.weights = np.zeros(2)

    def predict(self) -> np.ndarray:
        lead, edge = abs(self.lead), 0.0
        end, chance = self.left % 2, self.likeliest
        # The walk's ends +-end cancel from lead + 1 on.
        while end < lead + 1.0 and chance > 1e-20:
            both = min(lead + end, 1.0) + min(lead - end, 1.0)
            edge += chance * both * (1.0 if end else 0.5)
            chance *= (self.left - end) / (self.left + end + 2)
            end += 2
        self.weights[0] = (1.0 + math.copysign(min(edge, 1.0), self.lead)) / 2
        self.weights[1] = 1.0 - self.weights[0]
        return self.weights

    def update(self, losses: np.ndarray) -> None:
        self.lead += (losses[1] - losses[0]) / self.width
        if self.left % 2:
            self.likeliest *= (self.left + 1) / self.left
        self.left = max(self.left - 1, 0)

    def guarantees(self, match: olsim.ExpertsMatch) -> Iterator[olsim.Guarantee]:
        value = self.width * mean_distance(self.horizon) / 2
        yield olsim.Guarantee("two-expert-minimax", regret=value, every_round=True)
