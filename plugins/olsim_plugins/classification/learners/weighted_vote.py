import math
from collections.abc import Iterator
from typing import Annotated

import numpy as np
from pydantic import Field

import olsim


class WeightedVote(olsim.ClassificationLearner):
    """Predict by a weighted vote of the hypotheses, and 1 on a tie.

    Every round multiplies the weight of each wrong hypothesis by `beta`. To vote on the 0/1 advice
    of experts, give it as a `table` class with a row per expert.

    Guarantee: on any labels, with d hypotheses of which the best errs L times,
    mistakes <= (ln d + L ln(1 / beta)) / ln(2 / (1 + beta)). The factor on L is always above 2, and
    `contrarian` shows that no deterministic learner does better than 2.
    """

    kind = "weighted-vote"
    source = "Littlestone and Warmuth 1994"

    beta: Annotated[float, Field(gt=0, lt=1)] = 0.5

    def start(self, game: olsim.ClassificationGame) -> None:
        self.columns = np.ascontiguousarray(game.table.T)
        self.errors = np.zeros(game.hypotheses)

    def predict(self, x: int) -> float:
        weights = np.exp(math.log(self.beta) * (self.errors - self.errors.min()))
        votes = 2.0 * self.columns[x] - 1.0
        lead = weights @ votes
        if abs(lead) <= 1e-9 * weights.sum():
            lead = self.recount(votes)
        return 1.0 if lead >= 0.0 else 0.0

    def recount(self, votes: np.ndarray) -> float:
        """The sign of a close vote. Equal weights cancel exactly, and tiny ones still count."""
        lead, level = 0.0, self.errors.min()
        for h in np.argsort(self.errors):
            if self.errors[h] > level and lead != 0.0:
                shrinkage = self.beta ** (self.errors[h] - level)
                if abs(lead) > len(votes) * shrinkage:
                    break
                lead /= shrinkage
            level = self.errors[h]
            lead += votes[h]
        return lead

    def update(self, x: int, y: int) -> None:
        self.errors += np.abs(self.columns[x] - 1.0 * y)

    def guarantees(self, match: olsim.ClassificationMatch) -> Iterator[olsim.Guarantee]:
        debt = math.log(match.hypotheses) - match.totals.min() * math.log(self.beta)
        yield olsim.Guarantee("weighted-vote", mistakes=debt / -math.log1p((self.beta - 1) / 2))
