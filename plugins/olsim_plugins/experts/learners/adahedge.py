import math
from collections.abc import Iterator

import numpy as np

import olsim
from olsim_plugins._exponential import Mixer


class AdaHedge(olsim.ExpertsLearner):
    """Hedge at the rate ln(d) / D, where D sums the mixability gaps so far.

    A round's gap is the loss <p, v> less the mix loss -ln(sum_i p_i exp(-eta v_i)) / eta. While D
    is 0 it follows the leaders. It has no parameters, and needs neither the horizon nor the range:
    shifting or rescaling the losses leaves its weights as they are.

    Guarantees, with d experts and losses in a range of width L:
    `adahedge`: at every round t, regret <= L (sqrt(t ln d) + (4/3) ln d + 2).
    `adahedge-gap`: regret <= 2 D, which is much less on easy data.
    """

    kind = "adahedge"
    source = "de Rooij, van Erven, Grünwald and Koolen 2014"

    def start(self, game: olsim.ExpertsGame) -> None:
        self.mixer = Mixer(game.experts)
        self.log_experts = math.log(max(game.experts, 2))
        self.gaps = 0.0

    def predict(self) -> np.ndarray:
        return self.mixer.weights

    def update(self, losses: np.ndarray) -> None:
        self.gaps += self.mixer.charge(losses)
        self.mixer.set_temperature(self.gaps / self.log_experts)

    def guarantees(self, match: olsim.ExpertsMatch) -> Iterator[olsim.Guarantee]:
        log_d, width = math.log(match.experts), match.loss_range
        yield olsim.Guarantee(
            "adahedge", regret=lambda t: width * (np.sqrt(t * log_d) + 4 * log_d / 3 + 2)
        )
        yield olsim.Guarantee("adahedge-gap", regret=2 * self.gaps, every_round=True)
